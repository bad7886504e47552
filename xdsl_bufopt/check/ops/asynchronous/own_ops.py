"""Users' ops that start work or wait for it."""

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import MemoryEffectKind

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Machine, Values
from xdsl_bufopt.check.ops.asynchronous.regions import later
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.work import Label, Token, key_of
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork


def run_own_op(machine: Machine, op: Operation, args: Values, run: Callable[[Values], Any]) -> Any:
    """Calls `run`, the op's implementation, at the moment that its traits allow."""
    schedule = machine.schedule
    values: dict[Any, Any] = dict(zip(op.operands, args))

    def label(ticket: Ticket) -> Label:
        if ticket.key is None:
            return ticket.kind, None
        parts = (
            part if not isinstance(part, SSAValue)
            else values[part] if part in values
            else machine.interpreter.get_values([part])[0]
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
        ends_one = ticket.is_counted and ticket.key is not None
        (schedule.wait_for_oldest if ends_one else schedule.wait)(*label(ticket))
    follows = starts.follows(op) if starts else ()
    after = [work for ticket in follows for work in schedule.labelled(*label(ticket))]
    if (tickets := starts.tickets(op) if starts else None) is None:
        schedule.finish(after)
        return action()
    if not after:
        reserved += _reserve_outputs(machine, op, values)
    work = schedule.start(later(machine, op, action), after)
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
