"""The types of views, and which casts between buffer types can be trusted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

from xdsl_bufopt.compat.buffer_checks import has_identity_layout, memory_space
from xdsl_bufopt.interfaces.slices import Index, Slice

BufferType = MemRefType | UnrankedMemRefType
Known = int | None
"""A number, or `None` where it is known only at run time."""


class Layout(NamedTuple):
    strides: Sequence[Known]
    offset: Known


def type_of(buffer: SSAValue) -> BufferType:
    return cast(BufferType, buffer.type)


def space_of(buffer: SSAValue) -> Attribute:
    return type_of(buffer).memory_space


@lru_cache(maxsize=1024)
def identity_type(like: Attribute, space: Attribute) -> BufferType:
    """The buffer type with the shape and elements of a tensor or buffer type."""
    if isinstance(like, TensorType | MemRefType):
        return MemRefType(like.element_type, like.shape, NoneAttr(), space)
    return UnrankedMemRefType(cast(UnrankedMemRefType, like).element_type, space)


def dynamic_type(like: Attribute, space: Attribute) -> BufferType:
    """As `identity_type`, with the layout to which any other can be cast."""
    if not isinstance(like, TensorType | MemRefType):
        return identity_type(like, space)
    layout = StridedLayoutAttr([None] * like.get_num_dims(), None)
    return MemRefType(like.element_type, like.shape, layout, space)


def reshaped_like(type: BufferType, like: Attribute) -> BufferType:
    """The type after a cast that only changes what is known of the shape."""
    if isinstance(type, MemRefType) and isinstance(like, TensorType | MemRefType):
        return MemRefType(type.element_type, like.shape, type.layout, type.memory_space)
    return dynamic_type(like, type.memory_space)


def common_type(types: Iterable[BufferType], like: Attribute) -> BufferType:
    """A type that serves for all these buffers, which have the shape of `like`."""
    first, *others = types
    return first if all(t == first for t in others) else dynamic_type(like, first.memory_space)


def layout_of(type: MemRefType) -> Layout | None:
    """`None` for a layout that has no strides."""
    layout, shape = type.layout, type.get_shape()
    if isinstance(layout, StridedLayoutAttr):
        return Layout(layout.get_strides(), layout.get_offset())
    if has_identity_layout(type):
        return Layout(_row_major(shape, 1), 0)
    if not isinstance(layout, AffineMapAttr) or len(layout.data.results) != 1:
        return None
    terms: dict[int | None, Known] = {}
    """The factor of each dimension, and under `None` the offset."""
    pending: list[tuple[AffineExpr, Known]] = [(layout.data.results[0], 1)]
    while pending:
        term, factor = pending.pop()
        if isinstance(term, AffineDimExpr):
            terms[term.position] = _plus(terms.get(term.position, 0), factor)
        elif not _has_dimensions(term):
            terms[None] = _plus(terms.get(None, 0), _times(factor, _number(term)))
        elif isinstance(term, AffineBinaryOpExpr) and term.kind is AffineBinaryOpKind.Add:
            pending += (term.lhs, factor), (term.rhs, factor)
        elif isinstance(term, AffineBinaryOpExpr) and term.kind is AffineBinaryOpKind.Mul:
            scale, scaled = sorted((term.lhs, term.rhs), key=_has_dimensions)
            pending.append((scaled, _times(factor, _number(scale))))
        else:
            return None
    # An allocation would need a value even for a symbol that the map does not use.
    if layout.data.num_symbols and None not in terms.values():
        return None
    return Layout([terms.get(dim, 0) for dim in range(len(shape))], terms.get(None, 0))


def has_static_layout(type: Attribute) -> bool:
    """Whether the type fixes the strides and the offset of a buffer of a given shape."""
    if not isinstance(type, MemRefType) or (layout := layout_of(type)) is None:
        return False
    return has_identity_layout(type) or None not in (*layout.strides, layout.offset)


def may_overlap(strides: Sequence[Known], sizes: Sequence[int], dynamic: float) -> bool:
    """
    Whether those of the strides that are known may give two indices one address, which they do not
    if each steps over all the smaller ones. `dynamic` stands for a size that is not known.
    """
    dims = sorted((abs(stride), n) for stride, n in zip(strides, sizes) if stride is not None)
    reach = 0
    for stride, size in dims if 0 not in sizes else ():
        if size != 1 and stride <= reach:
            return True
        reach += stride * ((dynamic if size == DYNAMIC_INDEX else size) - 1)
    return False


def can_cast(source: BufferType, target: BufferType) -> bool:
    """Whether `memref.cast` is valid, and what it claims of the layout is surely true."""
    if memory_space(source) != memory_space(target):
        return False
    if not isinstance(target, MemRefType):
        # Whoever gives an unranked buffer its rank back takes it to have strides.
        return not isinstance(source, MemRefType) or layout_of(source) is not None
    wanted = layout_of(target)
    if not isinstance(source, MemRefType):
        return target == dynamic_type(target, target.memory_space)
    if source.get_num_dims() != target.get_num_dims() or any(
        have != want and DYNAMIC_INDEX not in (have, want)
        for have, want in zip(source.get_shape(), target.get_shape())
    ):
        return False
    if source.layout == target.layout:
        return True
    if (given := layout_of(source)) is None or wanted is None:
        return False
    if has_identity_layout(target):
        wanted = Layout(_row_major(source.get_shape(), 1), 0)
        return has_identity_layout(source) or None not in wanted.strides and _same(given, wanted)
    pairs = zip((*given.strides, given.offset), (*wanted.strides, wanted.offset))
    return all(want is None or have == want for have, want in pairs)


def slice_type(source: MemRefType, part: Slice) -> MemRefType | None:
    """`None` if the source has no strides, or no type can say which dimensions are left out."""
    if (layout := layout_of(source)) is None:
        return None
    offset = layout.offset
    for start, stride in zip(part.offsets, layout.strides):
        offset = _plus(offset, _times(_known(start), stride))
    strides = [_times(old, _known(step)) for old, step in zip(layout.strides, part.strides)]
    # MLIR's verifier compares the type with the view's own strides, its lowering with the source's.
    if any(_is_misread(part, strides, compared) for compared in (strides, layout.strides)):
        return None
    return _strided(source, part.shape, Layout([strides[dim] for dim in part.kept_dims()], offset))


def _is_misread(part: Slice, strides: Sequence[Known], compared: Sequence[Known]) -> bool:
    """
    Whether MLIR would take the view to keep other dimensions. For each compared stride that the
    view's type lacks, it leaves out the first dimension of size 1 with that stride, and all unknown
    strides count as equal. It then refuses the type, or cannot lower the view.
    """
    if len(kept := part.kept_dims()) == len(strides) or 1 not in part.shape:
        return False
    lacking = Counter(compared)
    lacking.subtract(strides[dim] for dim in kept)
    read: list[int] = []
    for dim, stride in enumerate(compared):
        if part.sizes[dim] != 1 or lacking[stride] == 0:
            read.append(dim)
        elif lacking[stride] < 0:
            return True
        else:
            lacking[stride] -= 1
    return len(read) != len(kept) or any(
        ours != theirs
        and not (part.sizes[ours] == part.sizes[theirs] == 1 and strides[ours] == strides[theirs])
        for ours, theirs in zip(kept, read)
    )


def expanded_type(
    source: MemRefType, groups: Sequence[Sequence[int]], shape: Sequence[int]
) -> MemRefType | None:
    if has_identity_layout(source):
        return _ranked(source.element_type, tuple(shape), None, source.memory_space)
    if (layout := layout_of(source)) is None:
        return None
    strides = [
        stride
        for group, innermost in zip(groups, layout.strides)
        for stride in _row_major([shape[dim] for dim in group], innermost)
    ]
    return _strided(source, shape, Layout(strides or [1] * len(shape), layout.offset))


def collapsed_type(
    source: MemRefType, groups: Sequence[Sequence[int]], shape: Sequence[int]
) -> MemRefType | None:
    """`None` unless the dimensions of each group surely follow one another in memory."""
    if has_identity_layout(source):
        return _ranked(source.element_type, tuple(shape), None, source.memory_space)
    if (layout := layout_of(source)) is None:
        return None
    sizes = source.get_shape()
    strides: list[Known] = []
    for group in groups:
        # The stride of a dimension of size 1 says nothing.
        *outer, last = [dim for dim in group if sizes[dim] != 1] or group[:1]
        packed = _row_major([sizes[dim] for dim in (*outer, last)], layout.strides[last])
        if any(want is None or want != layout.strides[dim] for dim, want in zip(outer, packed)):
            return None
        may_be_one = sizes[last] == DYNAMIC_INDEX and last != group[0]
        strides.append(None if may_be_one else layout.strides[last])
    return _strided(source, shape, Layout(strides, layout.offset))


def _strided(like: MemRefType, shape: Sequence[int], layout: Layout) -> MemRefType:
    hashable = Layout(tuple(layout.strides), layout.offset)
    return _ranked(like.element_type, tuple(shape), hashable, like.memory_space)


@lru_cache(maxsize=1024)
def _ranked(
    element: Attribute, shape: tuple[int, ...], layout: Layout | None, space: Attribute
) -> MemRefType:
    attribute = NoneAttr() if layout is None else StridedLayoutAttr(layout.strides, layout.offset)
    return MemRefType(element, shape, attribute, space)


def _row_major(shape: Sequence[int], innermost: Known) -> list[Known]:
    strides: list[Known] = []
    for size in reversed(shape):
        strides.append(innermost)
        innermost = _times(innermost, None if size == DYNAMIC_INDEX else size)
    return strides[::-1]


def _same(first: Layout, second: Layout) -> bool:
    return tuple(first.strides) == tuple(second.strides) and first.offset == second.offset


def _known(index: Index) -> Known:
    return index if isinstance(index, int) else None


def _has_dimensions(term: AffineExpr) -> bool:
    return any(isinstance(inner, AffineDimExpr) for inner in term.dfs())


def _number(term: AffineExpr) -> Known:
    return term.value if isinstance(term, AffineConstantExpr) else None


def _plus(first: Known, second: Known) -> Known:
    return None if first is None or second is None else first + second


def _times(first: Known, second: Known) -> Known:
    if first == 0 or second == 0:
        return 0
    return None if first is None or second is None else first * second


def count_fixes_shape(shape: Sequence[int]) -> bool:
    """Whether the number of elements tells the dynamic sizes, so that no reshape changes them."""
    return shape.count(DYNAMIC_INDEX) <= (0 if 0 in shape else 1)
