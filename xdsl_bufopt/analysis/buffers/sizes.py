"""The bytes and the alignment that a buffer takes."""

from collections.abc import Iterable, Sequence
from math import inf, prod

from xdsl.dialects.builtin import (
    ComplexType,
    FixedBitwidthType,
    IndexType,
    IntegerAttr,
    MemRefLayoutAttr,
    MemRefType,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, Block, BuiltinAttribute, Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control import ranges
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.formulas import AFFINE_OPERATORS
from xdsl_bufopt.interfaces.allocation import extents_of
from xdsl_bufopt.interfaces.constants import integer_of

INDEX_BYTES = 8


def element_bytes(element: Attribute) -> int | None:
    """The distance between two such elements in memory, as MLIR's lowering to LLVM lays them."""
    if isinstance(element, IndexType):
        return INDEX_BYTES
    if isinstance(element, ComplexType):
        part = element_bytes(element.element_type)
        return part and 2 * part
    if isinstance(element, VectorType):
        lane = element_bytes(element.element_type)
        if lane is None or element.get_num_scalable_dims():
            return None
        *outer, inner = element.get_shape() or (1,)
        return prod(outer) * _next_power_of_two(inner * lane)
    if isinstance(element, FixedBitwidthType):
        is_builtin = isinstance(element, BuiltinAttribute)
        return _next_power_of_two(element.size) if is_builtin else element.size
    return None


def static_bytes(type: Attribute) -> int | None:
    """The bytes that the elements of a memref or tensor take, if that is known."""
    if not isinstance(type, MemRefType | TensorType) or not type.has_static_shape():
        return None
    size = element_bytes(type.element_type)
    return None if size is None else size * prod(type.get_shape())


def spanned_elements(type: MemRefType, extents: Sequence[int]) -> int | None:
    """How many elements lie from the start of an allocation to the last that its layout reaches."""
    if has_identity_layout(type) or 0 in extents:
        return prod(extents)
    if (layout := layouts.layout_of(type)) is not None:
        if layout.offset is None or None in layout.strides:
            return None
        reaches = [(stride or 0) * (size - 1) for stride, size in zip(layout.strides, extents)]
        first = layout.offset + sum(reach for reach in reaches if reach < 0)
        return None if first < 0 else first + sum(map(abs, reaches)) + 1
    assert isinstance(type.layout, MemRefLayoutAttr)
    try:
        addresses = type.layout.get_affine_map()
    except NotImplementedError:
        return None
    if addresses.num_symbols or addresses.num_dims != len(extents):
        return None
    indices = [ranges.Range(0, size - 1) for size in extents]
    reached = [_range_of(result, indices) for result in addresses.results]
    # With several results, the map gives the indices into a larger buffer without gaps.
    is_inside = all(0 <= low and high < inf for low, high in reached)
    return prod(int(high) + 1 for _, high in reached) if is_inside else None


def spanned_bytes(type: MemRefType, extents: Sequence[int]) -> int | None:
    count, element = spanned_elements(type, extents), element_bytes(type.element_type)
    return None if count is None or element is None else count * element


def has_separate_elements(type: Attribute) -> bool:
    """Whether the layout is known to give each index an element of its own."""
    if not isinstance(type, MemRefType):
        return False
    if has_identity_layout(type):
        return True
    if (layout := layouts.layout_of(type)) is None:
        return False
    strides = [stride or 0 for stride in layout.strides]
    return not layouts.may_overlap(strides, type.get_shape(), dynamic=inf)


def _range_of(expr: AffineExpr, indices: Sequence[ranges.Range]) -> ranges.Range:
    if isinstance(expr, AffineBinaryOpExpr):
        left, right = _range_of(expr.lhs, indices), _range_of(expr.rhs, indices)
        return ranges.apply(AFFINE_OPERATORS[expr.kind], left, right)
    if isinstance(expr, AffineConstantExpr):
        return ranges.Range(expr.value, expr.value)
    return indices[expr.position] if isinstance(expr, AffineDimExpr) else ranges.ANY


def allocated_bytes(buffer: SSAValue, unknown_extent: int | None = None) -> int | None:
    """
    The bytes of the buffer's allocation. Unlike `static_bytes`, this knows sizes that are constant
    operands, and the gaps of a layout. With `unknown_extent` it is an estimate, in which that
    stands for each size that is not known.
    """
    if not isinstance(type := buffer.type, MemRefType):
        return None
    extents = map(integer_of, extents_of(buffer) or type.get_shape())
    sizes = [unknown_extent if size is None or size < 0 else size for size in extents]
    known = [size for size in sizes if size is not None]
    if unknown_extent is None:
        return spanned_bytes(type, known) if known == sizes else None
    count, element = spanned_elements(type, known), element_bytes(type.element_type)
    return (prod(known) if count is None else count) * (element or INDEX_BYTES)


def stated_alignment(op: Operation | Block) -> int:
    """What an op promises or assumes of its buffer's address, or 0."""
    stated = op.get_attr_or_prop("alignment") if isinstance(op, Operation) else None
    return stated.value.data if isinstance(stated, IntegerAttr) else 0


def element_alignment(buffer: SSAValue) -> int:
    return natural_alignment(buffer.type)


def natural_alignment(type: Attribute) -> int:
    """What an access to an element of this shaped type takes for granted."""
    element = type.element_type if isinstance(type, MemRefType) else get_element_type_or_self(type)
    size = element_bytes(element) or 1
    # The size of a vector of several dimensions need not be a power of 2.
    return size & -size


def own_alignment(buffer: SSAValue) -> int:
    """That of the buffer's elements, or more if its op says so."""
    return max(element_alignment(buffer), stated_alignment(buffer.owner))


def alignments_relied_on(
    aliases: Aliases, wanted: Iterable[SSAValue] | None = None
) -> dict[SSAValue, int]:
    """What each buffer needs once the heap no longer provides it, also for its views and users."""
    assumed = aliases.assumed_alignments
    return aliases.fold_downstream(lambda v: max(own_alignment(v), assumed.get(v, 1)), max, wanted)


def _next_power_of_two(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()
