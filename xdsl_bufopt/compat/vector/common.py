"""What the definitions of the vector ops share."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, VectorType
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException


class ValueOp(IRDLOperation):
    """An op that touches no memory."""


class Dim(NamedTuple):
    size: int
    scalable: bool = False


def dims(type: Attribute) -> list[Dim]:
    """The dimensions of a vector. A scalar has none."""
    if not isinstance(type, VectorType):
        return []
    return [Dim(*dim) for dim in zip(type.get_shape(), type.get_scalable_dims(), strict=True)]


def element(type: Attribute) -> Attribute:
    """The element type of a vector, or the scalar type itself."""
    return cast(VectorType, type).element_type if isinstance(type, VectorType) else type


def vector_of(element_type: Attribute, shape: Sequence[Dim]) -> VectorType:
    scalable = ArrayAttr(BoolAttr.from_bool(dim.scalable) for dim in shape)
    return VectorType(element_type, [dim.size for dim in shape], scalable)


def require(op: Operation, condition: bool, expectation: str) -> None:
    if not condition:
        raise VerifyException(f"'{op.name}' expects {expectation}")


def require_type(op: Operation, role: str, actual: Attribute, expected: Attribute) -> None:
    if actual != expected:
        raise VerifyException(f"'{op.name}' expects {role} of type {expected}, not {actual}")
