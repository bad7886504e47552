"""Constraints and checks that the verifiers of buffer ops share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AffineMapAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    ShapedType,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import base
from xdsl.utils.bitwise_casts import is_power_of_two
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

ANY_MEMREF = base(MemRefType) | base(UnrankedMemRefType)
ANY_TENSOR = base(TensorType) | base(UnrankedTensorType)
ALIGNMENT = IntegerAttr[I64]


def memory_space(type: MemRefType | UnrankedMemRefType) -> Attribute:
    """The type's memory space, with 0 spelled as the default that it is."""
    space = type.memory_space
    return NoneAttr() if isa(space, IntegerAttr) and space.value.data == 0 else space


def canonical_space(space: Attribute) -> Attribute:
    """One spelling for each memory: the type of a number does not count."""
    if not isa(space, IntegerAttr):
        return space
    return IntegerAttr(space.value.data, 64) if space.value.data else NoneAttr()


def has_identity_layout(type: MemRefType) -> bool:
    layout = type.layout
    if isinstance(layout, AffineMapAttr):
        return layout.data == AffineMap.identity(type.get_num_dims())
    if isinstance(layout, StridedLayoutAttr):
        return tuple(layout.get_strides()) == (1,) and layout.get_offset() == 0
    return isinstance(layout, NoneAttr)


def verify_alignment(op: Operation) -> None:
    alignment = op.properties.get("alignment")
    if isa(alignment, IntegerAttr) and not is_power_of_two(alignment.value.data):
        raise VerifyException(f"Alignment attribute {alignment.value.data} is not a power of 2")


def verify_indices(buffer: SSAValue, indices: Sequence[SSAValue]) -> None:
    if isinstance(buffer.type, ShapedType) and buffer.type.get_num_dims() != len(indices):
        raise VerifyException(f"expected an index for each dimension of {buffer.type}")


def verify_same_elements(source: Attribute, destination: Attribute) -> None:
    if get_element_type_or_self(source) != get_element_type_or_self(destination):
        raise VerifyException("Expected source and destination to have the same element type.")


def verify_same_contents(source: Attribute, destination: Attribute) -> None:
    """The element types are equal, and so are the shapes as far as both are known."""
    if isinstance(source, ShapedType) and isinstance(destination, ShapedType):
        left, right = source.get_shape(), destination.get_shape()
        if len(left) != len(right) or any(
            a != b and DYNAMIC_INDEX not in (a, b) for a, b in zip(left, right, strict=True)
        ):
            raise VerifyException("Expected source and destination to have the same shape.")
    verify_same_elements(source, destination)
