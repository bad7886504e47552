"""The traits of the tensor ops. `elements.py` and `views.py` say how they bufferize."""

from xdsl.dialects import tensor

from xdsl_bufopt.compat.tensor.ops import ParallelInsertSliceOp, RankOp
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.buffers import InspectsShape, YieldsExtent
from xdsl_bufopt.interfaces.effects import OperandEffects

TRAITS: TraitTable = {
    tensor.DimOp: [YieldsExtent(), InspectsShape()],
    RankOp: [InspectsShape()],
    (tensor.YieldOp, ParallelInsertSliceOp): [OperandEffects()],
}
