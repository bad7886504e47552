"""Gives one of xDSL's ops the assembly format that MLIR has for it."""

from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.dialects.completion import method_of, parser_of
from xdsl_bufopt.dialects.redefinition import read_format


def use_format(op: type[IRDLOperation], format: str) -> None:
    """Makes the op read and print this assembly format."""
    program = read_format(op, format)

    @method_of(op, "print")
    def _(self: IRDLOperation, printer: Printer) -> None:
        program.print(printer, self)


def read_leading_attributes(op: type[IRDLOperation]) -> None:
    """Also reads attributes before the operands, where xDSL has them and MLIR does not."""
    parse_rest = op.parse

    @parser_of(op)
    def _(cls: type[IRDLOperation], parser: Parser) -> IRDLOperation:
        attributes = parser.parse_optional_attr_dict()
        parsed = parse_rest(parser)
        parsed.attributes |= attributes
        return parsed
