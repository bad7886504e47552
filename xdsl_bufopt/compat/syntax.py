"""Pieces of custom syntax that several dialects share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, i32
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.editing import method_of

EnumAttrT = TypeVar("EnumAttrT", bound=type[EnumAttribute[Any]])

# In the order of MLIR's `AtomicRMWKind`, whose numbers the properties hold.
ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
_ACCESSES, _CACHES = ("read", "write"), ("instr", "data")


def parse_index(parser: Parser) -> SSAValue:
    return parser.parse_operand(IndexType())


def parse_access(parser: Parser) -> tuple[UnresolvedOperand, list[SSAValue]]:
    """Parses `%buffer[%i, %j]`."""
    buffer = parser.parse_unresolved_operand()
    indices = parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_index(parser)
    )
    return buffer, indices


def print_access(printer: Printer, buffer: SSAValue, indices: Sequence[SSAValue]) -> None:
    printer.print_string(" ")
    printer.print_ssa_value(buffer)
    with printer.in_square_brackets():
        printer.print_list(indices, printer.print_ssa_value)


def parse_choice(parser: Parser, keywords: Sequence[str]) -> int:
    """Parses one of the keywords, bare or quoted, and returns its position."""
    start = parser.pos
    keyword = parser.parse_optional_identifier_or_str_literal()
    if keyword is None or keyword not in keywords:
        parser.raise_error(f"expected one of {', '.join(keywords)}", start)
    return keywords.index(keyword)


def parse_result_types(parser: Parser) -> Sequence[Attribute]:
    """Reads nothing, `-> type` or `-> (types)`."""
    if not parser.parse_optional_punctuation("->"):
        return ()
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return (parser.parse_type(),) if types is None else types


def parse_bare_result_types(parser: Parser) -> Sequence[Attribute]:
    """Like `parse_result_types`, but several types need no parentheses either."""
    if parser.parse_optional_punctuation("->") is None:
        return ()
    types = parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_type)
    if types is not None:
        return types
    return parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)


def print_mixed_list(printer: Printer, lead: str, items: Iterable[SSAValue | int]) -> None:
    """Prints `lead`, then the items in parentheses."""

    def print_item(item: SSAValue | int) -> None:
        if isinstance(item, int):
            printer.print_int(item)
        else:
            printer.print_ssa_value(item)

    printer.print_string(lead)
    with printer.in_parens():
        printer.print_list(items, print_item)


def parse_typed_values(parser: Parser) -> Sequence[SSAValue]:
    """Reads `%a, %b : type, type`."""
    start = parser.pos
    values = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(values, types, start)


def print_typed_values(
    printer: Printer, keyword: str, values: Sequence[SSAValue], colon: str = " : "
) -> None:
    """Prints `KEYWORD(%a, %b : type, type)`, or nothing if there are no values."""
    if not values:
        return
    printer.print_string(f" {keyword}")
    with printer.in_parens():
        printer.print_list(values, printer.print_ssa_value)
        printer.print_string(colon)
        printer.print_list([value.type for value in values], printer.print_attribute)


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

    journal.replace(attribute, "parse_parameter", classmethod(parse_parameter))
    return attribute


def print_tail(
    printer: Printer,
    attributes: Mapping[str, Attribute],
    *types: Attribute,
    between: str = ", ",
) -> None:
    """Prints `{attributes} : types`, with which most ops end."""
    printer.print_op_attributes(attributes)
    printer.print_string(" : ")
    printer.print_list(types, printer.print_attribute, between)


def parse_prefetch_hints(parser: Parser) -> dict[str, Attribute]:
    """Reads `, read, locality<3>, data` as the properties that it stands for."""
    parser.parse_punctuation(",")
    is_write = parse_choice(parser, _ACCESSES)
    parser.parse_punctuation(",")
    parser.parse_keyword("locality")
    with parser.in_angle_brackets():
        locality = parser.parse_integer()
    parser.parse_punctuation(",")
    return {
        "isWrite": BoolAttr.from_bool(bool(is_write)),
        "localityHint": IntegerAttr(locality, i32),
        "isDataCache": BoolAttr.from_bool(bool(parse_choice(parser, _CACHES))),
    }


def print_prefetch_hints(printer: Printer, op: Operation) -> None:
    is_write, locality, is_data = (
        cast(IntegerAttr, op.properties[name]).value.data
        for name in ("isWrite", "localityHint", "isDataCache")
    )
    access, cache = _ACCESSES[bool(is_write)], _CACHES[bool(is_data)]
    printer.print_string(f", {access}, locality<{locality}>, {cache}")
