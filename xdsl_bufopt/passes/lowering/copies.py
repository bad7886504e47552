"""Lowers `memref.copy` and `memref.realloc` to loops."""

from dataclasses import dataclass

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.compat.memref.ops import ReallocOp
from xdsl_bufopt.interfaces.slices import Index, shape_of
from xdsl_bufopt.interfaces.views import without_casts
from xdsl_bufopt.passes.lowering.emitter import Emitter
from xdsl_bufopt.rewriting.base import BufferPass


def lower_copies(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if isinstance(op, memref.CopyOp):
            _lower_copy(emit, op)
        elif isinstance(op, ReallocOp):
            _lower_realloc(emit, op)
    emit.remove_needless()


def _copy(emit: Emitter, source: SSAValue, target: SSAValue, sizes: list[Index]) -> None:
    emit.each_index(sizes, lambda at: emit.store(emit.load(source, at), target, at))


def _lower_copy(emit: Emitter, op: memref.CopyOp) -> None:
    source, target = (
        buffer if isinstance(buffer.type, MemRefType) else without_casts(buffer)
        for buffer in op.operands
    )
    if not isinstance(source.type, MemRefType) or not isinstance(target.type, MemRefType):
        return
    if len(shape := shape_of(target)) == len(shape_of(source)):
        emit.before(op)
        sizes = [n if n >= 0 else emit.size(source, dim) for dim, n in enumerate(shape)]
        _copy(emit, source, target, sizes)
        emit.replace(op)


def _lower_realloc(emit: Emitter, op: ReallocOp) -> None:
    emit.before(op)
    old, *sizes = op.operands
    alloc = memref.AllocOp(sizes, [], op.results[0].type)
    if (alignment := op.get_attr_or_prop("alignment")) is not None:
        alloc.properties["alignment"] = alignment
    new = emit.value(alloc)
    _copy(emit, old, new, [emit.binary(arith.MinSIOp, emit.size(old, 0), emit.size(new, 0))])
    # Deallocation lets a buffer grow out of the stack, which has nothing to free.
    if not isinstance(without_casts(old).owner, memref.AllocaOp):
        emit.insert(memref.DeallocOp.get(old))
    emit.replace(op, [new])


@dataclass(frozen=True)
class ConvertMemrefCopyToLoopsPass(BufferPass):
    """Lowers `memref.copy` and `memref.realloc` to `scf.for`. A copy of unknown rank stays."""

    name = "convert-memref-copy-to-loops"

    def run(self, module: ModuleOp) -> None:
        lower_copies(module)
