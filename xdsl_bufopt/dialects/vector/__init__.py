from xdsl.dialects import vector

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.dialects.observable import Observable
from xdsl_bufopt.interfaces.effects import OperandEffects

for _op in (vector.BitcastOp, vector.CreateMaskOp, vector.ReductionOp):
    add_traits(_op, OperandEffects())
for _op in (vector.LoadOp, vector.MaskedLoadOp, vector.TransferReadOp):
    add_traits(_op, OperandEffects(reads=(0,)))
for _op in (vector.StoreOp, vector.TransferWriteOp):
    add_traits(_op, OperandEffects(writes=(1,)))
add_traits(vector.MaskedStoreOp, OperandEffects(writes=(0,)))
add_traits(vector.PrintOp, Observable())

DIALECT = vector.Vector
