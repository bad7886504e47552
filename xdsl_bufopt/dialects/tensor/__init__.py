from xdsl.dialects import tensor

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.interfaces.buffers import InspectsShape, YieldsExtent
from xdsl_bufopt.interfaces.effects import OperandEffects

add_traits(tensor.DimOp, YieldsExtent(), InspectsShape())
add_traits(tensor.YieldOp, OperandEffects())

DIALECT = tensor.Tensor
