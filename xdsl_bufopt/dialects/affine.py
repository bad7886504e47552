"""The traits of the affine ops, most of them about how control and values flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import cast

from xdsl.builder import Builder
from xdsl.dialects import affine, arith
from xdsl.dialects.builtin import AffineMapAttr, IntegerAttr
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.traits import (
    InvocationBounds,
    RegionBranchOpTrait,
    RegionBranchPoint,
    RegionBranchTerminatorOpTrait,
    RegionSuccessor,
)
from xdsl.utils.hints import isa

from xdsl_bufopt.compat.affine import DIALECT, indexing, memory
from xdsl_bufopt.dialects.common.dma import DMA_START, DMA_WAIT
from xdsl_bufopt.dialects.common.formulas import affine_formulas, extreme
from xdsl_bufopt.dialects.common.regions import Constants, YieldsToResults
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.trip_counts import nest_trips, trips
from xdsl_bufopt.interfaces.buffers import TakesAnyLayout
from xdsl_bufopt.interfaces.control_flow import (
    AffineOperands,
    EntryCondition,
    MayFail,
    ParallelLoop,
    RegionOperands,
    StackScope,
)
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.integers import (
    CountedLoop,
    Counter,
    Formula,
    IntegerFormula,
    Operator,
    fits_index,
)


def _evaluate(expr: AffineExpr, num_dims: int, operands: Constants) -> int | None:
    """The expression's value, if the operands that it uses are constant and it is defined."""
    values = [0] * len(operands)
    for leaf in expr.dfs():
        if not isinstance(leaf, AffineDimExpr | AffineSymExpr):
            continue
        index = leaf.position + (num_dims if isinstance(leaf, AffineSymExpr) else 0)
        if not isa(constant := operands[index], IntegerAttr):
            return None
        values[index] = constant.value.data
    try:
        value = expr.eval(values[:num_dims], values[num_dims:])
    except ZeroDivisionError:
        return None
    return value if fits_index(value) else None


def _evaluate_map(map: AffineMap, operands: Constants) -> list[int | None]:
    return [_evaluate(expr, map.num_dims, operands) for expr in map.results]


def _trips(lower: Sequence[int | None], upper: Sequence[int | None], step: int) -> InvocationBounds:
    """For a loop from the greatest of `lower` to the least of `upper`."""
    starts = [value for value in lower if value is not None]
    stops = [value for value in upper if value is not None]
    if not starts or not stops or step <= 0:
        return InvocationBounds.UNKNOWN
    known = trips(max(starts), min(stops), step)
    return InvocationBounds(0, known.upper) if None in (*lower, *upper) else known


class ForBranches(RegionBranchOpTrait):
    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        return (RegionSuccessor(op.regions[0]), RegionSuccessor(op))

    @classmethod
    def successor_inputs(cls, op: Operation, successor: RegionSuccessor) -> Sequence[SSAValue]:
        return op.results if successor.region is None else successor.region.block.args[1:]

    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        assert isinstance(op, affine.ForOp)
        lower = _evaluate_map(op.lowerBoundMap.data, operands)
        upper = _evaluate_map(op.upperBoundMap.data, operands[len(op.lowerBoundOperands) :])
        return (_trips(lower, upper, op.step.value.data),)


class ParallelBranches(YieldsToResults, ForBranches):
    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        assert isinstance(op, affine.ParallelOp)
        lower_map = op.lowerBoundsMap.data
        split = lower_map.num_dims + lower_map.num_symbols
        lower = iter(_evaluate_map(lower_map, operands))
        upper = iter(_evaluate_map(op.upperBoundsMap.data, operands[split:]))
        loops = [
            _trips(list(islice(lower, starts)), list(islice(upper, stops)), step.value.data)
            for starts, stops, step in zip(
                op.lowerBoundsGroups.get_values(),
                op.upperBoundsGroups.get_values(),
                op.steps,
                strict=True,
            )
        ]
        return (nest_trips(loops),)


def _holds(op: affine.IfOp, operands: Constants) -> bool | None:
    condition = op.condition.data
    holds = True
    for constraint in condition.constraints:
        value = _evaluate(constraint.lhs - constraint.rhs, condition.num_dims, operands)
        if value is None:
            holds = None
        elif value < 0 and constraint.kind is not AffineConstraintKind.le:
            return False
        elif value > 0 and constraint.kind is not AffineConstraintKind.ge:
            return False
    return holds


class IfBranches(YieldsToResults):
    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        if not point.is_parent():
            return (RegionSuccessor(op),)
        return [RegionSuccessor(op if r.first_block is None else r) for r in op.regions]

    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        assert isinstance(op, affine.IfOp)
        if (holds := _holds(op, operands)) is None:
            return (InvocationBounds(0, 1),) * 2
        return [InvocationBounds(runs, runs) for runs in (int(holds), int(not holds))]


class InitOperands(RegionOperands):
    """Passes on the initial values of a loop. The other region ops have none."""

    def forwarded(self, op: Operation, successor: RegionSuccessor) -> range:
        count = len(op.results) if isinstance(op, affine.ForOp) else 0
        return range(len(op.operands) - count, len(op.operands))


