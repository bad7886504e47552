"""Affine expressions written over SSA values, as in `%buffer[%i + 1, symbol(%n)]`."""

from collections.abc import Sequence
from contextlib import nullcontext

from xdsl.dialects.builtin import AffineMapAttr, IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.syntax import parse_index


class MapReader(AffineParser):
    """Reads the results of one map, numbering its dimensions and symbols as they appear."""

    def __init__(self, parser: Parser) -> None:
        super().__init__(parser._parser_state)  # pyright: ignore[reportPrivateUsage]
        self._values = parser
        self._dims: dict[SSAValue, int] = {}
        self._symbols: dict[SSAValue, int] = {}
        self._results: list[AffineExpr] = []

    def _read_value(self) -> AffineExpr | None:
        if self.parse_optional_keyword("symbol"):
            with self.in_parens():
                value = parse_index(self._values)
            return AffineExpr.symbol(self._symbols.setdefault(value, len(self._symbols)))
        if (value := self._values.parse_optional_operand(IndexType())) is None:
            return None
        return AffineExpr.dimension(self._dims.setdefault(value, len(self._dims)))

    def read_result(self) -> None:
        self._results.append(self._parse_affine_expr(self._read_value))

    def finish(self) -> tuple[AffineMapAttr, list[SSAValue]]:
        map = AffineMap(len(self._dims), len(self._symbols), tuple(self._results))
        return AffineMapAttr(map), [*self._dims, *self._symbols]


def parse_subscripts(parser: Parser) -> tuple[AffineMapAttr, list[SSAValue]]:
    reader = MapReader(parser)
    parser.parse_comma_separated_list(parser.Delimiter.SQUARE, reader.read_result)
    return reader.finish()


def parse_dims_and_symbols(parser: Parser, num_dims: int, num_symbols: int) -> list[SSAValue]:
    """Reads the `(%d0, ...)[%s0, ...]` that follows a map or a set."""
    start = parser.pos
    dims = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parse_index(parser))
    symbols = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_index(parser)
    )
    symbols = symbols or []
    if (len(dims), len(symbols)) != (num_dims, num_symbols):
        parser.raise_error(f"expected {num_dims} dimensions and {num_symbols} symbols", start)
    return [*dims, *symbols]


def num_inputs(map: AffineMapAttr) -> int:
    return map.data.num_dims + map.data.num_symbols


def verify_inputs(map: AffineMapAttr, operands: Sequence[SSAValue]) -> None:
    if len(operands) != num_inputs(map):
        raise VerifyException(f"{map} takes {num_inputs(map)} operands, but got {len(operands)}")


def _is_semi_affine(map: AffineMap) -> bool:
    return any(
        isinstance(expr, AffineBinaryOpExpr)
        and expr.kind is not AffineBinaryOpKind.Add
        and not isinstance(expr.rhs, AffineConstantExpr)
        for result in map.results
        for expr in result.dfs()
    )


def print_subscripts(printer: Printer, map: AffineMap, operands: Sequence[SSAValue]) -> None:
    symbols = operands[map.num_dims :]

    def print_symbol(value: SSAValue) -> None:
        printer.print_string("symbol")
        with printer.in_parens():
            printer.print_ssa_value(value)

    def print_expr(expr: AffineExpr, context: int = 0) -> None:
        match expr:
            # MLIR gives a value the role of its first mention, and a factor must stay a symbol.
            case AffineDimExpr(position=at) if operands[at] in symbols and _is_semi_affine(map):
                print_symbol(operands[at])
            case AffineDimExpr(position=at):
                printer.print_ssa_value(operands[at])
            case AffineSymExpr(position=at):
                print_symbol(symbols[at])
            case AffineBinaryOpExpr(kind=kind, lhs=lhs, rhs=rhs):
                binding = 0 if kind is AffineBinaryOpKind.Add else 1
                with printer.in_parens() if binding < context else nullcontext():
                    print_expr(lhs, binding)
                    printer.print_string(f" {kind.get_token()} ")
                    # Only a sum may be regrouped.
                    print_expr(rhs, 2 * binding)
            case _:
                printer.print_string(str(expr))

    with printer.in_square_brackets():
        printer.print_list(map.results, print_expr)
