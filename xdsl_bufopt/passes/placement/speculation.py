"""Whether an allocation may run on paths that did not reach it before."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes, stated_alignment
from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import is_stack_allocation
from xdsl_bufopt.interfaces.buffers import YieldsExtent
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.control_flow import EntryCondition
from xdsl_bufopt.interfaces.extents import asked_extent
from xdsl_bufopt.interfaces.lookup import has, trait_of

MOST_SPECULATED_HEAP_BYTES = 1 << 30
MOST_SPECULATED_STACK_BYTES = 1 << 20
CLAMPED_SYMBOL = "its size is an affine symbol, and would cease to be one if clamped"


@dataclass(frozen=True)
class Guard:
    """A condition under which an allocation used to run."""

    op: Operation
    condition: EntryCondition
    target: Region | int


@dataclass
class Speculation:
    """Follows an allocation up the dominator tree, and gathers the guards that it leaves."""

    body: Body
    stops: Stops
    allocation: Operation
    at_bound: bool = False
    """Whether its sizes are going to be static."""
    guards: list[Guard] = field(default_factory=list)

    def __post_init__(self) -> None:
        on_stack = is_stack_allocation(self.allocation)
        most = MOST_SPECULATED_STACK_BYTES if on_stack else MOST_SPECULATED_HEAP_BYTES
        size = allocated_bytes(self.allocation.results[0], unknown_extent=1) or 0
        self.too_large = max(size, stated_alignment(self.allocation)) > most
        sizes = [] if self.at_bound else list(self.allocation.operands)
        # The extent of a heap buffer can be too much for the stack.
        trusts_extents = not on_stack and _fit_in_one_buffer(list(filter(_is_extent, sizes)))
        self.risky_sizes = [s for s in sizes if not _is_harmless(s, trusts_extents)]
        self._position = self.body.position[self.allocation]
        """That of the op before which the allocation now stands."""
        self.floor = 0
        """The depth of the deepest block that defines something that the allocation needs."""
        self.deepest_input: SSAValue | None = None
        self._require(sizes)

    @property
    def is_harmless(self) -> bool:
        return not self.too_large and not self.risky_sizes

    def leave(self, place: Place) -> bool:
        """
        Steps to the block above `place`, unless the allocation could then fail.

            scf.if %c { memref.alloc(%dim) }   // allowed: a size of an existing buffer is harmless
            scf.if %c { memref.alloc(%n) }     // allowed, with the size `%c ? %n : 0`
            cf.switch ... ^a: memref.alloc(%n) // forbidden: nothing says when ^a runs
            cf.assert %ok; memref.alloc(%n)    // forbidden: the assertion may be what guards it
        """
        if self.is_harmless:
            return True
        entered = self.body.position[place.entered_by]
        if self.stops.between(entered + 1, self._position):
            return False
        self._position = entered
        if place.surely_follows:
            return True
        # Only a size has a value that is always valid. Another operand may name an allocator.
        can_clamp = all(isinstance(size.type, IndexType) for size in self.risky_sizes)
        guard = self._guard_of(place) if can_clamp and not self.too_large else None
        if guard is None:
            return False
        self.guards.append(guard)
        self._require(list(guard.condition.inputs(guard.op)))
        return True

    def is_guarded_in(self, place: Place) -> bool:
        """Whether an op earlier in the block may keep the allocation from failing."""
        assert place.block.first_op is not None
        start = self.body.position[place.block.first_op]
        return not self.is_harmless and self.stops.between(start, self._position)

    def _require(self, values: list[SSAValue]) -> None:
        for value in values:
            place = self.body.definition_of(value)
            if place.depth > self.floor:
                self.floor, self.deepest_input = place.depth, value

    def _guard_of(self, place: Place) -> Guard | None:
        op = place.entered_by
        if (condition := trait_of(op, EntryCondition)) is None or condition.may_fail(op):
            return None
        if op is place.scope.op:
            return Guard(op, condition, place.scope.region)
        predecessors = self.body.cfgs[place.scope.region].predecessors[place.block]
        if len(predecessors) != 1:
            return None
        return Guard(op, condition, list(op.successors).index(place.block))


def _is_harmless(size: SSAValue, trusts_extents: bool) -> bool:
    if (known := integer_of(size)) is not None:
        return known >= 0
    return trusts_extents and _is_extent(size)


def _is_extent(size: SSAValue) -> bool:
    return isinstance(size.owner, Operation) and has(size.owner, YieldsExtent)


def _fit_in_one_buffer(sizes: list[SSAValue]) -> bool:
    """Any other product of extents, such as `n` by `n`, may be far larger than all that exists."""
    if len(sizes) < 2:
        return True
    extents = {extent for size in sizes if (extent := asked_extent(defining_op(size)))}
    return len(extents) == len(sizes) and len({extent.value for extent in extents}) == 1
