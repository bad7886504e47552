"""Values that are known when compiling."""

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
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.traits import ConstantLike

from xdsl_bufopt.interfaces.lookup import has

INDEX_BYTES = 8


def constant_of(value: SSAValue) -> Attribute | None:
    if isinstance(value, OpResult) and has(value.op, ConstantLike):
        return ConstantLike.get_constant_value(value)
    return None


def integer_of(value: SSAValue) -> int | None:
    constant = constant_of(value)
    return constant.value.data if isinstance(constant, IntegerAttr) else None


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


def _next_power_of_two(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()
