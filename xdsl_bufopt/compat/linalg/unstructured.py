"""Softmax, pack and unpack, which have a destination but no scalar body."""

from abc import ABC
from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.dialects.utils import parse_dynamic_index_list_without_types, print_dynamic_index_list
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.linalg import syntax
from xdsl_bufopt.compat.linalg.common import shape, verify_results
from xdsl_bufopt.compat.linalg.scalars import element_type
from xdsl_bufopt.compat.linalg.shaped import RANKED
from xdsl_bufopt.compat.syntax import print_tail, print_typed_values


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    name = "linalg.softmax"

    input = operand_def(RANKED)
    output = operand_def(RANKED)
    result = var_result_def(TensorType)
    dimension = prop_def(IntegerAttr[i64])

    assembly_format = (
        "attr-dict `dimension` `` `(` $dimension `)` `ins` `` `(` $input `:` type($input) `)`"
        " `outs` `` `(` $output `:` type($output) `)` (`->` type($result)^)?"
    )

    def verify_(self) -> None:
        sizes, found = shape(self.input), shape(self.output)
        if len(sizes) != len(found) or any(
            a != b and DYNAMIC_INDEX not in (a, b) for a, b in zip(sizes, found, strict=True)
        ):
            raise VerifyException("expected the output to have the shape of the input")
        if not 0 <= self.dimension.value.data < len(sizes):
            raise VerifyException("expected 'dimension' to be within the rank of the input")
        verify_results(self, [self.output])


class RelayoutOperation(IRDLOperation, ABC):
    """Moves elements between a plain layout and a tiled one. MLIR 22 takes only tensors."""

    result = var_result_def(TensorType)
    outer_dims_perm = opt_prop_def(DenseArrayBase.constr(i64))
    inner_dims_pos = prop_def(DenseArrayBase.constr(i64))
    static_inner_tiles = prop_def(DenseArrayBase.constr(i64))

    def _verify_tiling(self, plain: SSAValue, tiled: SSAValue, tiles: Sequence[SSAValue]) -> None:
        rank = len(shape(plain))
        positions = syntax.integers(self, "inner_dims_pos")
        sizes = syntax.integers(self, "static_inner_tiles")
        order = syntax.integers(self, "outer_dims_perm")
        if len(set(positions).intersection(range(rank))) != len(positions):
            raise VerifyException("expected distinct 'inner_dims_pos' within the untiled rank")
        if order and sorted(order) != list(range(rank)):
            raise VerifyException("expected 'outer_dims_perm' to permute the untiled dimensions")
        if len(sizes) != len(positions) or sizes.count(DYNAMIC_INDEX) != len(tiles) or 0 in sizes:
            raise VerifyException("expected a nonzero tile size for each of 'inner_dims_pos'")
        if len(shape(tiled)) != rank + len(sizes):
            raise VerifyException("expected the tiled operand to have one more dimension a tile")
        if element_type(plain.type) != element_type(tiled.type):
            raise VerifyException("expected source and destination to have one element type")
        verify_results(self, [self.operands[1]])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        # Only pack has a group of operands for the padding.
        padding = [syntax.parse_operands(parser, "padding_value")] if cls is PackOp else []
        if padding and len(padding[0]) > 1:
            parser.raise_error("expected one padding value")
        properties: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("outer_dims_perm"):
            properties["outer_dims_perm"] = syntax.parse_integers(parser)
        parser.parse_keyword("inner_dims_pos")
        properties["inner_dims_pos"] = syntax.parse_integers(parser)
        parser.parse_keyword("inner_tiles")
        parser.parse_punctuation("=")
        tiles, sizes = parse_dynamic_index_list_without_types(parser, DYNAMIC_INDEX)
        properties["static_inner_tiles"] = DenseArrayBase.from_list(i64, sizes)
        parser.parse_keyword("into")
        written = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        resolved = parser.resolve_operand(source, parser.parse_type())
        parser.parse_punctuation("->")
        dest = parser.resolve_operand(written, parser.parse_type())
        dynamic = [parser.resolve_operand(tile, IndexType()) for tile in tiles]
        return cls.build(
            operands=[resolved, dest, *padding, dynamic],
            result_types=[syntax.tensor_types([dest])],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        source, dest, *rest = self.operands
        sizes = syntax.integers(self, "static_inner_tiles")
        padded = len(rest) - sizes.count(DYNAMIC_INDEX)
        printer.print_string(" ")
        printer.print_ssa_value(source)
        print_typed_values(printer, "padding_value", rest[:padded])
        if syntax.integers(self, "outer_dims_perm"):
            syntax.print_integers(printer, self, "outer_dims_perm")
        syntax.print_integers(printer, self, "inner_dims_pos")
        printer.print_string(" inner_tiles = ")
        print_dynamic_index_list(printer, DYNAMIC_INDEX, rest[padded:], sizes)
        printer.print_string(" into ")
        printer.print_ssa_value(dest)
        print_tail(printer, self.attributes, source.type)
        printer.print_string(" -> ")
        printer.print_attribute(dest.type)


@irdl_op_definition
class PackOp(RelayoutOperation):
    name = "linalg.pack"

    source = operand_def(RANKED)
    dest = operand_def(RANKED)
    padding_value = opt_operand_def()
    inner_tiles = var_operand_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        self._verify_tiling(self.source, self.dest, self.inner_tiles)
        padding = self.padding_value
        if padding is not None and padding.type != element_type(self.source.type):
            raise VerifyException("expected the padding value to have the element type")


@irdl_op_definition
class UnPackOp(RelayoutOperation):
    name = "linalg.unpack"

    source = operand_def(RANKED)
    dest = operand_def(RANKED)
    inner_tiles = var_operand_def(IndexType)

    def verify_(self) -> None:
        self._verify_tiling(self.dest, self.source, self.inner_tiles)
