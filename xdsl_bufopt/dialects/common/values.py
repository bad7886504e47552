"""What models need even if they build no op."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType, UnrankedTensorType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.interfaces.buffers import YieldsExtent

Values = Sequence[SSAValue]


def unranked_refusal(op: Operation) -> str | None:
    if any(isinstance(type, UnrankedTensorType) for type in (*op.operand_types, *op.result_types)):
        return "its tensor has no rank. Give it one with tensor.cast"
    return None


def signless(type: Attribute) -> Attribute:
    return IntegerType(type.bitwidth) if isinstance(type, IntegerType) else type


class Dimension(YieldsExtent):
    def dimension(self, op: Operation) -> tuple[SSAValue, SSAValue]:
        return op.operands[0], op.operands[1]
