"""The traits of the bufferization ops, and how they bufferize."""

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects import bufferization, memref
from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import EffectInstance, HasCanonicalizationPatternsTrait, MemoryEffectKind

from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.compat.bufferization.ops import DeallocOp, DeallocTensorOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.effects import NamedEffects, with_named_effects
from xdsl_bufopt.dialects.common.extents import SameExtents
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
from xdsl_bufopt.interfaces.buffers import BufferCopy, InspectsShape, candidates_of, is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects, own_effects
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.interfaces.views import BufferView, viewed
from xdsl_bufopt.interfaces.work import is_asynchronous
from xdsl_bufopt.support.graphs import reached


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


def gives_up_its_buffer(op: Operation) -> bool:
    """Whether a `to_tensor` may be written. Without `restrict`, another may be the same memory."""
    return {"restrict", "writable"} <= op.properties.keys()


def may_be_written(buffer: SSAValue) -> bool:
    """False if the buffer and its views plainly go only to ops that read them."""
    pending = [buffer]
    while pending:
        for use in (value := pending.pop()).uses:
            op = use.operation
            if (effects := own_effects(op)) is None or is_asynchronous(op):
                return True
            kinds = {effect.kind for effect in effects if effect.value in (value, None)}
            if isinstance(op, bufferization.ToTensorOp):
                if "writable" in op.properties:
                    return True
            elif has(op, BufferView):
                pending += (result for result in op.results if is_buffer(result.type))
            elif kinds != {MemoryEffectKind.READ} and not has(op, InspectsShape):
                return True
            elif any(map(is_buffer, op.result_types)) and not has(op, BufferCopy):
                return True
    return False


def _has_open_strides(buffer: SSAValue) -> bool:
    if not isinstance(type := buffer.type, MemRefType):
        return is_buffer(type)
    layout = layouts.layout_of(type)
    return layout is not None and None in layout.strides and not has_identity_layout(type)


def _stride_sources(buffer: SSAValue) -> Sequence[SSAValue]:
    """The buffers from which this one has the strides that its type leaves open."""
    if not _has_open_strides(buffer) or isinstance(buffer.owner, memref.ReinterpretCastOp):
        return ()
    return [source] if (source := viewed(buffer)) else candidates_of(buffer)


def _repeats_elements(buffer: SSAValue) -> bool:
    """Whether the strides that its type or its op states may give two elements one address."""
    if not isinstance(type := buffer.type, MemRefType) or has_identity_layout(type):
        return False
    stated = layout.strides if (layout := layouts.layout_of(type)) else ()
    if isinstance(op := buffer.owner, memref.ReinterpretCastOp | memref.SubviewOp):
        part = Slice.of(op, buffer)
        given = [integer_of(part.strides[dim]) for dim in part.kept_dims()]
        # The strides of a subview count in those of its source, so only a zero says anything.
        is_absolute = isinstance(op, memref.ReinterpretCastOp)
        pairs = zip(given, stated)
        stated = [own if own == 0 or is_absolute and n is None else n for own, n in pairs]
    return layouts.may_overlap(stated, type.get_shape(), dynamic=2)


class ToTensor(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        is_ours = gives_up_its_buffer(result.op) and not any(
            map(_repeats_elements, reached(result.op.operands, _stride_sources))
        )
        return ResultStorage.EXTERNAL if is_ours else ResultStorage.READ_ONLY

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return operands


class ToBuffer(Bufferizable):
    def retention(self, op: Operation, index: int) -> Retention | None:
        is_written = "read_only" not in op.properties and may_be_written(op.results[0])
        return Retention.WRITTEN if is_written else Retention.READ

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
        if isinstance(source.type, MemRefType) and isinstance(destination.type, MemRefType):
            source = builder.convert(source, layouts.reshaped_like(source.type, destination.type))
        builder.copy(source, destination)
        return [destination] * len(op.results)


class RoundTrips(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        from xdsl_bufopt.passes.round_trips import FoldBufferRoundTrip, FoldTensorRoundTrip

        return FoldBufferRoundTrip(), FoldTensorRoundTrip()


_XDSL_OPS: dict[type[Operation], Row] = {
    bufferization.AllocTensorOp: [OperandEffects(), AllocTensor()],
    bufferization.CloneOp: [
        SameExtents(),
        OperandEffects(reads=(0,), allocates=True),
        BufferCopy(destination=None),
        FreedBy(memref.DeallocOp),
    ],
    bufferization.MaterializeInDestinationOp: [
        OperandEffects(writes=(1,)),
        Materialize(),
        StoresWhole(),
    ],
    bufferization.ToBufferOp: [OperandEffects(), BufferView(), ToBuffer(), RoundTrips()],
    bufferization.ToTensorOp: [OperandEffects(reads=(0,)), BufferView(), ToTensor(), RoundTrips()],
}

TRAITS: TraitTable = {
    **with_named_effects(_XDSL_OPS),
    DeallocOp: [_DeallocEffects(), NamedEffects(), DeallocLists()],
    DeallocTensorOp: [_DeallocTensorEffects(), NamedEffects(), DeallocTensor()],
}
