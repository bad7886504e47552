"""
The traits of OpenMP's constructs. Only a task outlasts its op.

`nowait` lets other threads go on, but the thread that runs a region has left it when its op
returns. An op for a target device is a task if it has `nowait`. A buffer that is mapped escapes.
"""

from collections.abc import Sequence

from xdsl.dialects import omp
from xdsl.ir import Operation

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.work import Synchronous
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.work import StartsOpaqueWork, StartsWork, Ticket, WaitsForWork

KIND = "omp.task"


def _is_set(op: Operation, flag: str) -> bool:
    return op.get_attr_or_prop(flag) is not None


class Task(StartsWork):
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        return (Ticket(KIND, ()),)


class Taskloop(Task):
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        return super().tickets(op) if _is_set(op, "nogroup") else None


class TargetTask(StartsOpaqueWork):
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        return (Ticket(KIND, ()),) if _is_set(op, "nowait") else None


class WaitsForTasks(WaitsForWork):
    def awaited(self, op: Operation) -> Sequence[Ticket]:
        # With `depend`, the op waits for only some of the tasks.
        return () if op.operands or _is_set(op, "nowait") else (Ticket(KIND),)


class JoinsTasks(WaitsForWork):
    """The op ends in a barrier, or is a group of tasks."""

    def joined(self, op: Operation) -> Sequence[str]:
        return () if _is_set(op, "nowait") or _is_set(op, "nogroup") else (KIND,)


_PARALLEL = [Synchronous(), ParallelLoop()]

TRAITS: TraitTable = {
    omp.ParallelOp: [*_PARALLEL, JoinsTasks()],
    (omp.TeamsOp, omp.DistributeOp, omp.WsLoopOp, omp.SimdOp, omp.LoopNestOp): _PARALLEL,
    "omp.loop": _PARALLEL,
    "omp.sections": _PARALLEL,
    "omp.section": _PARALLEL,
    (omp.MasterOp, omp.MaskedOp): [Synchronous()],
    "omp.critical": [Synchronous()],
    "omp.ordered.region": [Synchronous()],
    (omp.SingleOp, omp.TaskgroupOp): [Synchronous(), JoinsTasks()],
    omp.TaskOp: [Task()],
    (omp.TargetOp, omp.TargetUpdateOp, omp.TargetExitDataOp): [TargetTask()],
    omp.TaskloopOp: [Taskloop(), JoinsTasks(), ParallelLoop()],
    (omp.TaskwaitOp, omp.BarrierOp): [WaitsForTasks()],
}
