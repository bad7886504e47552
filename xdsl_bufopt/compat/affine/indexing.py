"""The affine ops that compute an index."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    BoolAttr,
    DenseArrayBase,
    IndexType,
    UnitAttr,
    i64,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.affine.expressions import parse_dims_and_symbols, verify_inputs
from xdsl_bufopt.compat.editing import method_of, parser_of
from xdsl_bufopt.compat.syntax import parse_index, print_mixed_list, print_tail


def _keep_attributes(cls: type[affine.ApplyOp | affine.MinOp]) -> None:
    parse_bare, print_bare = cls.parse, cls.print

    @parser_of(cls)
    def _(_cls: type[Operation], parser: Parser) -> Operation:
        op = parse_bare(parser)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    @method_of(cls, "print")
    def _(op: Operation, printer: Printer) -> None:
        print_bare(op, printer)  # pyright: ignore[reportArgumentType]
        printer.print_op_attributes(op.attributes)


def map_attributes() -> None:
    """xDSL neither reads nor prints the attributes of these ops."""
    _keep_attributes(affine.ApplyOp)
    _keep_attributes(affine.MinOp)


@irdl_op_definition
class MaxOp(IRDLOperation):
    name = "affine.max"

    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)

    def verify_(self) -> None:
        verify_inputs(self.map, self.arguments)
        if not self.map.data.results:
            raise VerifyException("affine.max needs a map with at least one result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
            parser.raise_error("expected an affine map")
        return cls.create(
            operands=parse_dims_and_symbols(parser, map.data.num_dims, map.data.num_symbols),
            result_types=[IndexType()],
            properties={"map": map},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.map)
        num_dims = self.map.data.num_dims
        print_mixed_list(printer, "", self.arguments[:num_dims])
        if symbols := self.arguments[num_dims:]:
            with printer.in_square_brackets():
                printer.print_list(symbols, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)


def _parse_basis(parser: Parser, keyword: str) -> tuple[list[SSAValue], Attribute]:
    dynamic: list[SSAValue] = []

    def parse_size() -> int:
        if (value := parser.parse_optional_operand(IndexType())) is None:
            return parser.parse_integer(allow_boolean=False)
        dynamic.append(value)
        return DYNAMIC_INDEX

    parser.parse_keyword(keyword)
    sizes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_size)
    return dynamic, DenseArrayBase.from_list(i64, sizes)


def _print_from_basis(
    printer: Printer, keyword: str, op: "DelinearizeIndexOp | LinearizeIndexOp"
) -> None:
    """Prints the basis and all that follows it."""
    sizes = get_dynamic_index_list(op.static_basis.get_values(), op.dynamic_basis, DYNAMIC_INDEX)
    print_mixed_list(printer, f" {keyword} ", sizes)
    print_tail(printer, op.attributes, *op.result_types)


def _verify_basis(sizes: Sequence[int], dynamic: Sequence[SSAValue], num_indices: int) -> None:
    # The size of the outermost dimension may be left out.
    if num_indices - len(sizes) not in (0, 1):
        raise VerifyException(f"a basis of {len(sizes)} sizes does not fit {num_indices} indices")
    if sizes.count(DYNAMIC_INDEX) != len(dynamic):
        raise VerifyException("expected one operand for each dynamic size of the basis")


@irdl_op_definition
class DelinearizeIndexOp(IRDLOperation):
    name = "affine.delinearize_index"

    linear_index = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    multi_index = var_result_def(IndexType)

    def verify_(self) -> None:
        sizes = self.static_basis.get_values()
        _verify_basis(sizes, self.dynamic_basis, len(self.multi_index))
        if any(DYNAMIC_INDEX < size <= 0 for size in sizes):
            raise VerifyException("the sizes of the basis must be positive")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        index = parse_index(parser)
        dynamic, static = _parse_basis(parser, "into")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(
            operands=[index, *dynamic],
            result_types=parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser.parse_type
            ),
            properties={"static_basis": static},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.linear_index)
        _print_from_basis(printer, "into", self)


@irdl_op_definition
class LinearizeIndexOp(IRDLOperation):
    name = "affine.linearize_index"

    multi_index = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    # MLIR's generic form spells an unset flag `disjoint = false`.
    disjoint = opt_prop_def(UnitAttr | BoolAttr)
    linear_index = result_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        _verify_basis(self.static_basis.get_values(), self.dynamic_basis, len(self.multi_index))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        indices = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parse_index(parser)
        )
        dynamic, static = _parse_basis(parser, "by")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[indices, dynamic],
            result_types=[parser.parse_type()],
            properties={"static_basis": static, "disjoint": disjoint},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        is_disjoint = self.disjoint not in (None, BoolAttr.from_bool(False))
        printer.print_string(" disjoint " if is_disjoint else " ")
        with printer.in_square_brackets():
            printer.print_list(self.multi_index, printer.print_ssa_value)
        _print_from_basis(printer, "by", self)
