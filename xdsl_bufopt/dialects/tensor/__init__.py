"""The traits of the tensor ops. `elements.py` and `views.py` say how they bufferize."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.compat.tensor.ops import ParallelInsertSliceOp, RankOp
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Dimension
from xdsl_bufopt.interfaces.bufferization import BufferizesWith, EmptyTensor, StoresTensor
from xdsl_bufopt.interfaces.buffers import InspectsShape
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.elements import ExtractsElement, Regroups
from xdsl_bufopt.interfaces.slices import integers


class StoresSlice(StoresTensor):
    def destination(self, op: Operation, whole: SSAValue) -> Operation:
        segments = DenseArrayBase.from_list(i32, integers(op.properties["operandSegmentSizes"])[1:])
        return tensor.ExtractSliceOp.create(
            operands=[whole, *op.operands[2:]],
            result_types=[op.operands[0].type],
            properties={**op.properties, "operandSegmentSizes": segments},
        )


TRAITS: TraitTable = {
    tensor.DimOp: [Dimension(), InspectsShape()],
    RankOp: [InspectsShape()],
    (tensor.YieldOp, ParallelInsertSliceOp): [OperandEffects()],
    tensor.ExtractOp: [ExtractsElement()],
    (tensor.ExpandShapeOp, tensor.CollapseShapeOp): [Regroups()],
    tensor.EmptyOp: [EmptyTensor()],
    (tensor.InsertSliceOp, ParallelInsertSliceOp): [StoresSlice()],
    ParallelInsertSliceOp: [BufferizesWith("scf")],
}
