"""
Block arguments and region results, grouped with the operands that feed them.

One operand may feed several, as the yield of a loop feeds both an argument and a result. Those
must keep one type, and can only be added or removed together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import Edge, edges_from, states_all_edges
from xdsl_bufopt.support.graphs import Partition, representatives


class Slot(NamedTuple):
    op: Operation
    position: int

    @property
    def value(self) -> SSAValue:
        return self.op.operands[self.position]


@dataclass(eq=False, slots=True)
class Web:
    receivers: list[SSAValue] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    back_slots: frozenset[Slot] = frozenset()
    """Those that come after a receiver, and so close a loop."""
    is_complete: bool = True
    """Whether the receivers get values through the slots alone, and each slot has their type."""


class Webs:
    def __init__(
        self,
        body: Body,
        wanted: Callable[[Attribute], bool],
        edges_of: Callable[[Operation], Iterable[Edge]] = edges_from,
        is_explained: Callable[[Operation], bool] = states_all_edges,
    ) -> None:
        self.of_value: dict[SSAValue, Web] = {}
        self.of_slot: dict[Slot, Web] = {}
        self.all: list[Web] = []
        tied = Partition[SSAValue]()
        fed: dict[Slot, SSAValue] = {}
        unexplained: dict[SSAValue, bool] = {}
        for op in body.ops:
            # A region that never ends has no edge to its results.
            for result in op.results if op.regions else ():
                if wanted(result.type) and is_explained(op):
                    unexplained.setdefault(result, False)
            for edge in edges_of(op) if op.regions or op.next_op is None else ():
                for n, receiver in enumerate(edge.inputs):
                    if not wanted(receiver.type):
                        continue
                    unexplained.setdefault(receiver, False)
                    if edge.operands is None:
                        unexplained[receiver] = True
                        continue
                    slot = Slot(op, edge.operands[n])
                    tied.join(fed.setdefault(slot, receiver), receiver)
                    unexplained[receiver] |= slot.value.type != receiver.type
        for receiver, is_open in unexplained.items():
            leader = tied.find(receiver)
            if leader not in self.of_value:
                self.all.append(self.of_value.setdefault(leader, Web()))
            web = self.of_value[receiver] = self.of_value[leader]
            web.receivers.append(receiver)
            owner = _region_op(receiver)
            web.is_complete &= not is_open and (owner is None or is_explained(owner))
        for slot, receiver in fed.items():
            web = self.of_slot[slot] = self.of_value[receiver]
            web.slots.append(slot)
        for web in self.all:
            blocks = [owner for value in web.receivers if isinstance(owner := value.owner, Block)]
            if starts := [body.position[block.first_op] for block in blocks if block.first_op]:
                first = min(starts)
                if back := [slot for slot in web.slots if body.position[slot.op] >= first]:
                    web.back_slots = frozenset(back)

    def earliest(
        self, values: Iterable[SSAValue], sources: Callable[[SSAValue], Sequence[SSAValue]]
    ) -> dict[SSAValue, SSAValue]:
        """
        The one answer to "must these be equal?": maps each value to the earliest that it surely is,
        through branches, regions and loops. An op's result is one of its `sources`, if it has any,
        and those say in what sense. An answer from inside a loop may be of another iteration.
        """

        @cache
        def inputs(value: SSAValue) -> Sequence[SSAValue]:
            if (web := self.of_value.get(value)) is None:
                return sources(value)
            return [slot.value for slot in web.slots] if web.is_complete else ()

        return representatives(values, inputs)


def _region_op(receiver: SSAValue) -> Operation | None:
    owner = receiver.owner
    if isinstance(owner, Block):
        return owner.parent_op() if owner.prev_block is None else None
    return owner
