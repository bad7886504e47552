"""Which allocations of a function can live in an arena, and when each needs its place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers
from xdsl_bufopt.analysis.buffers.custody import FREED_BY_PROGRAM, find_custody
from xdsl_bufopt.analysis.buffers.frees import own_frees
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.sizes import (
    alignments_relied_on,
    element_bytes,
    spanned_bytes,
)
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.analysis.control.scopes import Runs
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import canonical_space, has_identity_layout, memory_space
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import (
    Deallocation,
    extents_of,
    is_freed_by_hand,
    is_heap_allocation,
)
from xdsl_bufopt.interfaces.buffers import YieldsGlobal
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.errors import BufoptError

SizeHook = Callable[[MemRefType], int | None]
"""Gives the bytes of a buffer of this type, or `None` if it does not know either."""

MOST_BOUNDED_BYTES = 1 << 30
"""A larger bound says little, like the one that the width of an `i32` gives."""


@dataclass(frozen=True)
class Tenant:
    """An allocation, or a call that needs an arena of its own."""

    op: Operation
    space: Attribute
    size: int
    alignment: int
    interval: Interval


class Obstacle(NamedTuple):
    """Why a buffer gets no place."""

    reason: str
    remedy: str


def alignment_of_foreign_buffers(program: Program) -> int:
    """The most that any use relies on, of those that an escaped buffer may come back to."""
    most = 1
    for aliases in map(program.aliases, program.bodies()):
        foreign = [
            value
            for value in aliases.sources[Origin.FOREIGN]
            if not (isinstance(value, OpResult) and has(value.op, YieldsGlobal))
        ]
        if foreign:
            most = max(most, *map(alignments_relied_on(aliases).__getitem__, foreign))
    return most


@dataclass
class Tenancy:
    program: Program
    body: Body
    is_wanted: Callable[[Attribute], bool]
    size_of: SizeHook | None
    makes_views: bool
    """False if the allocations and their frees will stay, and only be told their places."""
    escaped_alignment: Callable[[], int]

    def __post_init__(self) -> None:
        body = self.body
        self._aliases = aliases = self.program.aliases(body)
        self.liveness = Liveness(body, aliases)
        self._carried = CarriedBuffers(body, aliases)
        alignments = alignments_relied_on(aliases)
        buffers = [op.results[0] for op in body.ops if is_heap_allocation(op)]
        sizes: dict[SSAValue, int | Obstacle] = {
            buffer: self._obstacle(buffer) or self._size(buffer)
            for buffer in buffers
            if self.is_wanted(memory_space(layouts.type_of(buffer)))
        }
        # A free that may meet a buffer which stays on the heap must stay, and so must all others
        # that it may meet.
        custody = find_custody(
            body,
            aliases,
            lambda result: isinstance(sizes.get(result), int),
            lambda free: has(free, Deallocation),
        )
        self.frees = custody.redundant_frees()
        self.left: dict[SSAValue, Obstacle] = {}
        """The wanted buffers that stay as they are."""
        self.tenants: list[Tenant] = []
        for buffer, size in sizes.items():
            reason = custody.reasons.get(buffer)
            interval = self._until_freed(buffer) if reason else self.liveness.of(buffer)
            if isinstance(size, Obstacle):
                self.left[buffer] = size
            elif interval is None:
                self.left[buffer] = self._left_to_the_program(buffer, reason or "")
            else:
                space = memory_space(layouts.type_of(buffer))
                # A view must spell the space as its arena does.
                space = space if self.makes_views else canonical_space(space)
                alignment = alignments[buffer]
                if aliases.fate(buffer, Fate.ESCAPES):
                    alignment = max(alignment, self.escaped_alignment())
                self.tenants.append(Tenant(defining_op(buffer), space, size, alignment, interval))

    def _until_freed(self, buffer: SSAValue) -> Interval | None:
        """Wherever a buffer has escaped to, nothing may use it after a free that surely runs."""
        frees, other = own_frees(self._aliases, buffer)
        op = defining_op(buffer)
        if self.makes_views or other or len(frees) != 1 or frees[0].parent is not op.parent:
            return None
        if is_freed_by_hand(op) or is_freed_by_hand(frees[0]):
            return None
        return Interval(self.body.position[op], self.body.position[frees[0]] + 1)

    def _left_to_the_program(self, buffer: SSAValue, reason: str) -> Obstacle:
        if self._aliases.fate(buffer, Fate.ESCAPES):
            remedy = "give that op its effects, or a wait"
            return Obstacle(reason, f"{remedy}; under arena=none, a free in its block will do")
        reason = (
            "it shares a free with a buffer that stays" if reason == FREED_BY_PROGRAM else reason
        )
        return Obstacle(reason, "free it by itself, in the function that allocates it")

    def _size(self, buffer: OpResult) -> int | Obstacle:
        type = buffer.type
        extents = self._bounds.extents(buffer) if isinstance(type, MemRefType) else None
        if not isinstance(type, MemRefType) or extents is None or extents_of(buffer) is None:
            remedy = "bound it with a minimum, a cf.assert, or bufopt.max_shape on an argument"
            return Obstacle("its size is dynamic", remedy)
        if (size := spanned_bytes(type, extents)) is None:
            size = self._ask(type, extents)
        if size is None:
            element = type.element_type
            unknown = element if element_bytes(element) is None else "its layout"
            return Obstacle(
                f"the size of {unknown} is not known", "answer it with size_of in Python"
            )
        if not type.has_static_shape():
            if size > MOST_BOUNDED_BYTES:
                return Obstacle(f"its size may be {size} bytes", "give it a tighter bound")
        if self.makes_views and not has_identity_layout(type):
            is_symbol = self._affine.must_stay_as_it_is(buffer.op, buffer.op.parent_op())
            if not type.has_static_shape() and (is_symbol or static_strides(type) is None):
                return Obstacle("no view has its dynamic size and its layout", "use arena=none")
            if is_symbol:
                reason = "the size of a view with its layout would be no affine symbol"
                return Obstacle(reason, "use arena=none")
        # An address that is looked at must differ from those of other live buffers.
        return size or int(bool(self._aliases.fate(buffer, Fate.LOCATED)))

    def _ask(self, type: MemRefType, extents: Sequence[int]) -> int | None:
        largest = MemRefType(type.element_type, extents, type.layout, type.memory_space)
        size = self.size_of and self.size_of(largest)
        if size is not None and not (isinstance(size, int) and size >= 0):
            raise BufoptError(f"size_of must give a number of bytes or None, not {size!r}")
        return size

    def _obstacle(self, buffer: OpResult) -> Obstacle | None:
        aliases, home = self._aliases, self.body.place_of(buffer.op).scope
        if aliases.fate(buffer, Fate.RETURNED):
            return Obstacle("it is returned", "have the caller provide it, as out-params does")
        if self.makes_views and (promise := aliases.fate(buffer, Fate.SET_APART)):
            reason = f"{op_name(promise)} promises that it has an allocation of its own"
            return Obstacle(reason, "use arena=none")
        if (scope := home.unordered) is not None:
            is_private = scope.runs is Runs.IN_PARALLEL
            reason = f"it is private to an iteration of {scope}" if is_private else scope.disorder
            return Obstacle(reason, "allocate it outside, with a part for each run")
        loop = home.loop if self._carried.is_ever_carried(buffer) else None
        while loop is not None:
            if self._carried.is_carried(buffer, loop):
                carrier = op_name(self._carried.carrier(buffer, loop))
                reason = f"it is carried round a loop by {carrier}"
                return Obstacle(reason, "allocate two buffers before the loop, and swap them")
            loop = loop.parent and loop.parent.loop
        return None

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(self.program, self.body)

    @cached_property
    def _affine(self) -> AffineSizes:
        return AffineSizes(self.body)


def static_strides(type: layouts.BufferType) -> tuple[int, list[int]] | None:
    """The offset and the strides, if a `memref.reinterpret_cast` can state them as constants."""
    if not isinstance(type, MemRefType) or element_bytes(type.element_type) is None:
        return None
    if (layout := layouts.layout_of(type)) is None or layout.offset is None:
        return None
    strides = [stride for stride in layout.strides if stride is not None]
    return (layout.offset, strides) if len(strides) == len(layout.strides) else None
