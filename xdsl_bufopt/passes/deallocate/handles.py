"""Numbers the values that may own a buffer, and lists the places where ownership may pass."""

from __future__ import annotations

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import Edge, edges_from
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import FunctionReturn
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import keeps_allocation
from xdsl_bufopt.support.graphs import reached

NOTHING: Mapping[Any, Any] = MappingProxyType({})
"""Most passages move or claim nothing, and an empty table for each would add up."""


@dataclass(eq=False, slots=True)
class Passage:
    """Edges that leave one op with the same operands; or a return, which has none."""

    op: Operation
    successor: int | None
    """Which one, if the op is a branch."""
    targets: Sequence[Sequence[SSAValue]]
    """For each edge that carries values, the arguments or results that receive them."""
    operands: range
    slots: Sequence[Slot]
    """Those of the operands that may take a buffer along."""
    horizon: int
    """Handles from this number on cannot be named on the far side."""
    moves: Mapping[Slot, int] = field(default_factory=lambda: NOTHING)
    """The handle that each slot takes along."""
    claims: Mapping[int, list[Slot]] = field(default_factory=lambda: NOTHING)
    """For a handle beyond the horizon that does not move, the slots that may point into it."""

    @property
    def is_return(self) -> bool:
        return has(self.op, FunctionReturn)

    def receivers(self, slot: Slot) -> list[SSAValue]:
        return [inputs[slot.position - self.operands.start] for inputs in self.targets]


