"""Which allocations of a function can live in an arena, and when each needs its place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.alignment import alignments_relied_on
from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers
from xdsl_bufopt.analysis.buffers.custody import FREED_BY_PROGRAM, find_custody, guard_of
from xdsl_bufopt.analysis.buffers.intervals import Interval, Intervals
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.constants import static_bytes
from xdsl_bufopt.analysis.control.scopes import Runs, Scope
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.compat.buffer_checks import has_identity_layout, memory_space

_SHARES_A_FREE = "it shares a free with a buffer that stays"


@dataclass(frozen=True)
class Tenant:
    """An allocation, or a call that needs an arena of its own."""

    op: Operation
    space: Attribute
    size: int
    alignment: int
    interval: Interval


class Tenancy:
    def __init__(
        self, program: Program, body: Body, is_wanted: Callable[[Attribute], bool]
    ) -> None:
        self.body = body
        self._aliases = aliases = program.aliases(body)
        self.intervals = Intervals(body, aliases)
        self._carried = CarriedBuffers(body, aliases)
        self._unordered: dict[Scope, Scope | None] = {}
        for place in body.places.values():
            scope = place.scope
            is_unordered = scope.runs in (Runs.IN_PARALLEL, Runs.UNKNOWN)
            self._unordered[scope] = (
                scope if is_unordered else scope.parent and self._unordered[scope.parent]
            )
        self._alignments = alignments_relied_on(aliases)
        allocations = [op for op in body.ops if isinstance(op, memref.AllocOp)]
        wanted = [op for op in allocations if is_wanted(memory_space(op.memref.type))]
        obstacles: dict[SSAValue, str | None] = {op.memref: self._obstacle(op) for op in wanted}
        # A free that may meet a buffer which stays on the heap must stay, and so must all others
        # that it may meet.
        custody = find_custody(
            body,
            aliases,
            lambda result: result in obstacles and obstacles[result] is None,
            lambda free: guard_of(free) is not None,
        )
        self.left: dict[SSAValue, str] = {}
        """The wanted buffers that stay as they are, and why."""
        self.tenants: list[Tenant] = []
        for op in wanted:
            if reason := obstacles[op.memref] or custody.reasons.get(op.memref):
                shares_free = reason == FREED_BY_PROGRAM
                self.left[op.memref] = _SHARES_A_FREE if shares_free else reason
            else:
                self.tenants.append(self._tenant(op))
        self.frees = custody.redundant_frees()

    def concurrent_scope(self, op: Operation) -> Scope | None:
        """A scope around the op whose runs may overlap, so that they cannot share one place."""
        return self._unordered[self.body.place_of(op).scope]

    def _tenant(self, op: memref.AllocOp) -> Tenant:
        type = op.memref.type
        own = op.alignment.value.data if op.alignment else 1
        alignment = max(own, self._alignments[op.memref])
        interval = self.intervals.of(op.memref)
        return Tenant(op, memory_space(type), static_bytes(type) or 0, alignment, interval)

    def _obstacle(self, op: memref.AllocOp) -> str | None:
        buffer = op.memref
        if not buffer.type.has_static_shape():
            return "its size is dynamic"
        if static_bytes(buffer.type) is None:
            return f"the size of {buffer.type.element_type} is not known"
        if not has_identity_layout(buffer.type):
            return "it has a layout"
        if self._aliases.fate(buffer, Fate.RETURNED):
            return "it is returned"
        if (scope := self.concurrent_scope(op)) is not None:
            if scope.runs is Runs.IN_PARALLEL:
                return f"it is private to an iteration of {scope}"
            return f"it is not known how {scope} runs"
        loop = self.body.place_of(op).scope.loop if self._carried.is_ever_carried(buffer) else None
        while loop is not None:
            if self._carried.is_carried(buffer, loop):
                return (
                    f"it is carried round a loop by {op_name(self._carried.carrier(buffer, loop))}"
                )
            loop = loop.parent and loop.parent.loop
        return None
