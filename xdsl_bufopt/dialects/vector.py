"""
The traits of the vector ops.

The added ops state their effects to our analyses alone. If xDSL's `cse` knew them to be pure, it
would merge an op inside `vector.mask` with an unmasked one.
"""

from typing import cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation, OpResult
from xdsl.ir.affine import AffineMap

from xdsl_bufopt.compat.vector import DIALECT, memory
from xdsl_bufopt.compat.vector.common import ValueOp
from xdsl_bufopt.compat.vector.masking import MaskOp, YieldOp
from xdsl_bufopt.dialects.common.effects import Observable
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.bufferization import Bufferizable, Wrapper
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.interfaces.views import BufferView


class TransferWrite(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        assert isinstance(op, vector.TransferWriteOp)
        written = cast(VectorType, op.vector.type)
        return not (
            op.mask is None
            and not isinstance(op.parent_op(), MaskOp)
            and not written.get_num_scalable_dims()
            and written.get_shape() == shape_of(op.source)
            and op.permutation_map.data == AffineMap.identity(len(op.indices))
            and all(integer_of(start) == 0 for start in op.indices)
        )

    def writes(self, op: Operation, index: int) -> bool:
        return True

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0]


class VectorScatter(TransferWrite):
    def reads(self, op: Operation, index: int) -> bool:
        return True


TRAITS: TraitTable = {
    tuple(op for op in DIALECT.operations if issubclass(op, ValueOp)): [OperandEffects()],
    (vector.BitcastOp, vector.CreateMaskOp, vector.ReductionOp, YieldOp): [OperandEffects()],
    (vector.LoadOp, vector.MaskedLoadOp, memory.ExpandLoadOp): [OperandEffects(reads=(0,))],
    (vector.TransferReadOp, memory.GatherOp): [OperandEffects(reads=(0,)), Bufferizable()],
    vector.StoreOp: [OperandEffects(writes=(1,))],
    (vector.MaskedStoreOp, memory.CompressStoreOp): [OperandEffects(writes=(0,))],
    vector.TransferWriteOp: [OperandEffects(writes=(1,)), TransferWrite()],
    memory.ScatterOp: [OperandEffects(writes=(0,)), VectorScatter()],
    memory.TypeCastOp: [OperandEffects(), BufferView()],
    MaskOp: [Wrapper()],
    vector.PrintOp: [Observable()],
}
