"""The async dialect: tokens, values and groups."""

from typing import Any

from xdsl.dialects.builtin import SymbolRefAttr

from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.asynchronous.regions import later, run_body
from xdsl_bufopt.check.work import Token, works_of


def _value(future: Any) -> Any:
    if not isinstance(future, Token) or future.result is None:
        raise CannotRun("it awaits a value that no async.execute gave")
    return future.value


@runs("async.execute")
def _execute(machine: Machine, op: Any, args: Values) -> Values:
    futures = args[len(args) - len(op.regions[0].blocks[0].args) :]
    action = later(machine, op, lambda: run_body(machine, op, [*map(_value, futures)]))
    work = machine.schedule.start(action, works_of(args))
    return (Token([work]), *(Token([work], n) for n in range(len(op.results) - 1)))


@runs("async.call")
def _call(machine: Machine, op: Any, args: Values) -> Values:
    name = op.get_attr_or_prop("callee")
    callee = (
        machine.symbols.find_unregistered(op, name) if isinstance(name, SymbolRefAttr) else None
    )
    if callee is None or not callee.regions or callee.regions[0].first_block is None:
        raise CannotRun("its callee is no async.func with a body")
    # Only the first result may be a token. Each of the others is a value.
    tokens = sum(str(type) == "!async.token" for type in op.result_types[:1])
    action = later(machine, callee, lambda: run_body(machine, callee, args))
    work = machine.schedule.start(action)
    return tuple(
        Token([work], None if n < 0 else n) for n in range(-tokens, len(op.results) - tokens)
    )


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
