"""Where the elements of a view lie in the buffer that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import element_bytes
from xdsl_bufopt.compat.memref.ops import TransposeOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.elements import groups_of
from xdsl_bufopt.interfaces.slices import Index, Slice, shape_of
from xdsl_bufopt.passes.lowering.aliases import expanded_sizes, permutation_of
from xdsl_bufopt.passes.lowering.emitter import Emitter


@dataclass(frozen=True)
class View:
    """Sizes, strides and the offset count elements of the view's own type."""

    bases: Sequence[SSAValue]
    """A whole buffer for each type that the buffer behind the view may have."""
    sizes: Sequence[Index]
    strides: Sequence[Index]
    offset: Index = 0
    origin: Index = 0
    """The element of the whole buffer from which the offset counts."""
    choice: Index = 0
    """The position in `bases` of the one that is meant."""
    identity: Index = 0
    """What stands for the buffer's address, where that is compared."""


def as_claimed(view: View, type: Attribute) -> View:
    """Prefers the numbers that the type states."""
    if not isinstance(type, MemRefType) or (layout := layouts.layout_of(type)) is None:
        return view
    if len(view.sizes) != len(shape := type.get_shape()):
        # A cast to another rank is on a path that is never taken.
        view = replace(view, sizes=[0] * len(shape), strides=[0] * len(shape))
    sizes = [size if n == DYNAMIC_INDEX else n for n, size in zip(shape, view.sizes)]
    strides = [own if n is None else n for n, own in zip(layout.strides, view.strides)]
    offset = view.offset if layout.offset is None else layout.offset
    return replace(view, sizes=sizes, strides=strides, offset=offset)


def through(emit: Emitter, op: Operation, source: View) -> View:
    """The view that the op makes of its source."""
    if isinstance(op, memref.SubviewOp):
        part = Slice.of(op, op.result)
        return replace(
            source,
            offset=emit.dot(part.offsets, source.strides, source.offset),
            sizes=[part.sizes[dim] for dim in part.kept_dims()],
            strides=[emit.mul(source.strides[dim], part.strides[dim]) for dim in part.kept_dims()],
        )
    if isinstance(op, memref.ReinterpretCastOp):
        part = Slice.of(op, op.result)
        return replace(source, offset=part.offsets[0], sizes=part.sizes, strides=part.strides)
    if isinstance(op, memref.ExtractStridedMetaDataOp):
        return replace(source, offset=0, sizes=[], strides=[])
    if isinstance(op, TransposeOp):
        order = permutation_of(op)
        sizes, strides = ([each[dim] for dim in order] for each in (source.sizes, source.strides))
        return replace(source, sizes=sizes, strides=strides)
    if isinstance(op, memref.ExpandShapeOp):
        sizes = expanded_sizes(op)
        strides = [
            stride
            for group, innermost in zip(groups_of(op), source.strides)
            for stride in emit.row_major([sizes[dim] for dim in group], innermost)
        ]
        return replace(source, sizes=sizes, strides=strides or [1] * len(sizes))
    if isinstance(op, memref.CollapseShapeOp):
        sizes = [emit.product(source.sizes[dim] for dim in group) for group in groups_of(op)]
        if _is_dense(op):
            return replace(source, sizes=sizes, strides=emit.row_major(sizes))
        strides = [_collapsed_stride(emit, source, group) for group in groups_of(op)]
        return replace(source, sizes=sizes, strides=strides)
    if isinstance(op, memref.ViewOp):
        return _of_bytes(emit, op, source)
    return source


def _is_dense(op: Operation) -> bool:
    type = layouts.type_of(op.operands[0])
    return type == layouts.identity_type(type, type.memory_space)


def _collapsed_stride(emit: Emitter, source: View, group: Sequence[int]) -> Index:
    """That of the innermost dimension whose size is not 1. The others' may be anything."""
    stride = source.strides[group[0]]
    for dim in group[1:]:
        if (known := integer_of(size := source.sizes[dim])) is None:
            stride = emit.select(emit.compare("eq", size, 1), stride, source.strides[dim])
        elif known != 1:
            stride = source.strides[dim]
    return stride


def stated_sizes(value: SSAValue, dynamic: Sequence[SSAValue]) -> list[Index]:
    rest = iter(dynamic)
    return [next(rest) if size == DYNAMIC_INDEX else size for size in shape_of(value)]


def _of_bytes(emit: Emitter, op: memref.ViewOp, source: View) -> View:
    """The cells of the buffer have been chosen so that every view starts at one."""
    cell, shift = layouts.type_of(source.bases[0]).element_type, integer_of(op.operands[1])
    start = emit.add(source.offset, op.operands[1] if shift is None else shift)
    origin = emit.add(source.origin, emit.div(start, element_bytes(cell) or 1))
    sizes = stated_sizes(op.result, op.operands[2:])
    return replace(source, origin=origin, offset=0, sizes=sizes, strides=emit.row_major(sizes))
