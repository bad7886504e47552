"""Rewrites the readers of folded transposes and broadcasts, and erases those."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from xdsl.dialects import affine, arith, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt import dialects
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.passes.peak.subscripts import Access, Cut, erase_with_destination

_PRODUCTS = ("linalg.matmul", "linalg.batch_matmul")
"""They keep their names if an input's last two dimensions merely change places."""


class _Nest(NamedTuple):
    """What a reader says of itself before its operands change, from which it may work that out."""

    maps: list[AffineMap]
    parallel: Sequence[bool]
    first_init: int


def rewrite_readers(
    reads: Mapping[Operation, Mapping[int, Access]], folded: Mapping[Operation, Sequence[Operation]]
) -> None:
    cuts: dict[Cut, SSAValue] = {}
    nests: list[tuple[Operation, _Nest, list[AffineMap]]] = []
    elements: list[Operation] = []
    # No op is replaced until all have their operands, since an access may name its result.
    for op, accesses in reads.items():
        if op in folded:
            continue
        if (nest := trait_of(op, Structured)) is not None:
            old = _Nest(list(nest.indexing_maps(op)), nest.parallel_dims(op), nest.inits(op).start)
            maps, types = list(old.maps), op.operand_types
            for index, access in accesses.items():
                op.operands[index] = _taken(access.base, cuts)
                maps[index] = AffineMap(maps[index].num_dims, 0, access.subscripts)
            if (maps, op.operand_types) != (old.maps, types):
                nests.append((op, old, maps))
        else:
            base = _taken(accesses[0].base, cuts)
            op.operands = [base, *(_index(each, op) for each in accesses[0].subscripts)]
            if not isinstance(base.type, TensorType):
                elements.append(op)
    for op, views in reversed(list(folded.items())):
        for view in reversed(views):
            Rewriter.erase_op(view)
        erase_with_destination(op)
    for op in elements:
        Rewriter.replace_op(op, [], [op.operands[0]])
    for op, old, maps in nests:
        _set_maps(op, old, maps)


def _set_maps(op: Operation, nest: _Nest, maps: Sequence[AffineMap]) -> None:
    listed = ArrayAttr(AffineMapAttr(map) for map in maps)
    op.attributes.pop("linalg.memoized_indexing_maps", None)
    pairs = [(old.results, new.results) for old, new in zip(nest.maps, maps)]
    rank = len(maps[-1].results)
    is_product = op.name in _PRODUCTS and all(_at_most_swapped(*pair, rank) for pair in pairs)
    if is_product or isinstance(op, GenericOp):
        op.properties["indexing_maps"] = listed
        return
    first, parallel = nest.first_init, nest.parallel
    kinds = [IteratorTypeAttr.parallel() if p else IteratorTypeAttr.reduction() for p in parallel]
    inputs, inits, body = op.operands[:first], op.operands[first:], op.detach_region(0)
    generic = GenericOp(inputs, inits, body, listed, ArrayAttr(kinds), op.result_types)
    generic.attributes.update(op.attributes)
    generic.location = op.location
    Rewriter.replace_op(op, generic)


def _at_most_swapped(old: tuple[AffineExpr, ...], new: tuple[AffineExpr, ...], rank: int) -> bool:
    return new == old or len(old) == rank and new == (*old[:-2], old[-1], old[-2])


def _taken(base: SSAValue | Cut, known: dict[Cut, SSAValue]) -> SSAValue:
    pending: list[Cut] = []
    while isinstance(base, Cut) and base not in known:
        pending.append(base)
        base = base.whole
    value = known[base] if isinstance(base, Cut) else base
    for cut in reversed(pending):
        value = known[cut] = _slice(value, cut)
    return value


def _slice(whole: SSAValue, cut: Cut) -> SSAValue:
    type = cast(TensorType[Attribute], whole.type)

    def size(dim: int) -> Index:
        if cut.shape[dim] != DYNAMIC_INDEX:
            return cut.shape[dim]
        return _before(cut.at, tensor.DimOp(whole, _constant(dim, cut.at)))

    ranges = [given or (0, size(dim), 1) for dim, given in enumerate(cut.ranges)]
    lists: dict[str, Sequence[Index]] = dict(zip(("offsets", "sizes", "strides"), zip(*ranges)))
    made = tensor.ExtractSliceOp.build(
        operands=[whole, *([n for n in each if not isinstance(n, int)] for each in lists.values())],
        result_types=[TensorType(type.element_type, cut.shape)],
        properties={
            f"static_{name}": DenseArrayBase.from_list(
                i64, [n if isinstance(n, int) else DYNAMIC_INDEX for n in each]
            )
            for name, each in lists.items()
        },
    )
    return _before(cut.at, made)


def _index(subscript: AffineExpr, op: Operation) -> SSAValue:
    indices = op.operands[1:]
    if isinstance(subscript, AffineDimExpr):
        return indices[subscript.position]
    if isinstance(subscript, AffineConstantExpr):
        return _constant(subscript.value, op)
    dialects.load("affine")
    map = AffineMapAttr(AffineMap(len(indices), 0, (subscript,)))
    return _before(op, affine.ApplyOp(indices, map))


def _constant(number: int, op: Operation) -> SSAValue:
    return _before(op, arith.ConstantOp(IntegerAttr(number, IndexType())))


def _before(op: Operation, new: Operation) -> SSAValue:
    Rewriter.insert_op(new, InsertPoint.before(op))
    return new.results[0]