class YieldOperands(RegionOperands):
    def forwarded(self, op: Operation, successor: RegionSuccessor) -> range:
        if successor.is_region() and isinstance(op.parent_op(), affine.ParallelOp):
            return range(0)
        return range(len(op.operands))


def _build_bound(
    map: AffineMap,
    operands: Sequence[SSAValue],
    combine: type[arith.MaxSIOp | arith.MinSIOp],
    builder: Builder,
) -> SSAValue:
    bound, *others = (
        builder.insert(
            affine.ApplyOp(operands, AffineMapAttr(AffineMap(map.num_dims, map.num_symbols, (e,))))
        ).result
        for e in map.results
    )
    for other in others:
        bound = builder.insert(combine(bound, other)).result
    return bound


class ForCondition(EntryCondition):
    def inputs(self, op: Operation) -> Sequence[SSAValue]:
        assert isinstance(op, affine.ForOp)
        return (*op.lowerBoundOperands, *op.upperBoundOperands)

    def build(self, op: Operation, target: Region | int, builder: Builder) -> SSAValue:
        assert isinstance(op, affine.ForOp)
        lower = _build_bound(op.lowerBoundMap.data, op.lowerBoundOperands, arith.MaxSIOp, builder)
        upper = _build_bound(op.upperBoundMap.data, op.upperBoundOperands, arith.MinSIOp, builder)
        return builder.insert(arith.CmpiOp(lower, upper, "slt")).result

    def may_fail(self, op: Operation) -> bool:
        return Divides().may_fail(op)


class Divides(MayFail):
    def may_fail(self, op: Operation) -> bool:
        maps = (map.data for map in op.properties.values() if isinstance(map, AffineMapAttr))
        return any(
            isinstance(term, AffineBinaryOpExpr)
            and term.kind not in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
            and not (isinstance(term.rhs, AffineConstantExpr) and term.rhs.value > 0)
            for map in maps
            for result in map.results
            for term in result.dfs()
        )


@dataclass(frozen=True)
class AppliesMap(IntegerFormula):
    combined_by: Operator = Operator.MIN

    def formula(self, op: Operation) -> Formula:
        map = cast(AffineMapAttr, op.properties["map"]).data
        return extreme(self.combined_by, affine_formulas(map, op.operands))


class ForCounter(CountedLoop):
    def counters(self, op: Operation) -> list[Counter]:
        assert isinstance(op, affine.ForOp)
        start = extreme(Operator.MAX, affine_formulas(op.lowerBoundMap.data, op.lowerBoundOperands))
        stop = extreme(Operator.MIN, affine_formulas(op.upperBoundMap.data, op.upperBoundOperands))
        return [Counter(op.body.block.args[0], start, stop, op.step.value.data)]


class ParallelCounters(CountedLoop):
    def counters(self, op: Operation) -> list[Counter]:
        assert isinstance(op, affine.ParallelOp)
        lower_map = op.lowerBoundsMap.data
        split = lower_map.num_dims + lower_map.num_symbols
        lower = iter(affine_formulas(lower_map, op.operands))
        upper = iter(affine_formulas(op.upperBoundsMap.data, op.operands[split:]))
        groups = op.lowerBoundsGroups.get_values(), op.upperBoundsGroups.get_values()
        return [
            Counter(
                value,
                extreme(Operator.MAX, list(islice(lower, starts))),
                extreme(Operator.MIN, list(islice(upper, stops))),
                step.value.data,
            )
            for value, starts, stops, step in zip(op.body.block.args, *groups, op.steps)
            if starts and stops
        ]


TRAITS: TraitTable = {
    (affine.ApplyOp, affine.MinOp): [AppliesMap()],
    indexing.MaxOp: [AppliesMap(Operator.MAX)],
    tuple(DIALECT.operations): [AffineOperands()],
    (affine.ApplyOp, affine.MinOp, indexing.MaxOp): [OperandEffects(), Divides()],
    (indexing.DelinearizeIndexOp, indexing.LinearizeIndexOp): [OperandEffects(), MayFail()],
    (affine.LoadOp, affine.VectorLoadOp, memory.PrefetchOp): [OperandEffects(reads=(0,))],
    (affine.LoadOp, affine.StoreOp): [TakesAnyLayout()],
    (affine.StoreOp, affine.VectorStoreOp): [OperandEffects(writes=(1,))],
    memory.DmaStartOp: DMA_START,
    memory.DmaWaitOp: DMA_WAIT,
    (affine.ForOp, affine.IfOp, affine.ParallelOp): [InitOperands(), OperandEffects()],
    affine.ForOp: [ForBranches(), ForCondition(), ForCounter()],
    affine.IfOp: [IfBranches()],
    affine.ParallelOp: [ParallelBranches(), ParallelCounters(), ParallelLoop(), StackScope()],
    affine.YieldOp: [RegionBranchTerminatorOpTrait(), YieldOperands()],
}
