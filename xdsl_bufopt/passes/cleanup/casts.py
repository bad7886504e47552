"""
Rules that make buffer types say more. An op that gets a more exact type is followed by a cast to
the old one, and each user that can do without the cast then drops it.
"""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import extents_of
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import Index, Slice, shape_of
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.interfaces.views import is_cast, viewed
from xdsl_bufopt.passes.cleanup.sweep import Sweep, replace

_TAKES_ANY_TYPE = {
    "affine.load": 0,
    "affine.store": 1,
    "memref.dealloc": 0,
    "memref.dim": 0,
    "memref.extract_aligned_pointer_as_index": 0,
    "memref.load": 0,
    "memref.rank": 0,
    "memref.store": 1,
    "vector.load": 0,
    "vector.store": 1,
    "vector.transfer_read": 0,
    "vector.transfer_write": 1,
}
"""The operand whose sizes and layout the op's other types do not depend on."""
_TAKES_EQUAL_SHAPES = ("linalg.broadcast", "linalg.map", "linalg.reduce", "linalg.transpose")
"""Their verifiers want a size to be static in all the operands that have it, or in none."""
_LARGEST = 1 << 62


def cast_before(op: Operation, buffer: SSAValue, type: Attribute) -> SSAValue:
    from xdsl.dialects.memref import CastOp

    if buffer.type == type:
        return buffer
    cast = CastOp.create(operands=[buffer], result_types=[type])
    Rewriter.insert_op(cast, InsertPoint.before(op))
    return cast.results[0]


def fold_casts(op: Operation, sweep: Sweep) -> bool:
    operands = list(op.operands)
    if (index := _TAKES_ANY_TYPE.get(op.name)) is not None:
        operands[index] = _more_exact(operands[index])
    elif op.name == "memref.cast":
        source = viewed(operands[0]) if is_cast(operands[0]) else None
        if source is not None and isinstance(source.type, MemRefType):
            if layouts.can_cast(layouts.type_of(source), layouts.type_of(op.results[0])):
                operands[0] = source
    elif op.name == "memref.copy" or trait_of(op, Structured) and not op.results:
        exact = [_more_exact(operand) for operand in operands]
        if exact != operands and _sizes_agree(op, exact):
            operands = exact
    if operands == list(op.operands):
        return False
    op.operands = operands
    return True


def fold_allocation_sizes(op: Operation, sweep: Sweep) -> bool:
    if op.name not in ("memref.alloc", "memref.alloca") or not op.operands:
        return False
    type = op.results[0].type
    assert isinstance(type, MemRefType)
    if not isinstance(type.layout, NoneAttr) or (given := extents_of(op.results[0])) is None:
        return False
    sizes = _static(given, least=0)
    if sizes == given or prod(n or 1 for n in sizes if isinstance(n, int)) >= _LARGEST:
        return False
    exact = MemRefType(type.element_type, _numbers(sizes), type.layout, type.memory_space)
    return _rebuild(op, [_values(sizes), []], exact, {})


def fold_subview_operands(op: Operation, sweep: Sweep) -> bool:
    """Takes in constant offsets, sizes and strides, and looks through a cast of the source."""
    if op.name != "memref.subview":
        return False
    old, source = Slice.of(op, op.results[0]), _more_exact(op.operands[0])
    lists = _static(old.offsets, 0), _static(old.sizes, 0), _static(old.strides, 1)
    if source is op.operands[0] and lists == old[:3]:
        return False
    assert isinstance(source.type, MemRefType)
    part, kept = Slice(*lists, _numbers(lists[1])), old.kept_dims()
    if len(kept) != len(old.shape) or not part.may_fit(shape_of(source)):
        return False
    shape = [part.shape[dim] for dim in kept]
    # The type must still show which dimensions are left out.
    if len(kept) < len(part.shape) and shape.count(1) != list(old.shape).count(1):
        return False
    exact = layouts.slice_type(source.type, part._replace(shape=shape))
    if exact is None or not layouts.can_cast(exact, layouts.type_of(op.results[0])):
        return False
    assert isinstance(layout := exact.layout, StridedLayoutAttr)
    if any(abs(n or 0) >= _LARGEST for n in (*layout.get_strides(), layout.get_offset())):
        return False
    properties: dict[str, Attribute] = {
        f"static_{name}": DenseArrayBase.from_list(i64, _numbers(indices))
        for name, indices in zip(("offsets", "sizes", "strides"), lists)
    }
    return _rebuild(op, [[source], *map(_values, lists)], exact, properties)


def _more_exact(buffer: SSAValue) -> SSAValue:
    """The source of a cast between ranked types that only forgets, or else the buffer."""
    source = viewed(buffer) if is_cast(buffer) else None
    if source is None or not all(isinstance(v.type, MemRefType) for v in (source, buffer)):
        return buffer
    sizes = zip(shape_of(source), shape_of(buffer))
    forgets = all(after in (before, DYNAMIC_INDEX) for before, after in sizes)
    is_true = layouts.can_cast(layouts.type_of(source), layouts.type_of(buffer))
    return source if forgets and is_true else buffer


def _sizes_agree(op: Operation, operands: Sequence[SSAValue]) -> bool:
    """An op that never runs may have sizes that clash, and a verifier must not come to see them."""
    changed = (pair for pair in zip(op.operands, operands) if pair[0] is not pair[1])
    if all(shape_of(old) == shape_of(new) for old, new in changed):
        return True
    structured = trait_of(op, Structured)
    maps = structured.indexing_maps(op) if structured else None
    sizes: dict[int, int] = {}
    for index, operand in enumerate(operands):
        if not isinstance(operand.type, MemRefType):
            if is_buffer(operand.type) or maps and maps[index].results:
                return False
            continue
        for dim, size in enumerate(shape_of(operand)):
            loop = maps[index].results[dim] if maps else AffineDimExpr(dim)
            if not isinstance(loop, AffineDimExpr):
                return False
            is_compared = size != DYNAMIC_INDEX or op.name in _TAKES_EQUAL_SHAPES
            if is_compared and sizes.setdefault(loop.position, size) != size:
                return False
    return True


def _static(indices: Sequence[Index], least: int) -> list[Index]:
    numbers = map(integer_of, indices)
    return [i if n is None or not least <= n < _LARGEST else n for i, n in zip(indices, numbers)]


def _numbers(indices: Sequence[Index]) -> list[int]:
    return [index if isinstance(index, int) else DYNAMIC_INDEX for index in indices]


def _values(indices: Sequence[Index]) -> list[SSAValue]:
    return [index for index in indices if not isinstance(index, int)]


def _rebuild(
    op: Operation, lists: list[list[SSAValue]], type: Attribute, properties: dict[str, Attribute]
) -> bool:
    segments = DenseArrayBase.from_list(i32, [len(values) for values in lists])
    new = op.create(
        operands=[value for values in lists for value in values],
        result_types=[type],
        properties={**op.properties, **properties, "operandSegmentSizes": segments},
        attributes=op.attributes,
    )
    new.location, new.results[0].name_hint = op.location, op.results[0].name_hint
    Rewriter.insert_op(new, InsertPoint.before(op))
    return replace(op, [cast_before(op, new.results[0], op.results[0].type)])
