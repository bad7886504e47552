"""Settles what moves and what is borrowed, and from that who owns what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.control.webs import Slot, Web
from xdsl_bufopt.interfaces.buffers import is_buffer, selection_of
from xdsl_bufopt.passes.deallocate.handles import NOTHING, Handles, Passage
from xdsl_bufopt.passes.deallocate.liveness import HandleLiveness
from xdsl_bufopt.support.bits import NO_BITS, Bits
from xdsl_bufopt.support.graphs import reached

DEEPEST_SELECT = 4
"""How many nested selects are followed. Behind more, addresses are compared."""


class Owns(Enum):
    NEVER = auto()
    SOMETIMES = auto()
    ALWAYS = auto()


class _Flow(NamedTuple):
    """A value borrows what `source` does below the horizon, but for the handles that are gone."""

    source: SSAValue
    horizon: int
    gone: Bits = NO_BITS


class OwnershipPlan:
    """
    Starts by moving all that can move. Liveness then shows which handles are needed later, and
    those are borrowed instead. That can only make others live for longer, so the rounds end.
    """

    def __init__(
        self, handles: Handles, fresh: Mapping[SSAValue, Owns], independent: set[Operation]
    ) -> None:
        """
        The buffers that the `independent` ops return borrow nothing from their operands. A tensor
        still may, since no callee copies one for its caller.
        """
        self.handles = handles
        self._independent = independent
        self.borrowed: dict[SSAValue, Bits] = {
            value: Bits.only(number)
            for value, number in handles.number.items()
            if handles.of(value) == number
        }
        self._flows: dict[SSAValue, list[_Flow]] = {}
        self._propagate({})
        self.liveness = HandleLiveness(handles, self.borrowed)
        while self._propagate(self.liveness.beyond):
            self.liveness = HandleLiveness(handles, self.borrowed)
        self.owns = self._find_owners(fresh)

    def owned_by(self, passage: Passage, slot: Slot) -> Owns:
        """Whether the slot takes a buffer along."""
        if self.selects_an_owner(passage, slot):
            return Owns.ALWAYS
        moved = self.owns[passage.moves[slot]] if slot in passage.moves else Owns.NEVER
        owners = self.borrowed.get(slot.value, NO_BITS).at_least(passage.horizon)
        claimed = (h for h in owners.members() if h in passage.claims)
        if moved is Owns.NEVER and any(self.owns[h] is not Owns.NEVER for h in claimed):
            return Owns.SOMETIMES
        return moved

    def selects_an_owner(self, passage: Passage, slot: Slot) -> bool:
        """Whether the slot is a choice among buffers that are all owned, and all its to take."""
        pending = [(slot.value, DEEPEST_SELECT)]
        while pending:
            value, depth = pending.pop()
            if (handle := self.handles.of(value)) is not None:
                takers = passage.claims.get(handle)
                if not takers or takers[0] != slot or self.owns[handle] is not Owns.ALWAYS:
                    return False
            elif depth and (selection := self.selection(value)):
                pending += [(candidate, depth - 1) for candidate in selection[1:]]
            else:
                return False
        return True

    def selection(self, value: SSAValue) -> Sequence[SSAValue]:
        """If the value's allocation is chosen by a condition: that, and the two candidates."""
        return selection_of(self.handles.base.get(value, value))

    def points_into(self, value: SSAValue, handle: int) -> bool | None:
        """`None` unless that is known when compiling."""
        if self.handles.of(value) == handle:
            return True
        return None if self.borrowed.get(value, NO_BITS).has(handle) else False

    def is_told_by_selects(self, value: SSAValue, handle: int, depth: int = DEEPEST_SELECT) -> bool:
        """Whether conditions say if the value points into the handle, without its address."""
        if self.points_into(value, handle) is not None:
            return True
        candidates = self.selection(value)[1:] if depth else ()
        return bool(candidates) and all(
            self.is_told_by_selects(candidate, handle, depth - 1) for candidate in candidates
        )

    def _propagate(self, beyond: Mapping[Passage, Bits]) -> bool:
        """One pass in program order. Returns whether anything borrows more than it did."""
        handles, predecessors = self.handles, self.handles.aliases.predecessors
        has_grown = False
        for op in handles.body.ops:
            for result in op.results:
                if op in self._independent and is_buffer(result.type):
                    continue
                if result in predecessors and result not in handles.webs.of_value:
                    for source in predecessors[result]:
                        owners = self.borrowed.get(source, NO_BITS)
                        horizon = handles.start[op] + len(op.results) * (not op.regions)
                        has_grown |= self._borrow(result, owners.below(horizon))
                        self._note(result, _Flow(source, horizon))
            for slot in handles.constant_slots.get(op, ()):
                for receiver in handles.webs.of_slot[slot].receivers:
                    owners = self.borrowed.get(handles.base[receiver], NO_BITS)
                    has_grown |= self._borrow(receiver, owners)
            for passage in handles.passages.get(op, ()):
                has_grown |= self._cross(passage, beyond.get(passage, NO_BITS))
        if has_grown and self._flows:
            self._follow_flows()
        self._flows.clear()
        return has_grown

    def _note(self, value: SSAValue, flow: _Flow) -> None:
        if self.handles.aliases.carried_by:
            self._flows.setdefault(value, []).append(flow)

    def _follow_flows(self) -> None:
        """
        Only anticipates later rounds. In program order, a loop that hands its buffers on from one
        position to the next would take a round for each position.
        """
        for group in reversed(self.handles.aliases.groups):
            has_grown = True
            while has_grown:
                has_grown = False
                for value in reversed(group):
                    for source, horizon, gone in self._flows.get(value, ()):
                        owners = self.borrowed.get(source, NO_BITS).below(horizon)
                        has_grown |= self._borrow(value, owners - gone)

    def _borrow(self, value: SSAValue, owners: Bits) -> bool:
        before = self.borrowed.get(value, NO_BITS)
        if not owners - before:
            return False
        self.borrowed[value] = before | owners
        return True

    def _cross(self, passage: Passage, needed_later: Bits) -> bool:
        """
        A handle moves along an edge unless it is needed on the far side.

            %r = scf.for ... iter_args(%b = %a) { ... scf.yield %new }
            memref.load %r[%i]   // allowed: %a moves into %b, and the first iteration frees it
            memref.load %a[%i]   // forbidden: %b only borrows %a, which is freed after this
        """
        handles = self.handles
        carriers: dict[int, list[Slot]] = {}
        moves: dict[Slot, int] = {}
        claims: dict[int, list[Slot]] = {}
        for slot in passage.slots:
            handle = handles.of(slot.value)
            takes = passage.is_return or handles.webs.of_slot[slot] in handles.taking
            if takes and handle is not None and handle not in carriers:
                if not needed_later.has(handle):
                    moves[slot], carriers[handle] = handle, [slot]
        # Read once: on a back edge, one slot's receiver may be what another passes on.
        passed = [(slot, self.borrowed.get(slot.value, NO_BITS)) for slot in passage.slots]
        for slot, owners in passed:
            for handle in owners.at_least(passage.horizon).members():
                if handle not in carriers:
                    claims.setdefault(handle, []).append(slot)
        passage.moves, passage.claims = moves or NOTHING, claims or NOTHING
        carriers |= claims
        gone = NO_BITS
        for handle in carriers:
            gone |= Bits.only(handle)
        has_grown = False
        for slot, owners in passed:
            heirs = [heir for handle in (owners & gone).members() for heir in carriers[handle]]
            for n, receiver in enumerate(passage.receivers(slot)):
                inherited = owners - gone
                for heir in heirs:
                    inherited |= Bits.only(handles.number[passage.receivers(heir)[n]])
                has_grown |= self._borrow(receiver, inherited)
                self._note(receiver, _Flow(slot.value, passage.horizon, gone))
        return has_grown

    def _find_owners(self, fresh: Mapping[SSAValue, Owns]) -> list[Owns]:
        handles = self.handles
        nodes: list[SSAValue | Web] = [handles.webs.of_value.get(v, v) for v in handles.values]
        moved_to: dict[SSAValue | Web, list[Web]] = {}
        claimed_by: dict[SSAValue | Web, list[Web]] = {}
        unsure: list[SSAValue | Web] = [v for v, owns in fresh.items() if owns is not Owns.ALWAYS]
        for passage in (p for found in handles.passages.values() for p in found if p.targets):
            for slot in passage.slots:
                web = handles.webs.of_slot[slot]
                if slot in passage.moves:
                    moved_to.setdefault(nodes[passage.moves[slot]], []).append(web)
                else:
                    unsure.append(web)
            for handle, slots in passage.claims.items():
                claimed_by.setdefault(nodes[handle], []).extend(
                    handles.webs.of_slot[s] for s in slots
                )
        sources: list[SSAValue | Web] = [*fresh]
        may = reached(sources, lambda n: (*moved_to.get(n, ()), *claimed_by.get(n, ())))
        may_not = reached(unsure, lambda node: moved_to.get(node, ()))
        return [
            Owns.NEVER if node not in may else Owns.SOMETIMES if node in may_not else Owns.ALWAYS
            for node in nodes
        ]
