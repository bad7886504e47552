"""Ops that the passes know by their traits alone."""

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

from xdsl_bufopt import ParallelLoop, RegionOperands, StartsWork, Ticket, WaitsForWork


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


class Sends(StartsWork):
    def tickets(self, op):
        return [Ticket("toy", tuple(op.results))]


class Waits(WaitsForWork):
    def awaited(self, op):
        return [Ticket("toy", tuple(op.operands))]


@irdl_op_definition
class SendOp(IRDLOperation):
    name = "toy.send"
    buffers = var_operand_def()
    ticket = results_def()
    traits = traits_def(Sends())


@irdl_op_definition
class WaitOp(IRDLOperation):
    name = "toy.wait"
    ticket = var_operand_def()
    traits = traits_def(Waits())


TOY = Dialect("toy", [StageOp, RepeatOp, SpreadOp, EndOp, SendOp, WaitOp])
