"""DMA, async, acc, omp and gpu, and users' ops that start work or wait for it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from math import prod
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import MemoryEffectKind

from xdsl_bufopt.check.buffers import Buffer, Storage
from xdsl_bufopt.check.faults import CannotRun, FaultKind, Trap, name_of, undefined_behaviour
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.affine import apply_maps
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.values import UNDEFINED, Dense, all_known, integers, known, merged
from xdsl_bufopt.check.work import Label, Token, Work, key_of, works_of
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork

_ACC_DEFAULT_QUEUE, _ACC_SYNCHRONOUS = -1, -2
_Address = tuple[Buffer, Values]


def _later(machine: Machine, op: Operation, action: Callable[[], Any]) -> Callable[[], Any]:
    """`action`, with the values that the op's regions take from outside as they are now."""
    outer = [
        value
        for region in op.regions
        for inner in region.walk()
        for value in inner.operands
        if not op.is_ancestor(value.owner) or value.owner is op
    ]
    interpreter = machine.interpreter
    captured = dict(zip(outer, interpreter.get_values(outer)))

    def resume() -> Any:
        interpreter.push_scope()
        interpreter.set_values(captured.items())
        results = action()
        interpreter.pop_scope()
        return results

    return resume


def _segments(op: Operation, args: Values) -> list[Values]:
    rest = iter(args)
    sizes = integers(op, "operandSegmentSizes")
    if sum(sizes) != len(args):
        raise CannotRun("its operandSegmentSizes do not match its operands")
    # An unregistered op without operands may leave the sizes out.
    return [tuple(islice(rest, size)) for size in sizes] or [()] * 12


def _has(op: Operation, name: str) -> bool:
    return op.get_attr_or_prop(name) is not None


def _body(machine: Machine, op: Operation, arguments: Sequence[Any] = ()) -> Values:
    block = op.regions[0].first_block
    if block is not None and len(block.args) != len(arguments):
        raise CannotRun("the interpreter does not know the arguments of its region")
    return machine.region(op.regions[0], arguments)


# DMA


def _addresses(op: Any, args: Values) -> tuple[list[_Address], Values]:
    """Each buffer with its indices, and the other operands."""
    maps = [op.get_attr_or_prop(f"{name}_map") for name in ("src", "dst", "tag")]
    maps = [each.data for each in maps if each is not None]
    addresses: list[_Address] = []
    sizes: list[int] = []
    rest = iter(all_known(args))
    for value in rest:
        if not isinstance(value, Buffer):
            sizes.append(value)
        elif maps:
            map = maps.pop(0)
            (indices,) = apply_maps([map], tuple(islice(rest, map.num_dims + map.num_symbols)))
            addresses.append((value, indices))
        else:
            addresses.append((value, tuple(islice(rest, len(value.shape)))))
    return addresses, tuple(sizes)


def _cells(machine: Machine, address: _Address, count: int, stride: int, chunk: int) -> Any:
    """The indices of `count` elements in row-major order, `chunk` of them every `stride`."""
    buffer, start = address
    machine.cell(buffer, start)
    first = sum(index * prod(buffer.shape[dim + 1 :]) for dim, index in enumerate(start))
    steps = np.arange(count)
    flat = first + steps // chunk * stride + steps % chunk
    if flat.min() < 0 or flat.max() >= prod(buffer.shape):
        raise Trap(FaultKind.OUT_OF_BOUNDS, f"transfers past the end of {buffer.allocation}")
    if not buffer.shape:
        return [()] * count
    return np.transpose(np.unravel_index(flat, buffer.shape)).tolist()


def _memory_space(type: Any) -> int:
    return type.memory_space.value.data if isinstance(type.memory_space, IntegerAttr) else 0


