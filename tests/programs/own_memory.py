"""A user's allocator, and a user's task whose region also says how control flows through it."""

from toy_dialect import RegionOp, RunsOnce
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def

from xdsl_bufopt import Allocation, Deallocation, FreedBy, StartsWork, Ticket, WaitsForWork


@irdl_op_definition
class FreeOp(IRDLOperation):
    name = "own.free"
    buffer = operand_def()
    traits = traits_def(Deallocation())


@irdl_op_definition
class AllocOp(IRDLOperation):
    name = "own.alloc"
    buffer = result_def()
    traits = traits_def(Allocation(), FreedBy(FreeOp))


class StartsTask(StartsWork):
    def tickets(self, op):
        return [Ticket("own")]


class JoinsTasks(WaitsForWork):
    def awaited(self, op):
        return [Ticket("own")]


@irdl_op_definition
class TaskOp(RegionOp):
    name = "own.task"
    traits = traits_def(StartsTask(), RunsOnce())


@irdl_op_definition
class JoinOp(IRDLOperation):
    name = "own.join"
    traits = traits_def(JoinsTasks())


OWN = Dialect("own", [AllocOp, FreeOp, TaskOp, JoinOp])
