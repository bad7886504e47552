"""Lowers the affine dialect to `scf`, `arith` and `memref`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import islice
from math import inf, isnan, nan
from typing import Any

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineConstraintKind, AffineMap
from xdsl.rewriter import Rewriter

from xdsl_bufopt.analysis.control.affine_symbols import is_always_symbol
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.integers import width_of
from xdsl_bufopt.interfaces.slices import Index, integers
from xdsl_bufopt.passes.lowering.emitter import Emitter, Values
from xdsl_bufopt.passes.lowering.legality import refusal
from xdsl_bufopt.rewriting.base import BufferPass

Results = Sequence[Index] | None
"""`None` for an op that has to stay."""

_PREDICATES = {AffineConstraintKind.ge: "sge", AffineConstraintKind.le: "sle"}
# In the order of MLIR's atomic kinds. An infinity stands for the extreme of an integer type too.
_REDUCTIONS: list[tuple[Any, float]] = [
    (arith.AddfOp, 0),
    (arith.AddiOp, 0),
    (arith.AndIOp, -1),
    (None, 0),
    (arith.MaximumfOp, -inf),
    (arith.MaxnumfOp, nan),
    (arith.MaxSIOp, -inf),
    (arith.MaxUIOp, 0),
    (arith.MinimumfOp, inf),
    (arith.MinnumfOp, nan),
    (arith.MinSIOp, inf),
    (arith.MinUIOp, -1),
    (arith.MulfOp, 1),
    (arith.MuliOp, 1),
    (arith.OrIOp, 0),
    (arith.XOrIOp, 0),
]


def _least(emit: Emitter, values: Iterable[Index]) -> Index:
    return reduce(partial(emit.binary, arith.MinSIOp), values)


def _greatest(emit: Emitter, values: Iterable[Index]) -> Index:
    return reduce(partial(emit.binary, arith.MaxSIOp), values)


def _subscripts(emit: Emitter, op: Any, operands: Values) -> Sequence[Index]:
    return operands if op.map is None else emit.apply(op.map.data, operands)


def _bounds(emit: Emitter, op: Operation, *maps: AffineMap) -> list[list[Index]]:
    rest = iter(op.operands)
    return [emit.apply(map, list(islice(rest, map.num_dims + map.num_symbols))) for map in maps]


def _store(emit: Emitter, op: Operation) -> Results:
    emit.store(op.operands[0], op.operands[1], _subscripts(emit, op, op.operands[2:]))
    return ()


def _for(emit: Emitter, op: Any) -> Results:
    lower, upper = _bounds(emit, op, op.lowerBoundMap.data, op.upperBoundMap.data)
    return emit.loops(
        [(_greatest(emit, lower), _least(emit, upper), op.step.value.data)],
        lambda counter, carried: emit.inline(op.body.block, [*counter, *carried]),
        op.operands[len(op.operands) - len(op.results) :],
    )


def _if(emit: Emitter, op: Any) -> Results:
    condition = op.condition.data
    sides = tuple(each.lhs - each.rhs for each in condition.constraints)
    values = emit.apply(AffineMap(condition.num_dims, condition.num_symbols, sides), op.operands)
    tests = [
        emit.compare(_PREDICATES.get(each.kind, "eq"), value, 0)
        for each, value in zip(condition.constraints, values)
    ] or [emit.compare("eq", 0, 0)]
    holds = reduce(lambda a, b: emit.value(arith.AndIOp(a, b)), tests)
    regions = [Rewriter.move_region_contents_to_new_regions(region) for region in op.regions]
    for last in (block.last_op for region in regions for block in region.blocks):
        if last is not None:
            Rewriter.replace_op(last, scf.YieldOp(*last.operands))
    return emit.insert(scf.IfOp(holds, op.result_types, regions[0], regions[1])).results


def _neutral(emit: Emitter, kind: Any, number: float, type: Any) -> SSAValue:
    if isinstance(type, AnyFloat):
        if isnan(number) and not isnan(FloatAttr(number, type).value.data):
            # The type has no NaN.
            number = -inf if kind is arith.MaxnumfOp else inf
        return emit.float_constant(float(number), type)
    half = 2 ** (width_of(type) - 1)
    clamped = int(max(-half, min(number, max(half - 1, number == 1))))
    return emit.value(arith.ConstantOp(IntegerAttr(clamped, type)))


def _reductions(op: Any) -> list[tuple[Any, float]] | None:
    """`None` if `arith` cannot compute them all."""
    kinds = [_REDUCTIONS[number] for number in _numbers(op.reductions)]
    scalars = all(
        t == IntegerType(t.bitwidth)
        if isinstance(t, IntegerType)
        else isinstance(t, AnyFloat | IndexType)
        for t in op.result_types
    )
    return kinds if scalars and all(kind for kind, _ in kinds) else None


def _parallel(emit: Emitter, op: Any) -> Results:
    if (kinds := _reductions(op)) is None:
        return None
    lower, upper = map(iter, _bounds(emit, op, op.lowerBoundsMap.data, op.upperBoundsMap.data))
    groups = map(_numbers, (op.lowerBoundsGroups, op.upperBoundsGroups, op.steps))
    ranges = [
        (_greatest(emit, islice(lower, lows)), _least(emit, islice(upper, highs)), step)
        for lows, highs, step in zip(*groups)
    ]

    def body(counters: Values, totals: Values) -> Values:
        parts = zip(kinds, totals, emit.inline(op.body.block, counters))
        return [emit.value(kind(total, part)) for (kind, _), total, part in parts]

    inits = [_neutral(emit, *kind, type) for kind, type in zip(kinds, op.result_types)]
    return emit.loops(ranges, body, inits)


def _numbers(attribute: Any) -> Sequence[int]:
    if hasattr(attribute, "get_values"):
        return attribute.get_values()
    return [each.value.data for each in attribute]


def _basis(op: Operation, dynamic: Values, rank: int) -> list[Index]:
    """The outermost size is optional, and has no effect."""
    static: Attribute = op.properties["static_basis"]
    sizes = get_dynamic_index_list(integers(static), dynamic, DYNAMIC_INDEX)
    return [1, *sizes][len(sizes) + 1 - rank :]


def _delinearize(emit: Emitter, op: Operation) -> Results:
    basis = _basis(op, op.operands[1:], len(op.results))
    return emit.delinearize(op.operands[0], basis, signed=True)


def _linearize(emit: Emitter, op: Any) -> Results:
    rank = len(op.multi_index)
    return [emit.dot(op.multi_index, emit.row_major(_basis(op, op.operands[rank:], rank)))]


_LOWERINGS: dict[str, Callable[[Emitter, Any], Results]] = {
    "affine.apply": lambda emit, op: emit.apply(op.map.data, op.operands),
    "affine.min": lambda emit, op: [_least(emit, emit.apply(op.map.data, op.operands))],
    "affine.max": lambda emit, op: [_greatest(emit, emit.apply(op.map.data, op.operands))],
    "affine.load": lambda emit, op: [emit.load(op.memref, _subscripts(emit, op, op.operands[1:]))],
    "affine.store": _store,
    "affine.prefetch": lambda emit, op: (),
    "affine.for": _for,
    "affine.if": _if,
    "affine.parallel": _parallel,
    "affine.delinearize_index": _delinearize,
    "affine.linearize_index": _linearize,
}


def is_lowerable(op: Operation) -> bool:
    """Whether `lower_affine` removes this op of the affine dialect."""
    if op.name == "affine.parallel":
        return _reductions(op) is not None
    return op.name in _LOWERINGS or op.name == "affine.yield"


def lower_affine(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if (lowering := _LOWERINGS.get(op.name)) is not None:
            emit.before(op)
            if (results := lowering(emit, op)) is not None:
                emit.replace(op, results)


@dataclass(frozen=True)
class LowerAffinePass(BufferPass):
    """Lowers affine loops, conditions, accesses and arithmetic. Refuses vector accesses and DMA."""

    name = "lower-affine"

    def run(self, module: ModuleOp) -> None:
        # An affine op that stayed would be invalid among the counters of `scf.for`.
        for op in nested_ops(module):
            if op.name.startswith("affine.") and not is_lowerable(op):
                if op.name != "affine.parallel":
                    raise refusal(op, "it has no lowering")
                if not all(map(is_always_symbol, op.operands)):
                    raise refusal(op, "its reduction has no lowering")
        lower_affine(module)
