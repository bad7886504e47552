"""Turns each `memref.realloc` into an allocation, a copy and a free."""

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.compat.memref.ops import ReallocOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.slices import Index, Slice, shape_of
from xdsl_bufopt.passes.deallocate.marks import pass_on_manual_mark
from xdsl_bufopt.rewriting.buffer_ops import BufferOps


def expand_reallocations(
    body: Body, ops: BufferOps, replaced: dict[SSAValue, SSAValue]
) -> list[Operation]:
    """Returns the frees. Notes in `replaced` the result that each new buffer stands for."""
    frees: list[Operation] = []
    for op in body.ops:
        if not isinstance(op, ReallocOp):
            continue
        ops.point = InsertPoint.before(op)
        old, *size = op.operands
        alloc = memref.AllocOp(size, [], op.results[0].type, op.properties.get("alignment"))
        new = ops.insert(alloc).memref
        # MLIR refuses any view of a buffer whose type says that it is empty.
        if 0 not in (*shape_of(old), *shape_of(new)):
            kept = _least(ops, ops.size(old, 0), ops.size(new, 0))
            ops.copy(_first_elements(ops, old, kept), _first_elements(ops, new, kept))
        frees.append(ops.insert(memref.DeallocOp.get(old)))
        pass_on_manual_mark(op, [alloc, frees[-1]])
        replaced[new] = op.results[0]
        Rewriter.replace_op(op, [], [new])
    return frees


def _least(ops: BufferOps, first: Index, second: Index) -> Index:
    if isinstance(first, int) and isinstance(second, int):
        return min(first, second)
    return ops.insert(arith.MinUIOp(ops.index(first), ops.index(second))).result


def _first_elements(ops: BufferOps, buffer: SSAValue, count: Index) -> SSAValue:
    assert isinstance(buffer.type, MemRefType)
    part = Slice([0], [count], [1], [count if isinstance(count, int) else DYNAMIC_INDEX])
    type = layouts.slice_type(buffer.type, part)
    assert type is not None
    return ops.insert(memref.SubviewOp.get(buffer, *part[:3], type)).result
