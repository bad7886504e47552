"""The ops of scf, linalg, vector and ub that need more than their traits say."""

from typing import cast

from xdsl.dialects import ub, vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, VectorType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.traits import ConstantLike
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.dialects import linalg
from xdsl_bufopt.dialects.bufferizable.building import Values, model_for, unranked_refusal
from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.dialects.operand_lists import resize_segments
from xdsl_bufopt.dialects.scf.forall import ForallOp, InParallelOp
from xdsl_bufopt.dialects.vector.masking import MaskOp
from xdsl_bufopt.dialects.vector.memory import GatherOp, ScatterOp
from xdsl_bufopt.interfaces.bufferization import (
    BufferBuilder,
    Bufferizable,
    ResultStorage,
    StructuredModel,
    Wrapper,
    rebuilt,
)
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.interfaces.structured import Structured


@model_for(ForallOp)
class Forall(Bufferizable):
    def writes(self, op: Operation, index: int) -> bool:
        return True

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[index - len(op.operands)]

    def region_argument(self, op: Operation, index: int) -> BlockArgument | None:
        return op.regions[0].block.args[index - len(op.operands)]

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        first_output = len(operands) - len(op.results)
        loop = builder.insert(rebuilt(op, operands[:first_output], []))
        resize_segments(loop, {first_output: -len(op.results)})
        return operands[first_output:]


class Fill(StructuredModel):
    def fill_value(self, result: OpResult) -> SSAValue | Attribute | None:
        value = result.op.operands[0]
        return value if value.type == get_element_type_or_self(result.type) else None


class Copy(StructuredModel):
    def copied_from(self, op: Operation, written: int) -> int | None:
        return 0 if op.operands[0].type == op.operands[1].type else None

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        if operands[0] is operands[1]:
            return [operands[1]]
        return super().rewrite(op, operands, builder)


@model_for(vector.TransferWriteOp)
class TransferWrite(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        assert isinstance(op, vector.TransferWriteOp)
        written = cast(VectorType, op.vector.type)
        starts = [ConstantLike.get_constant_value(start) for start in op.indices]
        return not (
            op.mask is None
            and not isinstance(op.parent_op(), MaskOp)
            and not written.get_num_scalable_dims()
            and written.get_shape() == shape_of(op.source)
            and op.permutation_map.data == AffineMap.identity(len(starts))
            and all(isinstance(start, IntegerAttr) and start.value.data == 0 for start in starts)
        )

    def writes(self, op: Operation, index: int) -> bool:
        return True

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0]


@model_for(ScatterOp)
class VectorScatter(TransferWrite):
    def reads(self, op: Operation, index: int) -> bool:
        return True


@model_for(ub.PoisonOp)
class Poison(Bufferizable):
    def refusal(self, op: Operation) -> str | None:
        return unranked_refusal(op)

    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.UNDEFINED

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        unknown = shape_of(op.results[0]).count(DYNAMIC_INDEX)
        return [builder.allocate(op.results[0].type, [0] * unknown)]


for _op, _model in ((linalg.FillOp, Fill), (linalg.CopyOp, Copy)):
    add_traits(_op, _model(cast(Structured, _op.get_trait(Structured))))
for _op in (vector.TransferReadOp, GatherOp):
    add_traits(_op, Bufferizable())
add_traits(MaskOp, Wrapper())
add_traits(InParallelOp, Wrapper())
