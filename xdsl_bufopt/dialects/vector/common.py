"""What the definitions of the vector ops share."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar, cast

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, VectorType
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, traits_def
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from xdsl_bufopt.dialects.completion import method_of
from xdsl_bufopt.interfaces.effects import OperandEffects

EnumAttrT = TypeVar("EnumAttrT", bound=type[EnumAttribute[Any]])


class ValueOp(IRDLOperation):
    """An op that touches no memory."""

    traits = traits_def(OperandEffects())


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


def bracketed(attribute: EnumAttrT) -> EnumAttrT:
    """Spells the enum `<case>`. An op's custom form may also hold the whole attribute."""

    def parse_parameter(cls: type[EnumAttribute[Any]], parser: AttrParser) -> StrEnum:
        if (whole := parser.parse_optional_attribute()) is None:
            with parser.in_angle_brackets():
                return parser.parse_str_enum(cls.enum_type)
        if not isinstance(whole, cls):
            parser.raise_error(f"expected a #{cls.name} attribute")
        return whole.data

    @method_of(attribute, "print_parameter")
    def _(self: EnumAttribute[Any], printer: Printer) -> None:
        printer.print_string(f"<{self.data.value}>")

    attribute.parse_parameter = classmethod(parse_parameter)  # pyright: ignore[reportAttributeAccessIssue]
    return attribute
