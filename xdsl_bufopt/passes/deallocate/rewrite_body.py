"""Carries out the ownership plan of one function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, i1
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.control.edges import arms_of, exits
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.interfaces.views import is_cast
from xdsl_bufopt.passes.deallocate.flags import Flag, FlagOps
from xdsl_bufopt.passes.deallocate.handles import Passage
from xdsl_bufopt.passes.deallocate.plan import Owns
from xdsl_bufopt.passes.deallocate.planner import FunctionPlan
from xdsl_bufopt.rewriting.blocks import point_on_edge
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.web_edits import appended, insert_operands
from xdsl_bufopt.support.bits import NO_BITS, Bits

K = TypeVar("K")
V = TypeVar("V")
Returner = Callable[[Passage, dict[Slot, Flag]], None]
"""Rewrites a return, given whether the function owns each buffer that it returns."""


class Deallocator:
    def __init__(
        self, planned: FunctionPlan, ops: BufferOps, given: dict[SSAValue, SSAValue]
    ) -> None:
        """`given` are the flags that calls return."""
        plan, self._free_ops = planned.plan, planned.free_ops
        self.plan, self.handles, self.ops = plan, plan.handles, ops
        self.flag_ops = FlagOps(ops)
        self._travelling: set[SSAValue] = set()
        """The values whose flag is passed along with them."""
        self.flags: list[Flag] = []
        for value, owns in zip(self.handles.values, plan.owns):
            if owns is not Owns.SOMETIMES:
                self.flags.append(owns is Owns.ALWAYS)
            elif (condition := self._owning_condition(value)) is not None:
                self.flags.append(condition)
            else:
                flag = given.get(value) or appended(value.owner, i1)
                flag.name_hint = "owned"
                self.flags.append(flag)
                self._travelling.add(value)

    def _owning_condition(self, value: SSAValue) -> Flag | None:
        """A result of a condition that just one arm owns has that condition for its flag."""
        if not isinstance(value, OpResult):
            return None
        op = value.op
        lasts = [last for arm in arms_of(op) for last in exits(arm)]
        passages = [passage for last in lasts for passage in self.handles.passages.get(last, ())]
        if len(lasts) != 2 or len(passages) != 2:
            return None
        arms = [self.plan.owned_by(p, Slot(p.op, p.operands[value.index])) for p in passages]
        if Owns.ALWAYS not in arms or Owns.NEVER not in arms:
            return None
        self.ops.point, condition = InsertPoint.before(op), op.operands[0]
        return condition if arms[0] is Owns.ALWAYS else self.flag_ops.negated(condition)

    def run(self, finish_return: Returner) -> None:
        """Uses the plan up, so that its memory is freed as the function grows."""
        liveness = self.plan.liveness
        liveness.beyond.clear()
        for op, passages in _drained(self.handles.passages):
            if op in liveness.ending_after:
                liveness.ending_after[op] -= _moved(passages)
            self._cross(op, passages, finish_return)
        for block, ending in _drained(liveness.ending_at_start):
            self.ops.point = InsertPoint.at_start(block)
            self._free_all(ending)
        for op, ending in _drained(liveness.ending_after):
            self.ops.point = InsertPoint.after(op)
            self._free_all(ending)

    def _cross(self, op: Operation, passages: Sequence[Passage], finish_return: Returner) -> None:
        added: dict[int, list[SSAValue]] = {}
        left_behind: list[tuple[Passage, dict[int, Flag]]] = []
        for passage in passages:
            self.ops.point = InsertPoint.before(op)
            ending = self.plan.liveness.ending_on.pop(passage, NO_BITS) - _moved([passage])
            remaining = {handle: self.flags[handle] for handle in ending.members()}
            taken = self._hand_over(passage, remaining)
            left_behind.append((passage, remaining))
            if passage.is_return:
                finish_return(passage, taken)
                continue
            flagged = [slot for slot in passage.slots if self._needs_flag(slot)]
            if flagged:
                added[passage.operands[-1]] = [self.flag_ops.value(taken[s]) for s in flagged]
        if added:
            insert_operands(op, added)
        for passage, remaining in left_behind:
            if any(flag is not False for flag in remaining.values()):
                self.ops.point = (
                    InsertPoint.before(op)
                    if passage.successor is None
                    else point_on_edge(PatternRewriter(op), (op, passage.successor))
                )
                for handle, flag in remaining.items():
                    self._free(handle, flag)

    def _needs_flag(self, slot: Slot) -> bool:
        return self.handles.webs.of_slot[slot].receivers[0] in self._travelling

    def _hand_over(self, passage: Passage, remaining: dict[int, Flag]) -> dict[Slot, Flag]:
        """The first slot that points into a claimed handle takes it."""
        flags = self.flag_ops
        taken: dict[Slot, Flag] = dict.fromkeys(passage.slots, False)
        taken.update((slot, self.flags[handle]) for slot, handle in passage.moves.items())
        sure = {slot for slot in passage.slots if self.plan.selects_an_owner(passage, slot)}
        for handle, slots in passage.claims.items():
            for slot in slots:
                if remaining[handle] is False or taken[slot] is True:
                    continue
                is_it = self._points_into(slot.value, handle)
                if slot not in sure:
                    taken[slot] = flags.either(taken[slot], flags.both(remaining[handle], is_it))
                remaining[handle] = flags.both(remaining[handle], flags.negated(is_it))
        return taken | dict.fromkeys(sure, True)

    def _points_into(self, value: SSAValue, handle: int) -> Flag:
        if self.plan.is_told_by_selects(value, handle):
            return self._chosen_by_selects(value, handle)
        return self.flag_ops.same_allocation(value, self.handles.values[handle])

    def _chosen_by_selects(self, value: SSAValue, handle: int) -> Flag:
        if (known := self.plan.points_into(value, handle)) is not None:
            return known
        condition, *candidates = self.plan.selection(value)
        first, second = (self._chosen_by_selects(candidate, handle) for candidate in candidates)
        return self.flag_ops.choice(condition, first, second)

    def _free_all(self, ending: Bits) -> None:
        for handle in ending.members():
            self._free(handle, self.flags[handle])

    def _free(self, handle: int, flag: Flag) -> None:
        if flag is False:
            return
        ops, buffer, point = self.ops, self.handles.values[handle], self.ops.point
        if flag is not True:
            ops.insert(scf.IfOp(flag, [], Region(guarded := Block([scf.YieldOp()]))))
            ops.point = InsertPoint.at_start(guarded)
        if self._may_be_a_part(buffer):
            buffer = ops.insert(memref.ExtractStridedMetaDataOp(buffer)).base_buffer
        kind = self._free_ops.get(self.handles.values[handle], memref.DeallocOp)
        ops.insert(kind.create(operands=[buffer]))
        ops.point = point

    def _may_be_a_part(self, buffer: SSAValue) -> bool:
        """Only the buffer that was allocated may be freed, not a view of it."""
        type = buffer.type
        if not isinstance(type, MemRefType) or layouts.layout_of(type) is None:
            return False
        if buffer in self.handles.webs.of_value:
            return buffer in self._views or not has_identity_layout(type)
        return not is_heap_allocation(buffer.owner) and not has_identity_layout(type)

    @cached_property
    def _views(self) -> dict[SSAValue, SSAValue]:
        aliases = self.handles.aliases
        return aliases.downstream(view for view in aliases.viewed if not is_cast(view))


def _drained(table: dict[K, V]) -> Iterator[tuple[K, V]]:
    for key in list(table):
        yield key, table.pop(key)
    table.clear()


def _moved(passages: Sequence[Passage]) -> Bits:
    moved = NO_BITS
    for handle in (handle for passage in passages for handle in passage.moves.values()):
        moved |= Bits.only(handle)
    return moved
