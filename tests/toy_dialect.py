"""Region ops that the passes know by their traits alone."""

from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, region_def, traits_def, var_operand_def
from xdsl.irdl import var_result_def as results_def
from xdsl.traits import (
    InvocationBounds,
    IsTerminator,
    Pure,
    RecursiveMemoryEffect,
    RegionBranchOpTrait,
    RegionBranchTerminatorOpTrait,
    RegionSuccessor,
)

from xdsl_bufopt import ParallelLoop, RegionOperands


class RunsOnce(RegionBranchOpTrait):
    @classmethod
    def successor_regions(cls, op, point):
        return [RegionSuccessor(op.body if point.is_parent() else op)]

    @classmethod
    def successor_inputs(cls, op, successor):
        return op.body.block.args if successor.is_region() else op.results

    @classmethod
    def region_invocation_bounds(cls, op, operands):
        return [InvocationBounds(1, 1)]


class Repeats(RunsOnce):
    @classmethod
    def successor_regions(cls, op, point):
        return [RegionSuccessor(op.body), RegionSuccessor(op)]

    @classmethod
    def region_invocation_bounds(cls, op, operands):
        return [InvocationBounds.UNKNOWN]


class RegionOp(IRDLOperation):
    inits = var_operand_def()
    outs = results_def()
    body = region_def("single_block")


@irdl_op_definition
class StageOp(RegionOp):
    name = "toy.stage"
    traits = traits_def(RunsOnce(), RegionOperands(), RecursiveMemoryEffect())


@irdl_op_definition
class RepeatOp(RegionOp):
    name = "toy.repeat"
    traits = traits_def(Repeats(), RegionOperands(), RecursiveMemoryEffect())


@irdl_op_definition
class SpreadOp(RegionOp):
    name = "toy.spread"
    traits = traits_def(Repeats(), ParallelLoop(), RecursiveMemoryEffect())


@irdl_op_definition
class EndOp(IRDLOperation):
    name = "toy.end"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), RegionBranchTerminatorOpTrait(), RegionOperands(), Pure())


TOY = Dialect("toy", [StageOp, RepeatOp, SpreadOp, EndOp])
