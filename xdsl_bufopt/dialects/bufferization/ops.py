"""The bufferization ops that xDSL lacks."""

from collections.abc import Iterable, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import TensorType, UnrankedTensorType, i1
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    base,
    irdl_op_definition,
    operand_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import EffectInstance, MemoryEffectKind
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.dialects.buffer_checks import ANY_MEMREF
from xdsl_bufopt.dialects.named_effects import NamedEffects
from xdsl_bufopt.interfaces.effects import BufferEffects

ANY_TENSOR = base(TensorType) | base(UnrankedTensorType)


class _DeallocEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        dealloc = cast(DeallocOp, op)
        for buffer in dealloc.memrefs:
            yield EffectInstance(MemoryEffectKind.FREE, buffer)
        for buffer in dealloc.retained:
            yield EffectInstance(MemoryEffectKind.READ, buffer)


class _DeallocTensorEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        yield EffectInstance(MemoryEffectKind.FREE, op.operands[0])


def _parse_typed_values(parser: Parser) -> Sequence[SSAValue]:
    """Parses `%a, %b : type, type)`."""
    start = parser.pos
    values = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    parser.parse_punctuation(")")
    return parser.resolve_operands(values, types, start)


def _print_typed_values(printer: Printer, values: Sequence[SSAValue]) -> None:
    with printer.in_parens():
        printer.print_list(values, printer.print_ssa_value)
        printer.print_string(" : ")
        printer.print_list((value.type for value in values), printer.print_attribute)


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

    traits = traits_def(_DeallocEffects(), NamedEffects())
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
            memrefs = _parse_typed_values(parser)
            parser.parse_keyword("if")
            conditions = [parser.resolve_operand(each, i1) for each in parser.parse_op_args_list()]
        if parser.parse_optional_keyword("retain"):
            parser.parse_punctuation("(")
            retained = _parse_typed_values(parser)
        op = cls(memrefs, conditions, retained)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        if self.memrefs:
            printer.print_string(" ")
            _print_typed_values(printer, self.memrefs)
            printer.print_string(" if ")
            printer.print_operands(self.conditions)
        if self.retained:
            printer.print_string(" retain ")
            _print_typed_values(printer, self.retained)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class DeallocTensorOp(IRDLOperation):
    """Frees the storage of a tensor."""

    name = "bufferization.dealloc_tensor"

    tensor = operand_def(ANY_TENSOR)

    traits = traits_def(_DeallocTensorEffects(), NamedEffects())
    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue) -> None:
        super().__init__(operands=(tensor,))
