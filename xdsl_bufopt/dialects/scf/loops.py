"""Control flow of `scf.for`, `scf.while`, `scf.parallel` and `scf.forall`."""

from collections.abc import Sequence
from typing import cast

from xdsl.builder import Builder
from xdsl.dialects import scf
from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import InvocationBounds, RegionBranchOpTrait, RegionBranchPoint, RegionSuccessor

from xdsl_bufopt.compat.scf.forall import ForallOp
from xdsl_bufopt.compat.scf.unsigned import is_unsigned
from xdsl_bufopt.dialects.common.regions import Constants, YieldsToResults
from xdsl_bufopt.dialects.common.trip_counts import NEVER, integer, nest_trips, trips
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.control_flow import EntryCondition, ParallelLoop, RegionOperands
from xdsl_bufopt.interfaces.integers import CountedLoop, Counter, RefusesConstants, width_of


class CountedFlow(RegionBranchOpTrait):
    """A loop of one region, whose last arguments and whose results are the carried values."""

    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        return RegionSuccessor(op.regions[0]), RegionSuccessor(op)

    @classmethod
    def entry_successor_regions(
        cls, op: Operation, operands: Constants
    ) -> Sequence[RegionSuccessor]:
        (bounds,) = cls.region_invocation_bounds(op, operands)
        if bounds == NEVER:
            return (RegionSuccessor(op),)
        # The initial values of a parallel loop reach its results however often it runs.
        if bounds.lower > 0 and not (op.results and op.has_trait(ParallelLoop)):
            return (RegionSuccessor(op.regions[0]),)
        return cls.successor_regions(op, RegionBranchPoint.PARENT)

    @classmethod
    def successor_inputs(cls, op: Operation, successor: RegionSuccessor) -> Sequence[SSAValue]:
        if successor.is_operation():
            return op.results
        arguments = op.regions[0].block.args
        return arguments[len(arguments) - len(op.results) :]


class ForFlow(CountedFlow):
    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        lower, upper, step = map(integer, operands[:3])
        return (trips(lower, upper, step, width_of(op.operands[0].type), is_unsigned(op)),)


class ForCondition(EntryCondition):
    def inputs(self, op: Operation) -> Sequence[SSAValue]:
        return op.operands[0], op.operands[1]

    def build(self, op: Operation, target: Region | int, builder: Builder) -> SSAValue:
        from xdsl.dialects import arith

        lower, upper = self.inputs(op)
        return builder.insert(
            arith.CmpiOp(lower, upper, "ult" if is_unsigned(op) else "slt")
        ).result


class WhileFlow(RegionBranchOpTrait):
    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        before, after = op.regions
        if point.terminator is not None and point.terminator.parent_region() is before:
            return RegionSuccessor(after), RegionSuccessor(op)
        return (RegionSuccessor(before),)

    @classmethod
    def successor_inputs(cls, op: Operation, successor: RegionSuccessor) -> Sequence[SSAValue]:
        return op.results if successor.region is None else successor.region.block.args

    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        return InvocationBounds(1, None), InvocationBounds.UNKNOWN


class ParallelFlow(YieldsToResults, CountedFlow):
    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        rank = len(cast(scf.ParallelOp, op).step)
        known = [integer(operand) for operand in operands]
        return (
            nest_trips(trips(known[i], known[rank + i], known[2 * rank + i]) for i in range(rank)),
        )


class ForallFlow(CountedFlow):
    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        # The dynamic bounds are the leading operands, in this order.
        dynamic = map(integer, operands)
        lower, upper, step = (
            [bound if isinstance(bound, int) else next(dynamic) for bound in bounds]
            for bounds in cast(ForallOp, op).bounds()
        )
        return (nest_trips(map(trips, lower, upper, step)),)


class InitialValues(RegionOperands):
    """The op's last operands, one for each result, go to every successor that takes values."""

    def forwarded(self, op: Operation, successor: RegionSuccessor) -> range:
        if successor.is_region() and isinstance(op, scf.ParallelOp):
            return range(0)
        return range(len(op.operands) - len(op.results), len(op.operands))


class ForCounter(CountedLoop):
    def counters(self, op: Operation) -> list[Counter]:
        return [] if is_unsigned(op) else [Counter(op.regions[0].block.args[0], *op.operands[:3])]


class PositiveSteps(RefusesConstants):
    def refused(self, op: Operation) -> list[int]:
        assert isinstance(op, scf.ParallelOp)
        steps = enumerate(map(integer_of, op.step), len(op.lowerBound) + len(op.upperBound))
        return [position for position, step in steps if step is not None and step <= 0]


class GridCounters(CountedLoop):
    def counters(self, op: Operation) -> list[Counter]:
        if isinstance(op, scf.ParallelOp):
            starts, stops, steps = op.lowerBound, op.upperBound, op.step
        else:
            starts, stops, steps = cast(ForallOp, op).bounds()
        return list(map(Counter, op.regions[0].block.args, starts, stops, steps))
