"""The ops that make masks and apply them."""

from typing import Self

from xdsl.dialects.builtin import I1, I64, DenseArrayBase, VectorType
from xdsl.dialects.vector import CreateMaskOp
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.editing import verifier_of
from xdsl_bufopt.compat.syntax import parse_bare_result_types, print_tail
from xdsl_bufopt.compat.vector.common import ValueOp, dims, require


def _size_count(mask: Attribute) -> int:
    """A mask of rank 0 takes one size, which says whether its element is set."""
    return max(len(dims(mask)), 1)


def rank_zero_masks() -> None:
    @verifier_of(CreateMaskOp)
    def _(op: CreateMaskOp) -> None:
        if len(op.mask_dim_sizes) != _size_count(op.mask_vector.type):
            raise VerifyException("Expected an operand value for each dimension of resultant mask.")


@irdl_op_definition
class ConstantMaskOp(ValueOp):
    name = "vector.constant_mask"
    mask_dim_sizes = prop_def(DenseArrayBase[I64])
    result = result_def(VectorType[I1])
    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"

    def verify_(self) -> None:
        complete = len(self.mask_dim_sizes) == _size_count(self.result.type)
        require(self, complete, "a size for each dimension")


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "vector.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict ($values^ `:` type($values))?"


@irdl_op_definition
class MaskOp(ValueOp):
    """Runs the op in its region on the lanes that the mask enables."""

    name = "vector.mask"
    mask = operand_def(VectorType[I1])
    passthru = opt_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        mask = parser.parse_unresolved_operand()
        passthru = parser.parse_optional_punctuation(",") and parser.parse_unresolved_operand()
        body = parser.parse_region()
        if not body.blocks:
            body.add_block(Block())
        block = body.blocks[0]
        if not isinstance(last := block.last_op, YieldOp):
            block.add_op(YieldOp.create(operands=last.results if last else ()))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands: list[SSAValue] = [parser.resolve_operand(mask, parser.parse_type())]
        types = parse_bare_result_types(parser)
        if passthru:
            if not types:
                parser.raise_error("expected a result for the pass-through value")
            operands.append(parser.resolve_operand(passthru, types[0]))
        return cls.create(
            operands=operands, result_types=types, attributes=attributes, regions=[body]
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_string(" ")
        printer.print_region(self.body)
        print_tail(printer, self.attributes, self.mask.type)
        if not self.results:
            return
        printer.print_string(" -> ")
        if len(self.results) == 1:
            return printer.print_attribute(self.results[0].type)
        with printer.in_parens():
            printer.print_list(self.result_types, printer.print_attribute)

    def verify_(self) -> None:
        block = self.body.block
        require(self, len(block.ops) <= 2 and not block.args, "at most one op and no arguments")
        end = block.last_op
        yields = isinstance(end, YieldOp) and end.operand_types == self.result_types
        require(self, yields, "a vector.yield of its result types")
        if self.passthru is not None:
            matches = self.result_types == (self.passthru.type,)
            require(self, matches, "one result, of the pass-through value's type")


OPS = (ConstantMaskOp, MaskOp, YieldOp)
