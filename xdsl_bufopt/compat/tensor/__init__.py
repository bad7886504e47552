"""The tensor ops, shapes and syntax that xDSL lacks."""

from xdsl.dialects import tensor

from xdsl_bufopt.compat.editing import read_leading_attributes, use_format
from xdsl_bufopt.compat.extension import extended
from xdsl_bufopt.compat.tensor.ops import (
    BitcastOp,
    GatherOp,
    GenerateOp,
    ParallelInsertSliceOp,
    RankOp,
    ScatterOp,
)

DIALECT = extended(
    tensor.Tensor, (BitcastOp, GatherOp, GenerateOp, ParallelInsertSliceOp, RankOp, ScatterOp)
)


def tensor_attributes() -> None:
    """xDSL drops those of `tensor.empty`, and puts the others where MLIR refuses them."""
    use_format(tensor.EmptyOp, "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)")
    use_format(
        tensor.ReshapeOp, "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
    )
    use_format(tensor.YieldOp, "$arguments attr-dict (`:` type($arguments)^)?")
    read_leading_attributes(tensor.ReshapeOp)
    read_leading_attributes(tensor.YieldOp)
