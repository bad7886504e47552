"""The types that elementwise ops take: a scalar, or a vector or tensor of it."""

from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    TensorType,
    UnrankedTensorType,
    VectorType,
    container_of,
    i1,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import AnyOf, AttrConstraint, IRDLOperation, ParamAttrConstraint, VarConstraint
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa
from xdsl.utils.type import have_compatible_shape

from xdsl_bufopt.compat.editing import allow_types


def _like(element: Any) -> AttrConstraint:
    return AnyOf.get(container_of(element), ParamAttrConstraint.get(UnrankedTensorType, element))


BOOL_LIKE = _like(i1)
FLOAT_LIKE = _like(AnyFloat)
INTEGER_LIKE = _like(IntegerType)
INTEGER_OR_INDEX_LIKE = _like(IntegerType | IndexType)


def allow_one_type(op: type[IRDLOperation], types: AttrConstraint, *, but: str = "") -> None:
    """Makes the op's operands and results, except the one named, share any one of `types`."""
    definition = op.get_irdl_definition()
    names = [name for name, _ in (*definition.operands, *definition.results) if name != but]
    allow_types(op, **dict.fromkeys(names, VarConstraint("T", types)))


def bool_like(type: Attribute) -> Attribute:
    """The type of the same shape that holds `i1`."""
    if isa(type, VectorType):
        return VectorType(i1, type.shape, type.scalable_dims)
    if isa(type, TensorType):
        return TensorType(i1, type.shape, type.encoding)
    return UnrankedTensorType(i1) if isinstance(type, UnrankedTensorType) else i1


def verify_bool_result(op: Operation) -> None:
    expected, found = bool_like(op.operand_types[0]), op.result_types[0]
    if found != expected:
        raise VerifyException(f"expected the result type {expected}, got {found}")


def verify_same_shape(first: Attribute, second: Attribute) -> None:
    same_kind = isinstance(first, VectorType) == isinstance(second, VectorType)
    if not same_kind or not have_compatible_shape(first, second):
        raise VerifyException(f"{first} and {second} must have the same shape")
