"""Which allocations of a function can live in an arena, and when each needs its place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers
from xdsl_bufopt.analysis.buffers.custody import FREED_BY_PROGRAM, find_custody
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.sizes import alignments_relied_on, static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Runs
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.compat.buffer_checks import has_identity_layout, memory_space
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import Deallocation, is_heap_allocation
from xdsl_bufopt.interfaces.lookup import has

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
        self.liveness = Liveness(body, aliases)
        self._carried = CarriedBuffers(body, aliases)
        self._alignments = alignments_relied_on(aliases)
        buffers = [op.results[0] for op in body.ops if is_heap_allocation(op)]
        wanted = [buffer for buffer in buffers if is_wanted(memory_space(layouts.type_of(buffer)))]
        obstacles: dict[SSAValue, str | None] = {b: self._obstacle(b) for b in wanted}
        # A free that may meet a buffer which stays on the heap must stay, and so must all others
        # that it may meet.
        custody = find_custody(
            body,
            aliases,
            lambda result: result in obstacles and obstacles[result] is None,
            lambda free: has(free, Deallocation),
        )
        self.left: dict[SSAValue, str] = {}
        """The wanted buffers that stay as they are, and why."""
        self.tenants: list[Tenant] = []
        for buffer in wanted:
            if reason := obstacles[buffer] or custody.reasons.get(buffer):
                shares_free = reason == FREED_BY_PROGRAM
                self.left[buffer] = _SHARES_A_FREE if shares_free else reason
            else:
                self.tenants.append(self._tenant(buffer))
        self.frees = custody.redundant_frees()

    def _tenant(self, buffer: OpResult) -> Tenant:
        space, size = memory_space(layouts.type_of(buffer)), static_bytes(buffer.type) or 0
        # An address that is looked at must differ from those of other live buffers.
        size = size or int(bool(self._aliases.fate(buffer, Fate.LOCATED)))
        return Tenant(buffer.op, space, size, self._alignments[buffer], self.liveness.of(buffer))

    def _obstacle(self, buffer: OpResult) -> str | None:
        type, home = buffer.type, self.body.place_of(buffer.op).scope
        if not isinstance(type, MemRefType) or not type.has_static_shape():
            return "its size is dynamic"
        if static_bytes(type) is None:
            return f"the size of {type.element_type} is not known"
        if not has_identity_layout(type):
            return "it has a layout"
        if self._aliases.fate(buffer, Fate.RETURNED):
            return "it is returned"
        if promise := self._aliases.fate(buffer, Fate.SET_APART):
            return f"{op_name(promise)} promises that it has an allocation of its own"
        if (scope := home.unordered) is not None:
            if scope.runs is Runs.IN_PARALLEL:
                return f"it is private to an iteration of {scope}"
            return scope.disorder
        loop = home.loop if self._carried.is_ever_carried(buffer) else None
        while loop is not None:
            if self._carried.is_carried(buffer, loop):
                return (
                    f"it is carried round a loop by {op_name(self._carried.carrier(buffer, loop))}"
                )
            loop = loop.parent and loop.parent.loop
        return None
