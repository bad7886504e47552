"""Which allocations can stand in for one another, and how to make one more at another place."""

from collections.abc import Callable, Container, Hashable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.interfaces.allocation import extents_of, is_heap_allocation, makes_standard_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.extents import asked_extent
from xdsl_bufopt.interfaces.slices import Index, shape_of
from xdsl_bufopt.rewriting.buffer_ops import BufferOps

SMALL_BYTES = 4096
"""How much may be kept while it is not needed, so that a loop allocates nothing."""
_DEEPEST_SIZE = 8


class Dim(NamedTuple):
    """One size of a buffer whose allocation is not in sight."""

    buffer: SSAValue
    dim: int


Extent = int | Dim | SSAValue
Shape = tuple[Extent, ...]


def is_plain_allocation(op: Operation) -> bool:
    """Whether the op makes a heap buffer without a layout, which the standard free takes."""
    if not is_heap_allocation(op) or not makes_standard_buffer(op):
        return False
    type = op.results[0].type
    if not isinstance(type, MemRefType) or not isinstance(type.layout, NoneAttr):
        return False
    return len(op.operands) == type.get_shape().count(DYNAMIC_INDEX)


def is_small(buffer: SSAValue) -> bool:
    size = allocated_bytes(buffer)
    return size is not None and size <= SMALL_BYTES


def estimated_bytes(buffer: SSAValue) -> int:
    """A buffer of dynamic size never counts as small."""
    return allocated_bytes(buffer, unknown_extent=SMALL_BYTES + 1) or 0


def make_of(op: Operation) -> Hashable:
    """All that tells two allocations apart, other than their sizes."""
    attributes = frozenset((*op.properties.items(), *op.attributes.items()))
    return op.name, op.results[0].type, attributes


def shape_key(buffer: SSAValue) -> Shape:
    """Equal for ranked buffers that are known to have the same sizes."""
    return tuple(_extent(buffer, dim, _DEEPEST_SIZE) for dim in range(len(shape_of(buffer))))


def _extent(buffer: SSAValue, dim: int, depth: int) -> Extent:
    if (static := shape_of(buffer)[dim]) != DYNAMIC_INDEX:
        return static
    if not depth or (extents := extents_of(buffer)) is None:
        return Dim(buffer, dim)
    size = extents[dim]
    if (known := integer_of(size)) is not None:
        return known
    assert isinstance(size, SSAValue)
    asked = dim_given_by(size.owner) if isinstance(size.owner, Operation) else None
    return size if asked is None else _extent(*asked, depth - 1)


def dim_given_by(op: Operation) -> Dim | None:
    if (asked := asked_extent(op)) is None or not isinstance(asked.value.type, MemRefType):
        return None
    return Dim(*asked) if 0 <= asked.dim < len(shape_of(asked.value)) else None


def risky_sizes(buffer: SSAValue) -> list[SSAValue]:
    """
    The sizes of an allocation whose `shape_key` may be negative. The size of another buffer is
    harmless, but the key may name what that one was made from, which may need a guard.
    """
    pairs = zip(extents_of(buffer) or (), shape_key(buffer))
    return [
        size
        for size, key in pairs
        if isinstance(size, SSAValue)
        if isinstance(key, SSAValue) or isinstance(key, int) and key < 0
    ]


def can_be_asked(shape: Shape, undefined: Container[SSAValue]) -> bool:
    """Whether the sizes can be worked out on a path on which the program did not ask for them."""
    return not any(isinstance(extent, Dim) and extent.buffer in undefined for extent in shape)


def value_in(extent: Extent) -> SSAValue | None:
    """What must be defined wherever the size is worked out."""
    if isinstance(extent, int):
        return None
    return extent.buffer if isinstance(extent, Dim) else extent


class Replicas:
    """Makes further allocations like those of the program."""

    def __init__(self, ops: BufferOps) -> None:
        self.ops = ops
        self._ours = set(ops.made)

    def size(self, extent: Extent) -> Index:
        return self.ops.size(*extent) if isinstance(extent, Dim) else extent

    def allocate(
        self, like: Operation, shape: Sequence[Extent], size: Callable[[Extent], Index]
    ) -> SSAValue:
        """At `ops.point`. A hook sees the new op only if it would have seen the old one."""
        dynamic = (e for e, n in zip(shape, shape_of(like.results[0])) if n == DYNAMIC_INDEX)
        sizes = [self.ops.index(size(extent)) for extent in dynamic]
        new = like.clone()
        new.operands = sizes
        self.ops.insert(new)
        new.results[0].name_hint = like.results[0].name_hint
        if like in self._ours:
            self._ours.add(new)
        else:
            self.ops.made.pop()
        return new.results[0]
