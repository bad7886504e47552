"""The traits of the memref ops that xDSL has."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import memref
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import (
    EffectInstance,
    InvocationBounds,
    MemoryEffectKind,
    RegionBranchOpTrait,
    RegionBranchPoint,
    RegionBranchTerminatorOpTrait,
    RegionSuccessor,
)

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.dialects.named_effects import name_effects
from xdsl_bufopt.interfaces.buffers import (
    Allocation,
    BufferView,
    Deallocation,
    InspectsShape,
    KeepsBuffers,
    YieldsExtent,
    is_buffer,
)
from xdsl_bufopt.interfaces.control_flow import RegionOperands, StackScope
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects


class _DmaStartEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        source, destination, tag = (value for value in op.operands if is_buffer(value.type))
        yield EffectInstance(MemoryEffectKind.READ, source)
        yield EffectInstance(MemoryEffectKind.WRITE, destination)
        yield EffectInstance(MemoryEffectKind.READ, tag)
        yield EffectInstance(MemoryEffectKind.WRITE, tag)


class _AllocaScopeBranches(RegionBranchOpTrait):
    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        return (RegionSuccessor(op.regions[0] if point.is_parent() else op),)

    @classmethod
    def successor_inputs(cls, op: Operation, successor: RegionSuccessor) -> Sequence[SSAValue]:
        return op.results if successor.is_operation() else ()

    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Sequence[Attribute | None]
    ) -> Sequence[InvocationBounds]:
        return (InvocationBounds(1, 1),)


name_effects(memref.AllocOp, OperandEffects(allocates=True), Allocation())
name_effects(memref.AllocaOp, OperandEffects(allocates=True), Allocation(on_stack=True))
name_effects(memref.DeallocOp, OperandEffects(frees=(0,)), Deallocation())
name_effects(memref.LoadOp, OperandEffects(reads=(0,)))
name_effects(memref.StoreOp, OperandEffects(writes=(1,)))
name_effects(memref.CopyOp, OperandEffects(reads=(0,), writes=(1,)))
name_effects(memref.AtomicRMWOp, OperandEffects(reads=(1,), writes=(1,)))
name_effects(memref.DmaStartOp, _DmaStartEffects(), KeepsBuffers())
name_effects(memref.DmaWaitOp, OperandEffects(reads=(0,), writes=(0,)))
name_effects(memref.DimOp, OperandEffects(), InspectsShape(), YieldsExtent())
name_effects(memref.RankOp, OperandEffects(), InspectsShape())
name_effects(memref.GlobalOp, OperandEffects())
name_effects(memref.GetGlobalOp, OperandEffects())
name_effects(memref.ExtractAlignedPointerAsIndexOp, OperandEffects())

for _view in (
    memref.AssumeAlignmentOp,
    memref.CastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ExtractStridedMetaDataOp,
    memref.MemorySpaceCastOp,
    memref.ReinterpretCastOp,
    memref.SubviewOp,
    memref.ViewOp,
):
    name_effects(_view, OperandEffects(), BufferView())

add_traits(
    memref.AllocaScopeOp, OperandEffects(), _AllocaScopeBranches(), RegionOperands(), StackScope()
)
name_effects(
    memref.AllocaScopeReturnOp, OperandEffects(), RegionBranchTerminatorOpTrait(), RegionOperands()
)