@runs("memref.dma_start", "affine.dma_start")
def _dma_start(machine: Machine, op: Any, args: Values) -> Values:
    (source, target, tag), (count, *strided) = _addresses(op, args)
    if count < 0 or (strided and strided[1] <= 0):
        raise undefined_behaviour(f"has the sizes {[count, *strided]}")
    spaces = [_memory_space(type) for type in op.operand_types if type.name == "memref"]
    # The stride is that of the slower memory, which has the lower number.
    patterns = [strided or (1, 1), (1, 1)][:: 1 if spaces[0] <= spaces[1] else -1]

    # The engine may write from now on, so no other buffer may have these addresses meanwhile.
    space, reserved = target[0].allocation.space, []
    if space and count:
        machine.spend(count)
        places = _cells(machine, target, count, *patterns[1])
        reserved = [machine.cell(target[0], where) for where in places]
    for cell in reserved:
        space.take(cell)

    def transfer() -> None:
        machine.spend(count)
        for cell in reserved:
            space.require_kept(cell, "is still filling")
        if count:
            reads = _cells(machine, source, count, *patterns[0])
            values = [machine.load(source[0], where) for where in reads]
            for where, value in zip(_cells(machine, target, count, *patterns[1]), values):
                machine.store(target[0], where, value)
        # What the engine leaves in the tag is its own affair.
        machine.store(*tag, UNDEFINED, Access.ATOMIC)

    machine.schedule.start(transfer, labels=[("dma", key_of(machine.cell(*tag)))])
    return ()


@runs("memref.dma_wait", "affine.dma_wait")
def _dma_wait(machine: Machine, op: Any, args: Values) -> Values:
    (tag,), _ = _addresses(op, args)
    machine.check(cell := machine.cell(*tag), Access.READ)
    machine.schedule.wait_for_oldest("dma", key_of(cell))
    return ()


# async


def _value(future: Any) -> Any:
    if not isinstance(future, Token) or future.result is None:
        raise CannotRun("it awaits a value that no async.execute gave")
    return future.value


@runs("async.execute")
def _execute(machine: Machine, op: Any, args: Values) -> Values:
    futures = args[len(args) - len(op.regions[0].blocks[0].args) :]
    action = _later(machine, op, lambda: _body(machine, op, [*map(_value, futures)]))
    work = machine.schedule.start(action, works_of(args))
    return (Token([work]), *(Token([work], n) for n in range(len(op.results) - 1)))


@runs("async.await", "async.await_all")
def _await(machine: Machine, op: Any, args: Values) -> Values:
    machine.schedule.finish(works_of(args))
    return (_value(args[0]),) if op.results else ()


@runs("async.create_group")
def _create_group(machine: Machine, op: Any, args: Values) -> Values:
    return (Token([]),)


@runs("async.add_to_group")
def _add_to_group(machine: Machine, op: Any, args: Values) -> Values:
    if not isinstance(group := args[1], Token):
        raise CannotRun("no async.create_group gave its group")
    rank = len(group.works)
    group.works += works_of(args[:1])
    return (rank,)


# acc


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
    queues, waits, *rest = _segments(op, args)
    if any(integers(op, "hasWaitDevnum")):
        waits = waits[1:]
    condition = rest[0 if name_of(op) == "acc.serial" else 3]
    # Under a false `if`, the host runs the region itself.
    queue = _queue(queues, _has(op, "asyncOnly")) if all(all_known(condition)) else _ACC_SYNCHRONOUS
    after = _queued(machine, waits, _has(op, "waitOnly"))
    _enqueue(machine, _later(machine, op, partial(_body, machine, op)), queue, after)
    return ()


@runs("acc.wait")
def _acc_wait(machine: Machine, op: Any, args: Values) -> Values:
    waits, queue, _, condition, *_ = _segments(op, args)
    if all(all_known(condition)):
        after = _queued(machine, waits, not waits)
        _enqueue(machine, tuple, _queue(queue, _has(op, "async")), after)
    return ()


# omp. A team has one thread.


def _innermost(machine: Machine, *names: str) -> Any:
    return next((s for s in reversed(machine.schedule.scopes) if s.name in names), "outermost")


def _current_task(machine: Machine) -> Any:
    return _innermost(machine, "omp.task", "omp.parallel")


def _dependences(machine: Machine, op: Any, variables: Values) -> tuple[list[Work], list[Label]]:
    """The sibling tasks that these `depend` clauses follow, and labels for later ones to find."""
    after: list[Work] = []
    labels: list[Label] = []
    for kind, variable in zip(op.get_attr_or_prop("depend_kinds") or (), variables):
        key = _current_task(machine), key_of(variable)
        only_reads = "taskdependin" in str(kind) and "taskdependinout" not in str(kind)
        after += machine.schedule.latest("omp out", key)
        after += [] if only_reads else machine.schedule.labelled("omp in", key)
        labels.append(("omp in" if only_reads else "omp out", key))
    return after, labels


