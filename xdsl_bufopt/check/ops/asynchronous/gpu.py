"""The gpu dialect: work that tokens put in order."""

from collections.abc import Callable
from typing import Any

from xdsl_bufopt.check.buffers import Storage
from xdsl_bufopt.check.faults import CannotRun, name_of
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.asynchronous.regions import later, run_body
from xdsl_bufopt.check.values import Dense, all_known, known, merged
from xdsl_bufopt.check.work import Token, works_of


def _on_stream(machine: Machine, op: Any, args: Values, action: Callable[[], Any]) -> Values:
    """An op that gives no token has ended when it returns."""
    work = machine.schedule.start(action, works_of(args))
    if op.results:
        return (Token([work]),)
    machine.schedule.finish([work])
    return ()


def _without_tokens(op: Any, args: Values) -> Values:
    return tuple(arg for arg, type in zip(args, op.operand_types) if "gpu.async" not in str(type))


@runs("gpu.wait")
def _gpu_wait(machine: Machine, op: Any, args: Values) -> Values:
    return _on_stream(machine, op, args, tuple)


@runs("gpu.launch")
def _launch(machine: Machine, op: Any, args: Values) -> Values:
    sizes = all_known(_without_tokens(op, args)[:6])

    def run() -> None:
        for point in machine.in_parallel(op, [range(size) for size in sizes]):
            run_body(machine, op, (*point, *sizes))

    return _on_stream(machine, op, args, later(machine, op, run))


_LAUNCH_ARGUMENTS = ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim")


@runs(*_LAUNCH_ARGUMENTS)
def _launch_argument(machine: Machine, op: Any, args: Values) -> Values:
    launch = op
    while name_of(launch) != "gpu.launch":
        if (launch := launch.parent_op()) is None:
            raise CannotRun("it is not inside a gpu.launch")
    axis = "xyz".index(str(op.get_attr_or_prop("dimension")).rstrip(">")[-1])
    position = 3 * _LAUNCH_ARGUMENTS.index(name_of(op)) + axis
    return machine.interpreter.get_values([launch.regions[0].blocks[0].args[position]])


@runs("gpu.memcpy")
def _memcpy(machine: Machine, op: Any, args: Values) -> Values:
    return _on_stream(machine, op, args, lambda: machine.copy(args[-1], args[-2]))


@runs("gpu.memset")
def _memset(machine: Machine, op: Any, args: Values) -> Values:
    buffer = known(args[-2])
    value = Dense.full(buffer.shape, args[-1], buffer.element)
    return _on_stream(machine, op, args, lambda: machine.write(buffer, value))


@runs("gpu.alloc")
def _gpu_alloc(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    shape = merged(type.get_shape(), _without_tokens(op, args))
    buffer = machine.allocate(type, shape, Storage.HEAP)
    buffer.allocation.on_device = True
    if len(op.results) == 2:
        return (buffer, Token(works_of(args)))
    machine.schedule.finish(works_of(args))
    return (buffer,)


@runs("gpu.dealloc")
def _gpu_dealloc(machine: Machine, op: Any, args: Values) -> Values:
    return _on_stream(machine, op, args, lambda: machine.free(args[-1], on_device=True))
