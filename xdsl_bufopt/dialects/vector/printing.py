"""Lets `vector.print` take strings and punctuation, and reads its custom form."""

from enum import auto

from xdsl.dialects.builtin import BytesAttr, StringAttr
from xdsl.dialects.utils import EnumAttribute
from xdsl.dialects.vector import PrintOp
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AnyAttr, OptOperandDef, irdl_attr_definition
from xdsl.parser import Parser
from xdsl.utils.str_enum import StrEnum

from xdsl_bufopt.dialects.completion import add_property, parser_of
from xdsl_bufopt.dialects.redefinition import verifier_of
from xdsl_bufopt.dialects.vector.common import bracketed, require


class Punctuation(StrEnum):
    NO_PUNCTUATION = auto()
    NEWLINE = auto()
    COMMA = auto()
    OPEN = auto()
    CLOSE = auto()


@irdl_attr_definition
@bracketed
class PunctuationAttr(EnumAttribute[Punctuation]):
    name = "vector.punctuation"


def _source(op: PrintOp) -> SSAValue | None:
    return op.operands[0] if op.operands else None


PrintOp.get_irdl_definition().operands[0] = ("source", OptOperandDef(AnyAttr()))
PrintOp.source = property(_source)  # pyright: ignore[reportAttributeAccessIssue]
add_property(PrintOp, "punctuation", PunctuationAttr)
add_property(PrintOp, "stringLiteral", StringAttr | BytesAttr)


@parser_of(PrintOp)
def _(cls: type[PrintOp], parser: Parser) -> PrintOp:
    operands: list[SSAValue] = []
    if (source := parser.parse_optional_unresolved_operand()) is not None:
        parser.parse_punctuation(":")
        operands.append(parser.resolve_operand(source, parser.parse_type()))
    properties: dict[str, Attribute] = {}
    while True:
        if "stringLiteral" not in properties and parser.parse_optional_keyword("str"):
            properties["stringLiteral"] = parser.parse_attribute()
        elif "punctuation" not in properties and parser.parse_optional_keyword("punctuation"):
            properties["punctuation"] = PunctuationAttr(PunctuationAttr.parse_parameter(parser))
        else:
            break
    attributes = parser.parse_optional_attr_dict()
    return cls.create(operands=operands, properties=properties, attributes=attributes)


@verifier_of(PrintOp)
def _(op: PrintOp) -> None:
    if "stringLiteral" not in op.properties:
        return
    ends_line = op.properties.get("punctuation") in (None, PunctuationAttr(Punctuation.NEWLINE))
    require(op, ends_line and not op.operands, "neither a value nor punctuation beside a string")
