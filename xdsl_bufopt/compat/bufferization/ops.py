"""The bufferization ops that xDSL lacks."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.buffer_checks import ANY_MEMREF, ANY_TENSOR
from xdsl_bufopt.compat.syntax import parse_typed_values, print_typed_values


@irdl_op_definition
class DeallocOp(IRDLOperation):
    """
    Frees, once each, the buffers whose condition holds and that no retained value aliases.
    Each result says whether its retained value took over such a buffer.
    """

    name = "bufferization.dealloc"

    memrefs = var_operand_def(ANY_MEMREF)
    conditions = var_operand_def(i1)
    retained = var_operand_def(ANY_MEMREF)
    updated_conditions = var_result_def(i1)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        memrefs: Sequence[SSAValue],
        conditions: Sequence[SSAValue],
        retained: Sequence[SSAValue] = (),
    ) -> None:
        super().__init__(
            operands=(memrefs, conditions, retained), result_types=([i1] * len(retained),)
        )

    def verify_(self) -> None:
        if len(self.memrefs) != len(self.conditions):
            raise VerifyException("expected one condition for each memref")
        if len(self.retained) != len(self.updated_conditions):
            raise VerifyException("expected one result for each retained value")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memrefs = conditions = retained = ()
        if parser.parse_optional_punctuation("("):
            memrefs = parse_typed_values(parser)
            parser.parse_punctuation(")")
            parser.parse_keyword("if")
            conditions = [parser.resolve_operand(each, i1) for each in parser.parse_op_args_list()]
        if parser.parse_optional_keyword("retain"):
            with parser.in_parens():
                retained = parse_typed_values(parser)
        op = cls(memrefs, conditions, retained)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        if self.memrefs:
            print_typed_values(printer, "", self.memrefs)
            printer.print_string(" if ")
            printer.print_operands(self.conditions)
        print_typed_values(printer, "retain ", self.retained)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class DeallocTensorOp(IRDLOperation):
    """Frees the storage of a tensor."""

    name = "bufferization.dealloc_tensor"

    tensor = operand_def(ANY_TENSOR)

    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue) -> None:
        super().__init__(operands=(tensor,))
