"""Gives every tenant of a module its offset, or refuses, before anything is changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from xdsl.dialects.builtin import ModuleOp, NoneAttr
from xdsl.ir import Attribute, Operation

from xdsl_bufopt.analysis.call_graph import CallGraph
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import Names, body_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.compat.buffer_checks import canonical_space
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.functions import has_body, is_function
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.packing import BufferRequest, Packing, busiest_point, pack
from xdsl_bufopt.passes.static_memory.arenas import (
    SizeHook,
    Tenancy,
    Tenant,
    alignment_of_foreign_buffers,
)
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.graphs import on_cycles

ArenaKind = Literal["heap", "global", "argument", "none"]
Effort = Literal["fast", "thorough"]
_MOST_LISTED = 20
_LARGEST_ARENA = 2**63 - 1
"""Sizes and offsets are signed 64-bit numbers."""


@dataclass
class Arena:
    space: Attribute
    tenants: list[Tenant]
    packing: Packing
    alignment: int

    def places(self) -> Iterator[tuple[Tenant, int]]:
        """Each allocation with its offset."""
        pairs = zip(self.tenants, self.packing.offsets)
        return ((tenant, offset) for tenant, offset in pairs if has(tenant.op, Allocation))


@dataclass
class MemoryPlan:
    program: Program
    is_wanted: Callable[[Attribute], bool]
    kind: ArenaKind
    alignment: int
    capacity: int | None
    effort: Effort
    base: int = 0
    size_of: SizeHook | None = None
    tenancies: dict[Operation, Tenancy] = field(default_factory=dict)
    arenas: dict[Operation, list[Arena]] = field(default_factory=dict)
    """For each function, one for each memory space."""

    def __post_init__(self) -> None:
        program = self.program
        for group in program.callees_first():
            functions = [f for f in group if is_function(f) and has_body(f)]
            # The arena of a recursive call cannot lie inside the caller's, which is as large.
            self.arenas.update({function: self._plan(function) for function in functions})
        if self.kind in ("global", "none"):
            self._check_one_call_at_a_time()
        if self.nests:
            named = Callers(program).named_by
            uses = "may call it" if self.kind == "none" else "depends on its type"
            why = f"an op other than a call {uses}"
            self._refuse_any(named.__contains__, why)

    @property
    def nests(self) -> bool:
        """Whether the arena of a callee lies within that of its caller."""
        return self.kind in ("argument", "none")

    def needed_by(self, call: Operation) -> list[Arena]:
        """The arenas of the function that the op calls, if it calls one."""
        callee = self.program.callee(call)
        return [] if callee is None else self.arenas.get(callee, [])

    @cached_property
    def _escaped_alignment(self) -> int:
        return alignment_of_foreign_buffers(self.program)

    def _plan(self, function: Operation) -> list[Arena]:
        body = self.program.body(function)
        views, escaped = self.kind != "none", lambda: self._escaped_alignment
        tenancy = Tenancy(self.program, body, self.is_wanted, self.size_of, views, escaped)
        self.tenancies[function] = tenancy
        tenants = list(tenancy.tenants)
        for op in body.calls if self.nests else ():
            needed = self.needed_by(op)
            if needed and body.place_of(op).scope.unordered is None:
                interval = tenancy.liveness.spans.of_op(op)
                tenants += [
                    Tenant(op, arena.space, arena.packing.size, arena.alignment, interval)
                    for arena in needed
                ]
        by_space: dict[Attribute, list[Tenant]] = {}
        for tenant in tenants:
            by_space.setdefault(tenant.space, []).append(tenant)
        arenas = [self._pack(function, space, tenants) for space, tenants in by_space.items()]
        for space, size in bytes_by_space(arenas).items():
            if self.capacity is not None and size > self.capacity:
                raise BufoptError(
                    f"{body_name(function)} needs {size} bytes{in_space(space)}, but the capacity "
                    f"is {self.capacity}. Each spelling of that space has an arena of its own, so "
                    "give its number one type, or use arena=none",
                    at=function,
                )
        return arenas

    def _pack(self, function: Operation, space: Attribute, tenants: list[Tenant]) -> Arena:
        requests = [
            BufferRequest(*t.interval, t.size, max(t.alignment, self.alignment)) for t in tenants
        ]
        alignment = max(request.alignment for request in requests)
        padding = -self.base % alignment
        room = None if self.capacity is None else max(0, self.capacity - padding)
        arena = Arena(
            space, tenants, packing := pack(requests, effort=self.effort, capacity=room), alignment
        )
        if room is not None and packing.size > room:
            raise BufoptError(
                self._overflow(function, arena, busiest_point(requests)[1]), at=function
            )
        if self.base + padding + packing.size > _LARGEST_ARENA:
            raise BufoptError(
                f"{body_name(function)} needs an arena of {packing.size} bytes, and the limit is "
                f"{_LARGEST_ARENA}, the largest 64-bit index",
                at=function,
            )
        return arena

    def _overflow(self, function: Operation, arena: Arena, live: list[int]) -> str:
        names, packing = Names(function), arena.packing
        padding, where = -self.base % arena.alignment, in_space(arena.space)
        lines = [
            f"{body_name(function)} needs {padding + packing.size} bytes{where}, but the capacity "
            f"is {self.capacity}. The lower bound is {packing.lower_bound} bytes, because these "
            "are live together:"
        ]
        tenants = sorted((arena.tenants[index] for index in live), key=lambda t: -t.size)
        for tenant in tenants[:_MOST_LISTED]:
            callee = self.program.callee(tenant.op)
            if callee is not None:
                name = f"the arena of {body_name(callee)}"
            else:
                name = f"{names.of(tenant.op.results[0])} : {tenant.op.results[0].type}"
            lines.append(f"  {name}, {tenant.size} bytes")
        if rest := tenants[_MOST_LISTED:]:
            lines.append(f"  and {len(rest)} more, {sum(tenant.size for tenant in rest)} bytes")
        if padding:
            lines.append(f"and {padding} bytes lie between base and the first aligned address")
        if self.effort == "fast" and padding + packing.lower_bound <= (self.capacity or 0):
            lines.append("effort=thorough may find a packing that fits")
        return "\n".join(lines)

    def _check_one_call_at_a_time(self) -> None:
        graph = CallGraph(self.program)
        self._refuse_any(on_cycles(self.arenas, graph.callees).__contains__, "it is recursive")
        concurrent = graph.reached_by(self._may_overlap_itself)
        self._refuse_any(concurrent.__contains__, "several calls of it may run at once")
        why = "an op other than a call may run it, perhaps several times at once"
        self._refuse_any(graph.launched.__contains__, why)

    def _may_overlap_itself(self, body: Body, op: Operation) -> bool:
        if body.root in self.tenancies:
            return body.place_of(op).scope.unordered is not None
        # Another kind of function may be a kernel that many threads run.
        return not isinstance(body.root, ModuleOp) or body.place_of(op).scope.loop is not None

    def _refuse_any(self, is_unfit: Callable[[Operation], bool], why: str) -> None:
        for function, arenas in self.arenas.items():
            if arenas and is_unfit(function):
                raise BufoptError(
                    f"{body_name(function)} cannot have arena={self.kind}: {why}. Use arena=heap",
                    at=function,
                )


def bytes_by_space(arenas: list[Arena]) -> Counter[Attribute]:
    total = Counter[Attribute]()
    for arena in arenas:
        total[canonical_space(arena.space)] += arena.packing.size
    return total


def in_space(space: Attribute) -> str:
    return "" if isinstance(space, NoneAttr) else f" in memory space {space}"
