"""The bytes and the alignment that a buffer takes."""

from math import prod

from xdsl.dialects.builtin import (
    ComplexType,
    FixedBitwidthType,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.constants import integer_of
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.interfaces.allocation import extents_of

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
        return _next_power_of_two((element.bitwidth + 7) // 8)
    return None


def static_bytes(type: Attribute) -> int | None:
    """The bytes that the elements of a memref or tensor take, if that is known."""
    if not isinstance(type, MemRefType | TensorType) or not type.has_static_shape():
        return None
    size = element_bytes(type.element_type)
    return None if size is None else size * prod(type.get_shape())


def allocated_bytes(buffer: SSAValue, unknown_extent: int | None = None) -> int | None:
    """
    The bytes of the buffer's allocation. Unlike `static_bytes`, this knows sizes that are constant
    operands, and that a layout may leave gaps. With `unknown_extent` it is an estimate, in which
    that stands for each size that is not known.
    """
    if not isinstance(type := buffer.type, MemRefType):
        return None
    element = element_bytes(type.element_type)
    extents = map(integer_of, extents_of(buffer) or type.get_shape())
    sizes = [unknown_extent if size is None or size < 0 else size for size in extents]
    if unknown_extent is None and (None in sizes or not element or not has_identity_layout(type)):
        return None
    return prod(size or 0 for size in sizes) * (element or INDEX_BYTES)


def stated_alignment(op: Operation | Block) -> int:
    """What an op promises or assumes of its buffer's address, or 0."""
    stated = op.get_attr_or_prop("alignment") if isinstance(op, Operation) else None
    return stated.value.data if isinstance(stated, IntegerAttr) else 0


def own_alignment(buffer: SSAValue) -> int:
    """That of the buffer's elements, or more if its op says so."""
    size = element_bytes(get_element_type_or_self(buffer.type)) or 1
    # The size of a vector of several dimensions need not be a power of 2.
    return max(size & -size, stated_alignment(buffer.owner))


def alignments_relied_on(aliases: Aliases) -> dict[SSAValue, int]:
    """What each buffer needs once the heap no longer provides it. Its views may need more."""
    return aliases.fold_downstream(own_alignment, max)


def _next_power_of_two(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()
