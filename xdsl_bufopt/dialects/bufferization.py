"""The traits of the bufferization ops, and how they bufferize."""

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects import bufferization, memref
from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import EffectInstance, MemoryEffectKind

from xdsl_bufopt.compat.bufferization.ops import DeallocOp, DeallocTensorOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.effects import NamedEffects, with_named_effects
from xdsl_bufopt.dialects.common.table import Row, TraitTable
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.interfaces.allocation import ConditionalFrees, FreedBy
from xdsl_bufopt.interfaces.bufferization import (
    BufferBuilder,
    Bufferizable,
    ResultStorage,
    Retention,
    StoresTensor,
)
from xdsl_bufopt.interfaces.buffers import BufferCopy, is_buffer
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.interfaces.views import BufferView, base_of, shown_part, viewed, without_casts


class _DeallocEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        dealloc = cast(DeallocOp, op)
        for buffer in dealloc.memrefs:
            yield EffectInstance(MemoryEffectKind.FREE, buffer)
        for buffer in dealloc.retained:
            yield EffectInstance(MemoryEffectKind.READ, buffer)


class _DeallocTensorEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        yield EffectInstance(MemoryEffectKind.FREE, op.operands[0])


class DeallocLists(ConditionalFrees):
    def operand_lists(self, op: Operation) -> Sequence[Values]:
        assert isinstance(op, DeallocOp)
        return op.memrefs, op.conditions, op.retained


class StoresWhole(StoresTensor):
    def destination(self, op: Operation, whole: SSAValue) -> Operation | None:
        if not is_buffer(whole.type):
            return None
        # Only one op may claim to be the sole tensor of a buffer.
        flags = {"restrict": op.properties.pop("restrict"), "writable": UnitAttr()}
        return bufferization.ToTensorOp.create(
            operands=[whole], result_types=[op.operands[0].type], properties=flags
        )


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


class DeallocTensor(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return False

    def retention(self, op: Operation, index: int) -> Retention | None:
        return Retention.WRITTEN

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        builder.insert(memref.DeallocOp.create(operands=operands))
        return []


class ToTensor(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        # Without `restrict`, another tensor may stand for the same memory.
        is_ours = {"restrict", "writable"} <= result.op.properties.keys()
        return ResultStorage.EXTERNAL if is_ours else ResultStorage.READ_ONLY

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return operands


class ToBuffer(Bufferizable):
    def retention(self, op: Operation, index: int) -> Retention | None:
        undoes = isinstance(op.operands[0].owner, bufferization.ToTensorOp)
        return Retention.READ if undoes or "read_only" in op.properties else Retention.WRITTEN

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return [builder.convert(operands[0], op.results[0].type)]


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
        if not op.results and _may_overlap(without_casts(source), without_casts(destination)):
            source = builder.clone(source)
        if isinstance(source.type, MemRefType) and isinstance(destination.type, MemRefType):
            source = builder.convert(source, layouts.reshaped_like(source.type, destination.type))
        builder.copy(source, destination)
        return [destination] * len(op.results)


def _may_overlap(first: SSAValue, second: SSAValue) -> bool:
    """Whether they are different views of one buffer, as a slice of its `to_tensor` can be."""
    part = shown_part(first)
    is_twin = isinstance(part, Slice) and (viewed(first), part) == (
        viewed(second),
        shown_part(second),
    )
    return first is not second and not is_twin and base_of(first) is base_of(second)


_XDSL_OPS: dict[type[Operation], Row] = {
    bufferization.AllocTensorOp: [OperandEffects(), AllocTensor()],
    bufferization.CloneOp: [
        OperandEffects(reads=(0,), allocates=True),
        BufferCopy(destination=None),
        FreedBy(memref.DeallocOp),
    ],
    bufferization.MaterializeInDestinationOp: [
        OperandEffects(writes=(1,)),
        Materialize(),
        StoresWhole(),
    ],
    bufferization.ToBufferOp: [OperandEffects(), BufferView(), ToBuffer()],
    bufferization.ToTensorOp: [OperandEffects(reads=(0,)), BufferView(), ToTensor()],
}

TRAITS: TraitTable = {
    **with_named_effects(_XDSL_OPS),
    DeallocOp: [_DeallocEffects(), NamedEffects(), DeallocLists()],
    DeallocTensorOp: [_DeallocTensorEffects(), NamedEffects(), DeallocTensor()],
}
