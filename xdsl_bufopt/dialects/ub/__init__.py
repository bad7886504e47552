from xdsl.dialects import ub

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.interfaces.effects import OperandEffects

add_traits(ub.UnreachableOp, OperandEffects())

DIALECT = ub.UB