@runs("omp.task")
def _task(machine: Machine, op: Any, args: Values) -> Values:
    def run() -> None:
        with machine.schedule.scope("omp.task"):
            _body(machine, op)

    _, _, variables, _, condition, *_ = _segments(op, args)
    after, labels = _dependences(machine, op, variables)
    labels.append(("omp", _current_task(machine)))
    work = machine.schedule.start(_later(machine, op, run), after, labels)
    if not all(all_known(condition)):
        machine.schedule.finish([work])
    return ()


@runs("omp.taskwait")
def _taskwait(machine: Machine, op: Any, args: Values) -> Values:
    if _has(op, "nowait"):
        raise CannotRun("the interpreter does not know its nowait clause")
    if args:
        machine.schedule.finish(_dependences(machine, op, args)[0])
    else:
        machine.schedule.wait("omp", _current_task(machine))
    return ()


@runs("omp.barrier")
def _barrier(machine: Machine, op: Any, args: Values) -> Values:
    team = _innermost(machine, "omp.parallel")
    if team != "outermost":
        machine.schedule.join(team, "omp")
    while team == "outermost" and machine.schedule.labelled("omp"):
        machine.schedule.wait("omp")
    return ()


@runs("omp.parallel", "omp.taskgroup")
def _team(machine: Machine, op: Any, args: Values) -> Values:
    with machine.stack_scope(), machine.schedule.scope(name_of(op), joins=["omp"]):
        return _body(machine, op)


@runs("omp.single", "omp.master")
def _one_thread(machine: Machine, op: Any, args: Values) -> Values:
    _body(machine, op)
    return (
        _barrier(machine, op, ()) if name_of(op) == "omp.single" and not _has(op, "nowait") else ()
    )


# gpu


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
            _body(machine, op, (*point, *sizes))

    return _on_stream(machine, op, args, _later(machine, op, run))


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


# Users' ops


def run_own_op(machine: Machine, op: Operation, args: Values, run: Callable[[Values], Any]) -> Any:
    """Calls `run`, the op's implementation, at the moment that its traits allow."""
    schedule = machine.schedule
    values: dict[Any, Any] = dict(zip(op.operands, args))

    def label(ticket: Ticket) -> Label:
        if ticket.key is None:
            return ticket.kind, None
        parts = (
            part if isinstance(part, int)
            else values[part] if part in values
            else machine.interpreter.get_values([cast(SSAValue, part)])[0]
            for part in ticket.key
        )  # fmt: skip
        return ticket.kind, tuple(map(key_of, parts))

    reserved: list[Buffer] = []

    def action() -> Any:
        for buffer in reserved:
            if space := buffer.allocation.space:
                space.require_kept(buffer, "is still filling")
        with schedule.scope(op.name, waits.joined(op) if waits else ()):
            return run(tuple(arg.value if _has_arrived(arg) else arg for arg in args))

    starts, waits = trait_of(op, StartsWork), trait_of(op, WaitsForWork)
    for ticket in waits.awaited(op) if waits else ():
        schedule.wait(*label(ticket))
    follows = starts.follows(op) if starts else ()
    after = [work for ticket in follows for work in schedule.labelled(*label(ticket))]
    if (tickets := starts.tickets(op) if starts else None) is None:
        schedule.finish(after)
        return action()
    if not after:
        reserved += _reserve_outputs(machine, op, values)
    work = schedule.start(_later(machine, op, action), after)
    for result in op.results:
        if not any(result in (ticket.key or ()) for ticket in tickets):
            raise CannotRun("it runs later, but has a result that is in none of its tickets")
        is_number = isinstance(result.type, IndexType | IntegerType)
        values[result] = work.number if is_number else Token([work], result.index)
    schedule.label(work, [*map(label, tickets)])
    return tuple(values[result] for result in op.results)


def _reserve_outputs(machine: Machine, op: Operation, values: dict[Any, Any]) -> list[Buffer]:
    """Work may write from its start on, so the fixed addresses that it only writes are its own."""
    effects = own_effects(op) or ()
    read = {each.value for each in effects if each.kind is MemoryEffectKind.READ}
    reserved: list[Buffer] = []
    for each in effects:
        if each.kind is not MemoryEffectKind.WRITE or each.value in read:
            continue
        buffer = values.get(each.value)
        if isinstance(buffer, Buffer) and buffer.bytes and (space := buffer.allocation.space):
            machine.check(buffer := buffer.in_scalars(), Access.WRITE)
            space.reserve(buffer)
            reserved.append(buffer)
    return reserved


def _has_arrived(value: Any) -> bool:
    return isinstance(value, Token) and value.result is not None and bool(value.works[0].results)
