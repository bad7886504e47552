from xdsl.dialects import tensor

from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.dialects.formats import read_leading_attributes, use_format
from xdsl_bufopt.dialects.tensor import verifiers
from xdsl_bufopt.dialects.tensor.ops import (
    BitcastOp,
    GatherOp,
    GenerateOp,
    ParallelInsertSliceOp,
    RankOp,
    ScatterOp,
)
from xdsl_bufopt.interfaces.buffers import InspectsShape, YieldsExtent
from xdsl_bufopt.interfaces.effects import OperandEffects

__all__ = [
    "DIALECT",
    "BitcastOp",
    "GatherOp",
    "GenerateOp",
    "ParallelInsertSliceOp",
    "RankOp",
    "ScatterOp",
    "verifiers",
]

add_traits(tensor.DimOp, YieldsExtent(), InspectsShape())
add_traits(tensor.YieldOp, OperandEffects())

# xDSL drops the attributes of the first, and puts those of the others where MLIR refuses them.
use_format(tensor.EmptyOp, "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)")
use_format(
    tensor.ReshapeOp, "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
)
use_format(tensor.YieldOp, "$arguments attr-dict (`:` type($arguments)^)?")
read_leading_attributes(tensor.ReshapeOp)
read_leading_attributes(tensor.YieldOp)

DIALECT = extended(
    tensor.Tensor, (BitcastOp, GatherOp, GenerateOp, ParallelInsertSliceOp, RankOp, ScatterOp)
)
