"""The bufferization dialect's ops."""

from xdsl.dialects import bufferization, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult

from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.bufferizable.building import Values, model_for
from xdsl_bufopt.dialects.bufferization.ops import DeallocTensorOp
from xdsl_bufopt.interfaces.bufferization import (
    BufferBuilder,
    Bufferizable,
    ResultStorage,
    Retention,
    WholeView,
)
from xdsl_bufopt.interfaces.slices import Slice


@model_for(bufferization.AllocTensorOp)
class AllocTensor(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        assert isinstance(result.op, bufferization.AllocTensorOp)
        return ResultStorage.UNDEFINED if result.op.copy is None else ResultStorage.NEW

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        assert isinstance(op, bufferization.AllocTensorOp)
        space = op.properties.get("memory_space")
        if op.copy is not None:
            return [builder.clone(operands[len(op.dynamic_sizes)], space)]
        return [builder.allocate(op.tensor.type, op.dynamic_sizes, space)]


@model_for(DeallocTensorOp)
class DeallocTensor(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return False

    def retention(self, op: Operation, index: int) -> Retention | None:
        return Retention.WRITTEN

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        builder.insert(memref.DeallocOp.create(operands=operands))
        return []


@model_for(bufferization.ToTensorOp)
class ToTensor(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        # Without `restrict`, another tensor may stand for the same memory.
        is_ours = {"restrict", "writable"} <= result.op.properties.keys()
        return ResultStorage.EXTERNAL if is_ours else ResultStorage.READ_ONLY

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return operands


@model_for(bufferization.ToBufferOp)
class ToBuffer(Bufferizable):
    def retention(self, op: Operation, index: int) -> Retention | None:
        undoes = isinstance(op.operands[0].owner, bufferization.ToTensorOp)
        return Retention.READ if undoes or "read_only" in op.properties else Retention.WRITTEN

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return [builder.convert(operands[0], op.results[0].type)]


@model_for(bufferization.MaterializeInDestinationOp)
class Materialize(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return index == 0

    def writes(self, op: Operation, index: int) -> bool:
        return index == 1

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0] if index == 1 else None

    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        return WholeView.SAME

    def copied_from(self, op: Operation, written: int) -> int | None:
        return 0

    def must_be_in_place(self, op: Operation, index: int) -> bool:
        return True

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        source, destination = operands
        if isinstance(source.type, MemRefType) and isinstance(destination.type, MemRefType):
            source = builder.convert(source, layouts.reshaped_like(source.type, destination.type))
        builder.copy(source, destination)
        return [destination] * len(op.results)
