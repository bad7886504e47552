"""Gives a temporary of bounded size a static allocation, so that it can leave its loop."""

from typing import cast

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IntegerAttr, MemRefType, NoneAttr, i64
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.sizes import stated_alignment, static_bytes
from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.interfaces.allocation import extents_of, is_heap_allocation, makes_standard_buffer
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.rewriting.buffer_ops import own_attributes

MOST_TILE_BYTES = 1 << 20
"""A larger bound may be far from what any run needs, and saves little beside the work on it."""


def may_be_tile(op: Operation) -> bool:
    """A `memref.alloc` will take its place, so the same free must serve for both."""
    if not (is_heap_allocation(op) and makes_standard_buffer(op) and extents_of(op.results[0])):
        return False
    type = cast(MemRefType, op.results[0].type)
    return not type.has_static_shape() and isinstance(type.layout, NoneAttr)


def type_at_bound(op: Operation, bounds: Bounds) -> MemRefType | None:
    if (shape := bounds.extents(op.results[0])) is None:
        return None
    own = cast(MemRefType, op.results[0].type)
    type = MemRefType(own.element_type, shape, memory_space=own.memory_space)
    return type if 0 < (static_bytes(type) or 0) <= MOST_TILE_BYTES else None


def allocate_at_bound(rewriter: PatternRewriter, op: Operation, type: MemRefType) -> Operation:
    """Replaces the op with the allocation that is returned, and a dense view of its start."""
    sizes = extents_of(op.results[0])
    assert sizes is not None
    alignment = stated_alignment(op)
    whole = memref.AllocOp([], [], type, IntegerAttr(alignment, i64) if alignment else None)
    whole.attributes, whole.location = own_attributes(op), op.location
    whole.memref.name_hint = op.results[0].name_hint
    rewriter.insertion_point = InsertPoint.before(op)
    rewriter.insert(whole)
    strides: list[Index] = [1]
    for size in reversed(sizes[1:]):
        strides.insert(0, _product(rewriter, size, strides[0]))
    view = memref.ReinterpretCastOp.from_dynamic(
        whole.memref, [0], sizes, strides, op.results[0].type
    )
    rewriter.replace(op, view)
    return whole


def _product(rewriter: PatternRewriter, left: Index, right: Index) -> Index:
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    if 1 in (left, right):
        return right if left == 1 else left
    first, second = (
        rewriter.insert(arith.ConstantOp(IntegerAttr.from_index_int_value(factor))).result
        if isinstance(factor, int)
        else factor
        for factor in (left, right)
    )
    return rewriter.insert(arith.MuliOp(first, second)).result
