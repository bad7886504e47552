"""The values that a sequential region loop carries, each followed once round the loop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufopt.analysis.control.edges import Edge, edges_from, states_sequence
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.rewriting.web_edits import appended, insert_operands


class Lane(NamedTuple):
    entry: Slot
    argument: SSAValue
    """Of the block that does the work."""
    exit: Slot
    """Of that block's terminator."""
    result: SSAValue
    relay: Slot | None
    """Where the loop's other block, if it has one, passes on its argument."""


@dataclass
class Loop:
    """One block, or two that take turns as those of a `while` do. One of them is `block`."""

    op: Operation
    block: Block
    other: Block | None

    @staticmethod
    def around(block: Block) -> Loop | None:
        op = block.parent_op()
        if op is None or not states_sequence(op) or len(op.regions) > 2:
            return None
        if any(len(region.blocks) != 1 for region in op.regions):
            return None
        blocks = [region.block for region in op.regions]
        leaves = 0
        for origin, onward in zip([op, *(b.last_op for b in blocks)], [*blocks, blocks[0]]):
            edges = edges_from(origin) if origin else []
            targets = [edge.target for edge in edges if edge.target is not op]
            if targets != [onward.parent] or not all(map(_can_grow, edges)):
                return None
            if len({edge.operands for edge in edges}) != 1:
                return None
            # With two blocks, the results are what the first passes on.
            if len(edges) > 1 and onward is not blocks[-1]:
                return None
            leaves += len(edges) > 1
        other = next((b for b in blocks if b is not block), None)
        return Loop(op, block, other) if leaves else None

    @property
    def works_first(self) -> bool:
        return self.block.parent is self.op.regions[0]

    def lanes(self) -> list[Lane]:
        entries, arguments, exits = _passed(self.op), *_ends(self.block)
        if self.other is None:
            parts = zip(entries, arguments, exits, self.op.results)
            return [Lane(*part, None) for part in parts]
        relayed, relays = _ends(self.other)
        number = {value: n for n, value in enumerate(relayed)}
        lanes: list[Lane] = []
        for to, relay in enumerate(relays):
            if (at := number.get(relay.value)) is not None:
                first, last = (to, at) if self.works_first else (at, to)
                result = self.op.results[last]
                lanes.append(Lane(entries[first], arguments[to], exits[at], result, relay))
        return lanes

    def add_lane(self, initial: SSAValue, name: str) -> Lane:
        """A lane that passes its value on unchanged."""
        entry, exit = _passed(self.op)[-1], _ends(self.block)[1][-1]
        relay = None if self.other is None else _ends(self.other)[1][-1]

        def after(slot: Slot, block: Block | None) -> Slot:
            value = initial if block is None else appended(block, initial.type)
            value.name_hint = value.name_hint or name
            insert_operands(slot.op, {slot.position: [value]})
            return Slot(slot.op, slot.position + 1)

        entry, exit = after(entry, None), after(exit, self.block)
        relay = relay and after(relay, self.other)
        result = appended(self.op, initial.type)
        result.name_hint = self.op.results[0].name_hint
        return Lane(entry, exit.value, exit, result, relay)


def _can_grow(edge: Edge) -> bool:
    """Whether it passes values, to the last of the arguments or results."""
    target = edge.target
    if isinstance(target, Block):
        return False
    values = target.block.args if isinstance(target, Region) else target.results
    return bool(edge.operands and values) and edge.inputs[-1] is values[-1]


def _passed(origin: Operation) -> list[Slot]:
    return [Slot(origin, index) for index in edges_from(origin)[0].operands or ()]


def _ends(block: Block) -> tuple[list[SSAValue], list[Slot]]:
    """The carried values that the block gets, and where it gives them on."""
    op, last = block.parent_op(), block.last_op
    assert op is not None and last is not None
    origins = (op, op.regions[0].block.last_op)
    edges = (edge for origin in origins if origin for edge in edges_from(origin))
    return [*next(edge for edge in edges if edge.target is block.parent).inputs], _passed(last)
