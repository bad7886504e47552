"""Pieces of syntax that several memref ops share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer


def parse_index(parser: Parser) -> SSAValue:
    return parser.resolve_operand(parser.parse_unresolved_operand(), IndexType())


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
