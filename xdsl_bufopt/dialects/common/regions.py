"""Control flow that the region ops of several dialects share."""

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import InvocationBounds, RegionBranchOpTrait, RegionBranchPoint, RegionSuccessor

from xdsl_bufopt.dialects.common.trip_counts import ONCE

Constants = Sequence[Attribute | None]
"""For each operand, its value if that is known."""


class YieldsToResults(RegionBranchOpTrait):
    """No value is passed into the op's regions, so only its results receive any."""

    @classmethod
    def successor_inputs(cls, op: Operation, successor: RegionSuccessor) -> Sequence[SSAValue]:
        return op.results if successor.is_operation() else ()


class RunsOnce(YieldsToResults):
    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        return (RegionSuccessor(op.regions[0] if point.is_parent() else op),)

    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        return (ONCE,)


def negation(builder: Builder, condition: SSAValue) -> SSAValue:
    # Imported here, so that a program without arith does not pay for loading it.
    from xdsl.dialects import arith

    true = builder.insert(arith.ConstantOp(IntegerAttr.from_bool(True)))
    return builder.insert(arith.XOrIOp(condition, true)).result
