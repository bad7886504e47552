from xdsl.dialects import arith

from xdsl_bufopt.dialects.arith import comparisons
from xdsl_bufopt.dialects.arith.arithmetic import RemfOp
from xdsl_bufopt.dialects.arith.casts import IndexCastUIOp, ScalingExtFOp, ScalingTruncFOp
from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.interfaces.buffers import Elementwise, SelectsOperand
from xdsl_bufopt.interfaces.effects import OperandEffects

__all__ = ["DIALECT", "IndexCastUIOp", "RemfOp", "ScalingExtFOp", "ScalingTruncFOp", "comparisons"]

add_traits(arith.SelectOp, SelectsOperand((1, 2)))
add_traits(arith.ExtSIOp, OperandEffects())
add_traits(arith.RemUIOp, OperandEffects())

DIALECT = extended(arith.Arith, (IndexCastUIOp, RemfOp, ScalingExtFOp, ScalingTruncFOp))

for _op in DIALECT.operations:
    if _op is not arith.ConstantOp:
        add_traits(_op, Elementwise())
