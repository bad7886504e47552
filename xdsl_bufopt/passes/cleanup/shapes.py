"""Rules for sizes that are known, and for views and copies that change nothing."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import Allocation, extents_of
from xdsl_bufopt.interfaces.buffers import BufferCopy, is_buffer, is_tensor
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.extents import Extent, ResultExtents, asked_extent
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index, Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.structured import DestinationStyle
from xdsl_bufopt.interfaces.views import base_of, is_cast, shown_part, viewed
from xdsl_bufopt.passes.cleanup.casts import cast_before
from xdsl_bufopt.passes.cleanup.sweep import Sweep, replace

_TENSOR_VIEWS = {
    "tensor.cast": WholeView.SAME,
    "tensor.collapse_shape": WholeView.RESHAPED,
    "tensor.expand_shape": WholeView.RESHAPED,
}
_UPDATES = {"tensor.insert": 1, "tensor.insert_slice": 1}
"""The operand whose shape the result has."""


def fold_size(op: Operation, sweep: Sweep) -> bool:
    if op.name in ("memref.rank", "tensor.rank") and _is_ranked(op.operands[0]):
        return replace(op, [len(shape_of(op.operands[0]))])
    if (asked := asked_extent(op)) is None:
        return False
    size = _size(asked, sweep)
    return not isinstance(size, Extent) and replace(op, [size])


def fold_whole_view(op: Operation, sweep: Sweep) -> bool:
    """A slice of everything, and a cast or a reshape that is undone."""
    if not op.results or (part := _part(view := op.results[0])) is None:
        return False
    source = op.operands[0]
    if isinstance(part, Slice):
        if not _covers(part, source, sweep):
            return False
        if source.type != view.type and is_buffer(view.type):
            if layouts.can_cast(layouts.type_of(source), layouts.type_of(view)):
                source = cast_before(op, source, view.type)
        return replace(op, [source])
    if part is WholeView.RESHAPED and not layouts.count_fixes_shape(shape_of(view)):
        return False
    if source.type != view.type and isinstance(source, OpResult) and _part(source) is part:
        source = source.op.operands[0]
    return replace(op, [source])


def fold_self_copy(op: Operation, sweep: Sweep) -> bool:
    if (copy := trait_of(op, BufferCopy)) is None or copy.destination is None or op.results:
        return False
    ends = (op.operands[copy.source], op.operands[copy.destination])
    source, target = (base_of(end, is_cast, sweep.uncast) for end in ends)
    if source is not target:
        part = shown_part(source)
        if not isinstance(part, Slice) or part != shown_part(target):
            return False
        if viewed(source) is not viewed(target):
            return False
    return replace(op, ())


def _is_ranked(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType | TensorType)


def _part(value: SSAValue) -> Slice | WholeView | None:
    """What a buffer or a tensor shows of its op's first operand."""
    if not isinstance(value, OpResult) or not is_tensor(value.type):
        return shown_part(value)
    if value.op.name == "tensor.extract_slice":
        return Slice.of(value.op, value)
    return _TENSOR_VIEWS.get(value.op.name)


def _covers(part: Slice, source: SSAValue, sweep: Sweep) -> bool:
    def is_whole(dim: int, size: Index) -> bool:
        whole = _size(Extent(source, dim), sweep)
        if not isinstance(whole, Extent):
            return size is whole or (n := integer_of(size)) is not None and n == integer_of(whole)
        asked = asked_extent(size.op) if isinstance(size, OpResult) else None
        return asked is not None and _size(asked, sweep) == whole

    return (
        len(part.shape) == len(part.sizes)
        and all(integer_of(offset) == 0 for offset in part.offsets)
        and all(integer_of(stride) == 1 for stride in part.strides)
        and all(is_whole(dim, size) for dim, size in enumerate(part.sizes))
    )


def _size(extent: Extent, sweep: Sweep) -> Index | Extent:
    """The size, or else the earliest extent that is known to equal it."""
    passed: list[Extent] = []
    found: Index | Extent = extent
    while isinstance(found, Extent) and found not in sweep.extents:
        passed.append(found)
        if (earlier := _earlier_size(*found)) is None:
            break
        found = earlier
    if isinstance(found, Extent):
        found = sweep.extents.get(found, found)
    sweep.extents.update(dict.fromkeys(passed, found))
    return found


def _earlier_size(value: SSAValue, dim: int) -> Index | Extent | None:
    if _is_ranked(value):
        if not 0 <= dim < len(shape := shape_of(value)):
            return None
        if shape[dim] != DYNAMIC_INDEX:
            return shape[dim]
    if not isinstance(value, OpResult):
        return None
    op, part = value.op, _part(value)
    if part is WholeView.SAME:
        return Extent(op.operands[0], dim)
    if not _is_ranked(value):
        return None
    if isinstance(part, Slice):
        kept = part.kept_dims()
        return part.sizes[kept[dim]] if len(kept) == len(part.shape) else None
    if has(op, Allocation):
        return None if (sizes := extents_of(value)) is None else sizes[dim]
    if op.name == "tensor.empty":
        return op.operands[shape_of(value)[:dim].count(DYNAMIC_INDEX)]
    if (stated := trait_of(op, ResultExtents)) is not None:
        factors = stated.factors(value, dim)
        return factors[0] if len(factors) == 1 else None
    if (style := trait_of(op, DestinationStyle)) is not None and is_tensor(value.type):
        inits = [op.operands[n] for n in style.inits(op) if is_tensor(op.operands[n].type)]
        return Extent(inits[value.index], dim) if value.index < len(inits) else None
    return Extent(op.operands[_UPDATES[op.name]], dim) if op.name in _UPDATES else None
