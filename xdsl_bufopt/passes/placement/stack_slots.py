"""
Decides which heap buffers can live on the stack, and where their slots are taken.

A slot is given back only when its frame ends, so it is taken at most once for each run of the
frame. Parallel loops are no frames: lowered to sequential loops, they give nothing back.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, escape_reason
from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers
from xdsl_bufopt.analysis.buffers.frees import own_frees
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.sizes import alignments_relied_on, allocated_bytes, element_bytes
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Runs, Scope
from xdsl_bufopt.analysis.names import Reason, op_name
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import extents_of
from xdsl_bufopt.interfaces.buffers import YieldsRank
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.control_flow import RestoresStack, StackScope
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.placement.speculation import MOST_SPECULATED_STACK_BYTES
from xdsl_bufopt.rewriting.buffer_ops import DEFAULT_ALIGNMENT

FUNCTION_STACK_BYTES = 1 << 20
"""What the slots of one function may add up to, unless a single one is allowed more."""


class StackSlot(NamedTuple):
    before: Operation
    """Where it is taken: at the allocation, or ahead of the loops around that."""
    frees: list[Operation]
    alignment: int


class SlotPlanner:
    def __init__(self, body: Body, aliases: Aliases, max_bytes: int, max_rank: int) -> None:
        self._body = body
        self._aliases = aliases
        self._max_bytes = max_bytes
        self._max_rank = max_rank
        self._budget = max(FUNCTION_STACK_BYTES, max_bytes)
        self._affine = AffineSizes(body)
        self._taken = 0
        self._frames: dict[Scope, Scope | Reason] = {}
        """What `_frame` has found for buffers that no loop carries."""

    def reserve(self, op: Operation) -> StackSlot | Reason:
        """A slot for the buffer, which counts against later ones, or why it gets none."""
        if isinstance(size := self._size(buffer := op.results[0]), str):
            return size
        if (culprit := self._aliases.fate(buffer, Fate.ESCAPES)) is not None:
            return escape_reason(culprit)
        if self._aliases.fate(buffer, Fate.RETURNED):
            return "it is returned"
        frees = own_frees(self._aliases, buffer)
        if frees.other is not None:
            return f"it may be freed by {op_name(frees.other)}, which cannot be removed"
        if not isinstance(before := self._position(op, size), Operation):
            return before
        if self._body.position[before] < self._last_restore:
            return f"{op_name(self._body.ops[self._last_restore])} may release its slot"
        if self._affine.must_stay_as_it_is(op, before.parent_op()):
            return "its size is an affine symbol, which that of a nested stack buffer cannot be"
        # To align a slot can waste as much as the alignment.
        size += max(0, self._alignments[buffer] - DEFAULT_ALIGNMENT)
        if self._taken + size > self._budget:
            return f"the function would take more than {self._budget} bytes of stack"
        self._taken += size
        return StackSlot(before, frees.plain, self._alignments[buffer])

    def _size(self, buffer: SSAValue) -> int | str:
        """The bytes, with 1 for each extent that is a rank, or why the buffer is not small."""
        if (
            not isinstance(type := buffer.type, MemRefType)
            or (extents := extents_of(buffer)) is None
        ):
            return "its size is not known to be small"
        if not isinstance(type.layout, NoneAttr):
            return "its layout may take more room than its elements"
        if element_bytes(type.element_type) is None:
            return "the size of its elements is not known"
        for extent in extents:
            if isinstance(extent, int) or (known := integer_of(extent)) is not None and known >= 0:
                continue
            if not has(defining_op(extent), YieldsRank):
                return "its size is not known to be small"
            if len(extents) > self._max_rank:
                return f"its size is dynamic and its rank is over {self._max_rank}"
        if (size := allocated_bytes(buffer, unknown_extent=1) or 0) > self._max_bytes:
            return f"its {size} bytes are over the limit of {self._max_bytes}"
        return size

    def _position(self, op: Operation, size: int) -> Operation | Reason:
        body, place = self._body, self._body.place_of(op)
        if not isinstance(frame := self._frame(op.results[0], place.scope), Scope):
            return frame
        last_use = body.ops[self._liveness.last_position(op.results[0])]
        if not frame.contains(body.place_of(last_use).scope):
            return f"it outlives the stack of {frame}"
        if place.scope.loop is frame.loop:
            return op
        if size > MOST_SPECULATED_STACK_BYTES:
            return "it is too large to take ahead of a loop that may not need it"
        top = body.top_of(frame)
        for operand in op.operands:
            if body.definition_of(operand).depth > top.depth:
                return lambda names: f"it needs {names.of(operand)}, so it cannot leave its loop"
        return place.ancestor_at(top.depth + 1).entered_by

    def _frame(self, buffer: SSAValue, scope: Scope) -> Scope | Reason:
        """The frame around the scope, or why the buffer can have no slot in it."""
        is_carried = scope.loop is not None and self._carried.is_ever_carried(buffer)
        known = {} if is_carried else self._frames
        passed: list[Scope] = []
        while scope not in known:
            if _is_frame(scope):
                known[scope] = scope
            elif scope.parent is None:
                known[scope] = f"{scope} has no stack"
            elif held := self._scope_holds(buffer, scope):
                known[scope] = held
            else:
                passed.append(scope)
                scope = scope.parent
        known.update(dict.fromkeys(passed, known[scope]))
        return known[scope]

    def _scope_holds(self, buffer: SSAValue, scope: Scope) -> Reason | None:
        """Why all runs of the scope cannot share one slot."""
        if scope.unordered is scope:
            return scope.disorder
        return self._carried.obstacle(buffer, scope) if scope.runs is Runs.IN_SEQUENCE else None

    @cached_property
    def _last_restore(self) -> int:
        return max((n for n, op in enumerate(self._body.ops) if has(op, RestoresStack)), default=-1)

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(self._body, self._aliases)

    @cached_property
    def _alignments(self) -> dict[SSAValue, int]:
        return alignments_relied_on(self._aliases)

    @cached_property
    def _carried(self) -> CarriedBuffers:
        return CarriedBuffers(self._body, self._aliases)


def _is_frame(scope: Scope) -> bool:
    return scope.header is None and not scope.runs.may_repeat and has(scope.op, StackScope)
