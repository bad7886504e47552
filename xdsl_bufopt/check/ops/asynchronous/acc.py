"""The acc dialect: work in numbered queues."""

from collections.abc import Callable
from functools import partial
from typing import Any

from xdsl_bufopt.check.faults import CannotRun, name_of
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.asynchronous.regions import has_clause, later, run_body, segments
from xdsl_bufopt.check.values import all_known, integers, known
from xdsl_bufopt.check.work import Work

_ACC_DEFAULT_QUEUE, _ACC_SYNCHRONOUS = -1, -2


def _enqueue(machine: Machine, action: Callable[[], Any], queue: int, after: list[Work]) -> None:
    schedule = machine.schedule
    if queue == _ACC_SYNCHRONOUS:
        schedule.finish([schedule.start(action, after)])
    else:
        schedule.start(action, after + schedule.latest("acc", queue), [("acc", queue)])


def _queue(operands: Values, is_default: bool) -> int:
    if len(operands) > 1:
        raise CannotRun("its queue depends on the type of device")
    return known(operands[0]) if operands else (_ACC_SYNCHRONOUS, _ACC_DEFAULT_QUEUE)[is_default]


def _queued(machine: Machine, queues: Values, is_all: bool) -> list[Work]:
    if is_all:
        return machine.schedule.latest_of_each("acc")
    return [work for queue in all_known(queues) for work in machine.schedule.latest("acc", queue)]


@runs("acc.parallel", "acc.serial", "acc.kernels")
def _compute(machine: Machine, op: Any, args: Values) -> Values:
    queues, waits, *rest = segments(op, args)
    if any(integers(op, "hasWaitDevnum")):
        waits = waits[1:]
    condition = rest[0 if name_of(op) == "acc.serial" else 3]
    # Under a false `if`, the host runs the region itself.
    queue = (
        _queue(queues, has_clause(op, "asyncOnly"))
        if all(all_known(condition))
        else _ACC_SYNCHRONOUS
    )
    after = _queued(machine, waits, has_clause(op, "waitOnly"))
    _enqueue(machine, later(machine, op, partial(run_body, machine, op)), queue, after)
    return ()


@runs("acc.wait")
def _acc_wait(machine: Machine, op: Any, args: Values) -> Values:
    waits, queue, _, condition, *_ = segments(op, args)
    if all(all_known(condition)):
        after = _queued(machine, waits, not waits)
        _enqueue(machine, tuple, _queue(queue, has_clause(op, "async")), after)
    return ()
