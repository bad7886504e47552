"""Lets `vector.print` take strings and punctuation, and reads its custom form."""

from enum import auto

from xdsl.dialects.builtin import BytesAttr, StringAttr
from xdsl.dialects.utils import EnumAttribute
from xdsl.dialects.vector import PrintOp
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AnyAttr, OptOperandDef, irdl_attr_definition
from xdsl.parser import Parser
from xdsl.utils.str_enum import StrEnum

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.editing import add_property, definition_to_edit, parser_of, verifier_of
from xdsl_bufopt.compat.syntax import bracketed
from xdsl_bufopt.compat.vector.common import require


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


def _parse(cls: type[PrintOp], parser: Parser) -> PrintOp:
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


def _verify(op: PrintOp) -> None:
    if "stringLiteral" not in op.properties:
        return
    ends_line = op.properties.get("punctuation") in (None, PunctuationAttr(Punctuation.NEWLINE))
    require(op, ends_line and not op.operands, "neither a value nor punctuation beside a string")


def printed_text() -> None:
    definition_to_edit(PrintOp).operands[0] = ("source", OptOperandDef(AnyAttr()))
    journal.replace(PrintOp, "source", property(_source))
    add_property(PrintOp, "punctuation", PunctuationAttr)
    add_property(PrintOp, "stringLiteral", StringAttr | BytesAttr)
    parser_of(PrintOp)(_parse)
    verifier_of(PrintOp)(_verify)
