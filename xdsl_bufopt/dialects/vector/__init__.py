"""
All of MLIR's vector dialect.

The added ops state their effects to our analyses alone. If xDSL's `cse` knew them to be pure, it
would merge an op inside `vector.mask` with an unmasked one.
"""

from xdsl.dialects import vector

from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.dialects.observable import Observable
from xdsl_bufopt.dialects.vector import (
    masking,
    memory,
    printing,
    reductions,
    shapes,
    transfers,
)
from xdsl_bufopt.interfaces.effects import OperandEffects

for _op in (vector.BitcastOp, vector.CreateMaskOp, vector.ReductionOp):
    add_traits(_op, OperandEffects())
for _op in (vector.LoadOp, vector.MaskedLoadOp, vector.TransferReadOp):
    add_traits(_op, OperandEffects(reads=(0,)))
for _op in (vector.StoreOp, vector.TransferWriteOp):
    add_traits(_op, OperandEffects(writes=(1,)))
add_traits(vector.MaskedStoreOp, OperandEffects(writes=(0,)))
add_traits(vector.PrintOp, Observable())
transfers.complete_transfers()

DIALECT = extended(
    vector.Vector,
    [*masking.OPS, *memory.OPS, *reductions.OPS, *shapes.OPS],
    [printing.PunctuationAttr, reductions.IteratorTypeAttr],
)
