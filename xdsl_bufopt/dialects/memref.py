"""The traits of the memref ops."""

from xdsl.dialects import memref
from xdsl.ir import Operation
from xdsl.traits import RegionBranchTerminatorOpTrait

from xdsl_bufopt.compat.memref import ops as added
from xdsl_bufopt.dialects.common.effects import DmaEffects, NamedEffects, with_named_effects
from xdsl_bufopt.dialects.common.regions import RunsOnce
from xdsl_bufopt.dialects.common.table import Row, TraitTable
from xdsl_bufopt.interfaces.buffers import (
    Allocation,
    BufferView,
    Deallocation,
    InspectsShape,
    KeepsBuffers,
    YieldsExtent,
)
from xdsl_bufopt.interfaces.control_flow import RegionOperands, StackScope
from xdsl_bufopt.interfaces.effects import OperandEffects

_VIEWS = (
    memref.AssumeAlignmentOp,
    memref.CastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ExtractStridedMetaDataOp,
    memref.MemorySpaceCastOp,
    memref.ReinterpretCastOp,
    memref.SubviewOp,
    memref.ViewOp,
)
_XDSL_OPS: dict[type[Operation], Row] = {
    memref.AllocOp: [OperandEffects(allocates=True), Allocation()],
    memref.AllocaOp: [OperandEffects(allocates=True), Allocation(on_stack=True)],
    memref.DeallocOp: [OperandEffects(frees=(0,)), Deallocation()],
    memref.LoadOp: [OperandEffects(reads=(0,))],
    memref.StoreOp: [OperandEffects(writes=(1,))],
    memref.CopyOp: [OperandEffects(reads=(0,), writes=(1,))],
    memref.AtomicRMWOp: [OperandEffects(reads=(1,), writes=(1,))],
    memref.DmaStartOp: [DmaEffects(), KeepsBuffers()],
    memref.DmaWaitOp: [OperandEffects(reads=(0,), writes=(0,))],
    memref.DimOp: [OperandEffects(), InspectsShape(), YieldsExtent()],
    memref.RankOp: [OperandEffects(), InspectsShape()],
    memref.GlobalOp: [OperandEffects()],
    memref.GetGlobalOp: [OperandEffects()],
    memref.ExtractAlignedPointerAsIndexOp: [OperandEffects()],
    memref.AllocaScopeReturnOp: [
        OperandEffects(),
        RegionBranchTerminatorOpTrait(),
        RegionOperands(),
    ],
    **dict.fromkeys(_VIEWS, (OperandEffects(), BufferView())),
}

TRAITS: TraitTable = {
    **with_named_effects(_XDSL_OPS),
    memref.AllocaScopeOp: [OperandEffects(), RunsOnce(), RegionOperands(), StackScope()],
    added.ReallocOp: [OperandEffects(reads=(0,), frees=(0,), allocates=True), NamedEffects()],
    added.ReshapeOp: [OperandEffects(reads=(1,)), NamedEffects(), BufferView()],
    added.TransposeOp: [OperandEffects(), BufferView()],
    (added.DistinctObjectsOp, added.AtomicYieldOp): [OperandEffects()],
    added.GenericAtomicRMWOp: [OperandEffects(reads=(0,), writes=(0,)), NamedEffects()],
    # The write keeps the hint from being erased; the read says that the contents survive it.
    added.PrefetchOp: [OperandEffects(reads=(0,), writes=(0,)), NamedEffects()],
}
