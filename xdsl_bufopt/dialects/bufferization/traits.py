"""The traits of the bufferization ops that xDSL has."""

from xdsl.dialects import bufferization

from xdsl_bufopt.dialects.named_effects import name_effects
from xdsl_bufopt.interfaces.buffers import BufferView
from xdsl_bufopt.interfaces.effects import OperandEffects

name_effects(bufferization.AllocTensorOp, OperandEffects())
name_effects(bufferization.CloneOp, OperandEffects(reads=(0,), allocates=True))
name_effects(bufferization.MaterializeInDestinationOp, OperandEffects(writes=(1,)))
name_effects(bufferization.ToBufferOp, OperandEffects(), BufferView())
name_effects(bufferization.ToTensorOp, OperandEffects(reads=(0,)), BufferView())
