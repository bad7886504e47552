from xdsl.dialects import arith

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.interfaces.buffers import SelectsOperand
from xdsl_bufopt.interfaces.effects import OperandEffects

add_traits(arith.SelectOp, SelectsOperand((1, 2)))
add_traits(arith.ExtSIOp, OperandEffects())
add_traits(arith.RemUIOp, OperandEffects())

DIALECT = arith.Arith
