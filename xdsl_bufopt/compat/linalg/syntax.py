"""The pieces of custom syntax that linalg's ops share."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.compat.syntax import parse_typed_values
from xdsl_bufopt.interfaces.buffers import is_tensor


def parse_operands(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    """Reads an optional `KEYWORD(%a, %b : type, type)`."""
    if parser.parse_optional_keyword(keyword) is None:
        return ()
    with parser.in_parens():
        return parse_typed_values(parser)


def print_result(printer: Printer, op: Operation) -> None:
    """Prints `-> type` for an op with at most one result."""
    for type in op.result_types:
        printer.print_string(" -> ")
        printer.print_attribute(type)


def parse_extra_attributes(parser: Parser) -> dict[str, Attribute]:
    """Reads an optional `attrs = {...}`."""
    if parser.parse_optional_keyword("attrs") is None:
        return {}
    parser.parse_punctuation("=")
    return parser.parse_optional_attr_dict()


def parse_integers(parser: Parser) -> DenseArrayBase:
    """Reads `= [1, 2]`."""
    parser.parse_punctuation("=")
    values = parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parser.parse_integer)
    if any(not -(2**63) <= value < 2**63 for value in values):
        parser.raise_error("expected 64-bit integers")
    return DenseArrayBase.from_list(i64, values)


def integers(op: Operation, name: str) -> tuple[int, ...]:
    """The values of an `array<i64>` property, which are none if it is absent."""
    array = op.properties.get(name)
    return tuple(array.get_values()) if isinstance(array, DenseArrayBase) else ()  # pyright: ignore


def print_integers(printer: Printer, op: Operation, name: str) -> None:
    printer.print_string(f" {name} = {list(integers(op, name))}")


def split_properties(
    op: type[Operation], entries: Mapping[str, Attribute]
) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
    """The entries that are properties of such an op, and the others."""
    names = op.get_irdl_definition().properties if issubclass(op, IRDLOperation) else ()
    return (
        {name: value for name, value in entries.items() if name in names},
        {name: value for name, value in entries.items() if name not in names},
    )


def tensor_types(inits: Sequence[SSAValue]) -> list[Attribute]:
    """The result types of an op with these destinations."""
    return [init.type for init in inits if is_tensor(init.type)]