class Handles:
    """Numbers grow along every path of the dominator tree, so what is in scope is a prefix."""

    def __init__(
        self,
        body: Body,
        aliases: Aliases,
        webs: Webs,
        fresh: Collection[SSAValue],
        owners: Container[SSAValue] = (),
    ) -> None:
        """
        `fresh` are the results that may bring a buffer for this function to free. The `owners`
        take their buffers even if they could borrow them.
        """
        self.body, self.aliases, self.webs = body, aliases, webs
        self._unnamed: dict[Operation, list[SSAValue]] = {}
        for buffer, users in aliases.unnamed_users.items():
            for user in users:
                self._unnamed.setdefault(user, []).append(buffer)
        self.values: list[SSAValue] = []
        self.number: dict[SSAValue, int] = {}
        self.start: dict[Operation | Block, int] = {}
        """The first number defined in or after it, unless it is an op that defines nothing."""
        self._number_candidates(fresh)
        self.passages: dict[Operation, Sequence[Passage]] = {}
        for op in body.ops:
            if (op.regions or op.next_op is None) and (found := self._passages(op)):
                self.passages[op] = tuple(found)
        self.base: dict[SSAValue, SSAValue] = {}
        """The value whose allocation a view, or a receiver that never changes, surely has."""
        self._find_bases()
        self.taking: set[Web] = set()
        """The webs that own what is moved into them. The others only borrow."""
        self._find_takers(fresh, owners)
        self.constant_slots: dict[Operation, list[Slot]] = {}
        """Those of the webs that never change. They pass nothing on."""
        for web in webs.all:
            for slot in web.slots if web in self._constant else ():
                self.constant_slots.setdefault(slot.op, []).append(slot)
        for op, slots in self.constant_slots.items():
            constant = set(slots)
            for passage in self.passages[op]:
                passage.slots = [slot for slot in passage.slots if slot not in constant]

    def drop_structure(self) -> None:
        """Frees what only planning needs, before the rewrite makes the function grow."""
        del self.body, self.start

    def used_by(self, op: Operation) -> Sequence[SSAValue]:
        if op not in self.constant_slots and op not in self._unnamed:
            return op.operands
        used = [*op.operands, *self._unnamed.get(op, ())]
        for slot in self.constant_slots.get(op, ()):
            used[slot.position] = self.base[self.webs.of_slot[slot].receivers[0]]
        return used

    def of(self, value: SSAValue) -> int | None:
        """The handle whose allocation the value surely has."""
        base = self.base.get(value, value)
        web = self.webs.of_value.get(base)
        return self.number.get(base) if web is None or web in self.taking else None

    def _number_candidates(self, fresh: Collection[SSAValue]) -> None:
        count = 0

        def add(owner: Operation | Block, values: Sequence[SSAValue]) -> None:
            nonlocal count
            if values or isinstance(owner, Block) or owner.regions or owner.successors:
                self.start[owner] = count
            for value in values:
                if value in fresh or value in self.webs.of_value:
                    self.number[value] = count
                    self.values.append(value)
                    count += 1

        for op in self.body.ops:
            if op.prev_op is None and op.parent is not None:
                add(op.parent, op.parent.args)
            add(op, op.results)

    def _passages(self, op: Operation) -> list[Passage]:
        def passage(successor: int | None, edges: list[Edge], horizon: int) -> Passage:
            operands = edges[0].operands or range(0)
            slots = tuple(
                slot
                for slot in (Slot(op, index) for index in operands)
                if (web := self.webs.of_slot.get(slot)) and web.is_complete
            )
            carrying = tuple(edge.inputs for edge in edges if edge.inputs)
            return Passage(op, successor, carrying, operands, slots, horizon)

        if has(op, FunctionReturn):
            operands = range(len(op.operands))
            slots = [Slot(op, index) for index in operands if is_buffer(op.operands[index].type)]
            return [Passage(op, None, (), operands, slots, 0)]
        edges = edges_from(op)
        if op.successors:
            above = (self.body.places[block].entered_by for block in op.successors)
            return [passage(n, [edges[n]], self.start[last]) for n, last in enumerate(above)]
        owner = op.parent_op() if op.next_op is None and has(op, IsTerminator) else op
        carrying = [edge for edge in edges if edge.operands]
        return [passage(None, carrying, self.start[owner])] if carrying and owner else []

    def _find_bases(self) -> None:
        viewed = {v: source for v, source in self.aliases.viewed.items() if keeps_allocation(v)}
        buffers = self.aliases.successors if self.webs.all else ()
        same = self.webs.earliest(buffers, lambda view: [viewed[view]] if view in viewed else ())
        self._constant: set[Web] = set()
        seen: set[Web] = set()
        for op in self.body.ops:
            for result in op.results:
                if (source := viewed.get(result)) is not None:
                    self.base[result] = self.base.get(source, source)
            for passage in self.passages.get(op, ()):
                for slot in passage.slots if passage.targets else ():
                    if (web := self.webs.of_slot[slot]) in seen:
                        continue
                    seen.add(web)
                    base = self.base.get(slot.value, slot.value)
                    never_changes = all(same[v] is same[slot.value] for v in web.receivers)
                    if never_changes and self._is_in_scope(base, web):
                        self._constant.add(web)
                        self.base.update(dict.fromkeys(web.receivers, base))

    def _is_in_scope(self, value: SSAValue, web: Web) -> bool:
        home = self.body.definition_of(value)
        places = ((self.body.definition_of(r), r) for r in web.receivers)
        return all(
            home.contains(p) and (home is not p or isinstance(r, OpResult)) for p, r in places
        )

    def _find_takers(self, fresh: Collection[SSAValue], owners: Container[SSAValue]) -> None:
        """
        A web takes if it may get a buffer that would otherwise be lost, or if it is returned.

            %r = scf.if %c { %new = memref.alloc(); scf.yield %new } ...  // takes: %new ends
            %r = scf.if %c { scf.yield %outer } ...                       // only borrows
        """
        aliases = self.aliases
        horizons = {
            slot: passage.horizon
            for found in self.passages.values()
            for passage in found
            for slot in passage.slots
        }
        wanted = reached(
            (v for v in self.webs.of_value if v in owners), aliases.predecessors.__getitem__
        )
        highest = {value.owner: number for value, number in self.number.items()}
        latest: dict[SSAValue, int] = {}
        """The highest handle that a value may point into."""
        for group in reversed(aliases.groups) if self.webs.all else ():
            members, pending = set(group), list(group)
            while pending:
                value = pending.pop()
                found = max((latest.get(v, -1) for v in aliases.predecessors[value]), default=-1)
                web = self.webs.of_value.get(value)
                if value in fresh:
                    found = max(found, self.number[value])
                elif web in self._constant:
                    found = latest.get(self.base[value], -1)
                elif web is not None and web.is_complete and found >= 0:
                    would_be_lost = any(latest.get(s.value, -1) >= horizons[s] for s in web.slots)
                    if would_be_lost or any(
                        v in wanted or aliases.fate(v, Fate.RETURNED) for v in web.receivers
                    ):
                        self.taking.add(web)
                        found = highest.get(value.owner, -1)
                if found > latest.get(value, -1):
                    latest[value] = found
                    pending += [v for v in aliases.successors[value] if v in members]
