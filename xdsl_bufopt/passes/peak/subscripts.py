"""Which element of another tensor each element of a transpose, a broadcast or a view of one is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneAttr, ShapedType, TensorType
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr
from xdsl.rewriter import Rewriter
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import EmptyTensor, anchor_of
from xdsl_bufopt.interfaces.buffers import tensor_positions
from xdsl_bufopt.interfaces.elements import Regroups
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index, Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.structured import Structured

_ZERO = AffineConstantExpr(0)
_MOST_TERMS = 64
"""The size of a subscript, which could otherwise double with each reshape."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A slice that is yet to be taken, just before the op `at`. It keeps the rank."""

    whole: SSAValue | Cut
    at: Operation
    ranges: Sequence[tuple[Index, Index, Index] | None]
    """The offset, size and stride along each dimension that is not taken whole."""
    shape: tuple[int, ...]


class Access(NamedTuple):
    """
    The element of `base` for each point of some loops or dimensions. Where a subscript is just one
    of those, the two are equally long, as linalg demands.
    """

    base: SSAValue | Cut
    subscripts: tuple[AffineExpr, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape if isinstance(self.base, Cut) else sizes_of(self.base)

    def at(self, indices: Sequence[AffineExpr | None], extents: Sequence[int]) -> Access | None:
        """The access from other loops, in terms of which `indices` gives each dimension."""
        found: list[AffineExpr] = []
        for old, size in zip(self.subscripts, self.shape):
            if (new := _substituted(old, indices)) is None:
                return None
            is_kept = isinstance(old, AffineDimExpr) and isinstance(new, AffineDimExpr)
            if not _fits(new, size, extents, is_kept):
                return None
            found.append(new)
        return Access(self.base, tuple(found))


def loop_extents(accesses: Sequence[Access], loops: int) -> list[int] | None:
    """The extents that the operands of a loop nest give its loops, if all of them fit those."""
    pairs = [pair for access in accesses for pair in zip(access.subscripts, access.shape)]
    extents = [DYNAMIC_INDEX] * loops
    for subscript, size in pairs:
        if isinstance(subscript, AffineDimExpr) and size != DYNAMIC_INDEX:
            extents[subscript.position] = size
    fit = (_fits(each, size, extents, isinstance(each, AffineDimExpr)) for each, size in pairs)
    return extents if 0 not in extents and all(fit) else None


def sizes_of(value: SSAValue) -> tuple[int, ...]:
    return shape_of(value) if isinstance(value.type, TensorType) else ()


def is_plain(value: SSAValue) -> bool:
    """Whether it is a ranked tensor without an encoding, which could ask for a layout or space."""
    return isinstance(value.type, TensorType) and isinstance(value.type.encoding, NoneAttr)


def passed_input(op: Operation) -> int | None:
    """The operand whose elements are all that a loop nest puts, each once, into an empty tensor."""
    if len(op.results) != 1 or not op.regions or (nest := trait_of(op, Structured)) is None:
        return None
    end = op.regions[0].block.first_op
    if end is None or end.next_op is not None or not is_plain(op.results[0]):
        return None
    if not isinstance(element := end.operands[0], BlockArgument) or not is_linalg(op):
        return None
    # xDSL's fill converts its value, although its body does not show that.
    if element.type != get_element_type_or_self(op.results[0].type):
        return None
    arguments, (init,) = list(nest.body_arguments(op)), nest.inits(op)
    if element not in arguments or (index := arguments.index(element)) == init:
        return None
    written, source = nest.indexing_maps(op)[init], op.operands[index]
    if not (len(written.results) == len(plain_dims(written.results)) == written.num_dims):
        return None
    if not all(nest.parallel_dims(op)) or not has(defining_op(op.operands[init]), EmptyTensor):
        return None
    is_scalar = not isinstance(source.type, ShapedType) and source.type == element.type
    return index if (is_scalar or is_plain(source)) and 0 not in shape_of(op.results[0]) else None


def erase_with_destination(op: Operation) -> None:
    """For an op with a `passed_input`. Whatever still asks for its shape asks the empty tensor."""
    Rewriter.replace_op(op, [], [empty := op.operands[-1]])
    if empty.first_use is None:
        Rewriter.erase_op(defining_op(empty))


def is_linalg(op: Operation) -> bool:
    """Whether a `linalg.generic` can stand for the op. Another dialect's may mean more to it."""
    is_bare = anchor_of(op) is op and op.get_attr_or_prop("library_call") is None
    return op.dialect_name() == "linalg" and is_bare


def plain_dims(subscripts: Sequence[AffineExpr]) -> set[int]:
    return {each.position for each in subscripts if isinstance(each, AffineDimExpr)}


def shown_part(op: Operation, index: int) -> Slice | WholeView | None:
    """What the op's result shows of the operand, if it is a view of that and of nothing else."""
    if index != 0 or (model := model_of(op)) is None or model.writes(op, 0) or model.refusal(op):
        return None
    part = model.part(op, 0) if model.aliases(op, 0) is not None else None
    others = (n for n in tensor_positions(op.operands) if n and model.aliases(op, n))
    return None if part is None or any(others) else part


def through_view(access: Access, op: Operation, part: Slice | WholeView) -> Access | None:
    """The access for the op's result, given that for its first operand."""
    if not is_plain(result := op.results[0]) or 0 in (after := shape_of(result)):
        return None
    if isinstance(part, Slice):
        return _through_slice(access, op, part)
    before = shape_of(op.operands[0])
    indices: list[AffineExpr | None] = [None] * len(before)
    if part is WholeView.SAME:
        return access.at([AffineDimExpr(dim) for dim in range(len(after))], after)
    for olds, news in _groups(op, before, after):
        if len(olds) == len(news) == 1:
            indices[olds[0]] = AffineDimExpr(news[0])
            continue
        linear = _linearized([(AffineDimExpr(dim), after[dim]) for dim in news if after[dim] != 1])
        for dim, index in zip(olds, _delinearized(linear, [before[dim] for dim in olds])):
            indices[dim] = index
    return access.at(indices, after)


def _groups(
    op: Operation, before: Sequence[int], after: Sequence[int]
) -> list[tuple[Sequence[int], Sequence[int]]]:
    """The dimensions of the operand and of the result that hold the same elements."""
    if (trait := trait_of(op, Regroups)) is None or not before or not after:
        return [(range(len(before)), range(len(after)))]
    groups = enumerate(trait.groups(op))
    return [([n], dims) if len(after) > len(before) else (dims, [n]) for n, dims in groups]


def _linearized(dims: Sequence[tuple[AffineExpr, int]]) -> AffineExpr | None:
    linear = dims[0][0] if dims else _ZERO
    for index, size in dims[1:]:
        if size == DYNAMIC_INDEX:
            return None
        linear = linear * size + index
    return linear


def _delinearized(linear: AffineExpr | None, sizes: Sequence[int]) -> Iterator[AffineExpr | None]:
    for dim, size in enumerate(sizes):
        is_first = all(outer == 1 for outer in sizes[:dim])
        if size == 1:
            yield _ZERO
        elif linear is None or DYNAMIC_INDEX in sizes[dim + is_first :]:
            yield None
        else:
            index = linear // step if (step := prod(sizes[dim + 1 :])) > 1 else linear
            yield index if is_first else index % size


def _through_slice(access: Access, op: Operation, part: Slice) -> Access | None:
    """A dimension that is one of the base's is cut there, so its bounds need not be constants."""
    kept = part.kept_dims()
    ranges = list(zip(part.offsets, part.sizes, part.strides))
    inner = [AffineDimExpr(kept.index(n)) if n in kept else _ZERO for n in range(len(ranges))]
    outer = [
        index * stride + offset if isinstance(offset, int) and isinstance(stride, int) else None
        for index, (offset, _, stride) in zip(inner, ranges)
    ]
    cuts: list[tuple[Index, Index, Index] | None] = []
    subscripts: list[AffineExpr] = []
    shape: list[int] = []
    for old, size in zip(access.subscripts, access.shape):
        if isinstance(old, AffineDimExpr):
            cuts.append(cut := ranges[old.position])
            # A cast may have hidden the size from a slice that only runs if it fits.
            if not Slice([cut[0]], [cut[1]], [cut[2]], ()).may_fit([size]):
                return None
            subscripts.append(inner[old.position])
            shape.append(cut[1] if isinstance(cut[1], int) else DYNAMIC_INDEX)
        elif (new := _substituted(old, outer)) is not None and _fits(new, size, part.shape, False):
            cuts.append(None)
            subscripts.append(new)
            shape.append(size)
        else:
            return None
    base = Cut(access.base, op, cuts, tuple(shape)) if any(cuts) else access.base
    return Access(base, tuple(subscripts))


def _substituted(old: AffineExpr, indices: Sequence[AffineExpr | None]) -> AffineExpr | None:
    if isinstance(old, AffineDimExpr):
        return indices[old.position]
    if any(indices[dim] is None for dim in old.used_dims()):
        return None
    new = old.replace_dims_and_symbols([index or _ZERO for index in indices], ())
    return new if sum(1 for _ in new.dfs()) <= _MOST_TERMS else None


def _fits(subscript: AffineExpr, size: int, extents: Sequence[int], is_kept: bool) -> bool:
    """Whether linalg accepts the subscript for a dimension of that size, and means the same."""
    used = subscript.used_dims()
    is_static = size != DYNAMIC_INDEX and all(extents[dim] != DYNAMIC_INDEX for dim in used)
    if is_kept:
        return not is_static or extents[min(used)] == size
    # MLIR simplifies `d floordiv 2 * 2 + d mod 2` or `d + e * 2 mod 2` as it reads them, and then
    # takes the loop's extent from the operand.
    points = [[n * (dim + 1) for dim in range(len(extents))] for n in (0, 1, 65537)]
    for dim in used:
        if all(subscript.eval(point, ()) == point[dim] for point in points):
            return is_static and extents[dim] == size
    corners = ([0] * len(extents), [extent - 1 for extent in extents])
    return not is_static or all(0 <= subscript.eval(corner, ()) < size for corner in corners)
