"""The traits of the memref ops."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import RegionBranchTerminatorOpTrait

from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.compat.memref import ops as added
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common import extents
from xdsl_bufopt.dialects.common.dma import DMA_START, DMA_WAIT
from xdsl_bufopt.dialects.common.effects import NamedEffects, with_named_effects
from xdsl_bufopt.dialects.common.regions import RunsOnce
from xdsl_bufopt.dialects.common.table import Row, TraitTable
from xdsl_bufopt.dialects.common.values import Dimension
from xdsl_bufopt.interfaces.allocation import Allocation, Deallocation, FreedBy, Reallocation
from xdsl_bufopt.interfaces.buffers import (
    BufferCopy,
    InspectsShape,
    StoresScalar,
    TakesAnyLayout,
    YieldsAddress,
    YieldsGlobal,
    YieldsRank,
)
from xdsl_bufopt.interfaces.control_flow import RegionOperands, StackScope
from xdsl_bufopt.interfaces.effects import OperandEffects, frees_memory
from xdsl_bufopt.interfaces.elements import Regroups, groups_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.views import BufferView, PromisesDistinct
from xdsl_bufopt.interfaces.work import Synchronizes


class Cast(BufferView):
    def depends_on_location(self, op: Operation) -> bool:
        source, target = layouts.type_of(op.operands[0]), layouts.type_of(op.results[0])
        claims_layout = isinstance(target, MemRefType) and not has_identity_layout(target)
        return claims_layout and not layouts.can_cast(source, target)

    def type_on(self, op: Operation, source: MemRefType) -> MemRefType | None:
        if not isinstance(old := op.results[0].type, MemRefType):
            return None
        new = old if layouts.can_cast(source, old) else layouts.reshaped_like(source, old)
        return new if isinstance(new, MemRefType) and layouts.can_cast(source, new) else None


class Regroup(BufferView):
    def type_on(self, op: Operation, source: MemRefType) -> MemRefType | None:
        groups = groups_of(op)
        expands = isinstance(op, memref.ExpandShapeOp)
        infer = layouts.expanded_type if expands else layouts.collapsed_type
        return infer(source, groups, shape_of(op.results[0]))


class Subview(BufferView):
    def part(self, op: Operation) -> Slice:
        return Slice.of(op, op.results[0])

    def type_on(self, op: Operation, source: MemRefType) -> MemRefType | None:
        return layouts.slice_type(source, self.part(op))


class BytesView(BufferView):
    def byte_offset(self, op: Operation) -> SSAValue:
        return op.operands[1]


class LocatedView(BufferView):
    def depends_on_location(self, op: Operation) -> bool:
        return True


class Metadata(BufferView):
    def depends_on_location(self, op: Operation) -> bool:
        assert isinstance(op, memref.ExtractStridedMetaDataOp)
        results = (op.base_buffer, op.offset, *op.strides)
        return any(not frees_memory(use.operation) for value in results for use in value.uses)


_NONE, _READ_WRITE = OperandEffects(), OperandEffects(reads=(0,), writes=(0,))
_STANDARD = FreedBy(memref.DeallocOp)
_RESHAPED = Regroup(keeps_address=True, whole=WholeView.RESHAPED)

_XDSL_OPS: dict[type[Operation], Row] = {
    memref.AllocOp: [OperandEffects(allocates=True), Allocation(), _STANDARD],
    memref.AllocaOp: [OperandEffects(allocates=True), Allocation(on_stack=True)],
    memref.DeallocOp: [OperandEffects(frees=(0,)), Deallocation(is_standard=True)],
    memref.LoadOp: [OperandEffects(reads=(0,)), TakesAnyLayout()],
    memref.StoreOp: [OperandEffects(writes=(1,)), StoresScalar(), TakesAnyLayout()],
    memref.CopyOp: [OperandEffects(reads=(0,), writes=(1,)), BufferCopy(), TakesAnyLayout()],
    memref.AtomicRMWOp: [OperandEffects(reads=(1,), writes=(1,)), Synchronizes()],
    memref.DmaStartOp: DMA_START,
    memref.DmaWaitOp: DMA_WAIT,
    memref.DimOp: [_NONE, InspectsShape(), Dimension(), TakesAnyLayout()],
    memref.RankOp: [_NONE, InspectsShape(), YieldsRank()],
    memref.GlobalOp: [_NONE],
    memref.GetGlobalOp: [_NONE, YieldsGlobal("name")],
    memref.ExtractAlignedPointerAsIndexOp: [_NONE, YieldsAddress()],
    memref.AllocaScopeReturnOp: [_NONE, RegionBranchTerminatorOpTrait(), RegionOperands()],
    memref.AssumeAlignmentOp: [_NONE, LocatedView(keeps_address=True)],
    memref.CastOp: [_NONE, Cast(keeps_address=True, whole=WholeView.SAME)],
    memref.CollapseShapeOp: [_NONE, _RESHAPED, Regroups()],
    memref.ExpandShapeOp: [_NONE, _RESHAPED, Regroups()],
    memref.ExtractStridedMetaDataOp: [_NONE, Metadata(keeps_address=True)],
    memref.MemorySpaceCastOp: [_NONE, BufferView()],
    memref.ReinterpretCastOp: [_NONE, LocatedView(keeps_address=True)],
    memref.SubviewOp: [_NONE, Subview(keeps_address=True)],
    memref.ViewOp: [_NONE, BytesView()],
}

TRAITS: TraitTable = {
    **with_named_effects(_XDSL_OPS),
    (memref.AssumeAlignmentOp, memref.MemorySpaceCastOp, added.DistinctObjectsOp): [
        extents.SameExtents()
    ],
    (memref.ViewOp, added.ReallocOp): [extents.TrailingSizes()],
    (memref.ReinterpretCastOp,): [extents.StatedSizes()],
    (memref.ExpandShapeOp,): [extents.ExpandedSizes()],
    (memref.CollapseShapeOp,): [extents.CollapsedSizes()],
    (added.TransposeOp,): [extents.PermutedSizes()],
    memref.AllocaScopeOp: [_NONE, RunsOnce(), RegionOperands(), StackScope()],
    added.ReallocOp: [
        OperandEffects(reads=(0,), frees=(0,), allocates=True),
        NamedEffects(),
        Reallocation(),
        _STANDARD,
    ],
    added.ReshapeOp: [OperandEffects(reads=(1,)), NamedEffects(), BufferView(keeps_address=True)],
    added.TransposeOp: [_NONE, BufferView(keeps_address=True)],
    added.DistinctObjectsOp: [_NONE, BufferView(keeps_address=True), PromisesDistinct()],
    added.AtomicYieldOp: [_NONE],
    added.GenericAtomicRMWOp: [_READ_WRITE, NamedEffects(), Synchronizes()],
    # The write keeps the hint from being erased; the read says that the contents survive it.
    added.PrefetchOp: [_READ_WRITE, NamedEffects()],
}
