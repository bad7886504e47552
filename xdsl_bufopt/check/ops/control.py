"""func, cf and scf."""

from typing import Any

import numpy as np
from xdsl.interpreter import ReturnedValues, Successor

from xdsl_bufopt.check.faults import CannotRun, FailedAssertion, FaultKind
from xdsl_bufopt.check.machine import Machine, Values, loop_range, runs
from xdsl_bufopt.check.ops.declarations import call_declaration
from xdsl_bufopt.check.ops.tensor import insert_slice
from xdsl_bufopt.check.values import element_of, integers, known, merged

MAX_CALL_DEPTH = 1000


def call(machine: Machine, function: Any, args: Values) -> Values:
    interpreter, name = machine.interpreter, function.sym_name.data
    if function.is_declaration:
        if name not in interpreter._impls._external_funcs_dict:
            return call_declaration(machine, function, args)
        return interpreter.call_external(name, function, args)
    if machine.call_depth >= MAX_CALL_DEPTH:
        raise CannotRun(f"calls nest deeper than the limit of {MAX_CALL_DEPTH}")
    machine.call_depth += 1
    interpreter.push_scope(name)
    with machine.stack_scope():
        machine.op = function
        results = machine.region(function.body, args)
    interpreter.pop_scope()
    machine.call_depth -= 1
    return results


@runs("func.call")
def _call(machine: Machine, op: Any, args: Values) -> Values:
    return call(machine, machine.symbols.find(op, op.callee), args)


@runs("func.constant")
def _function(machine: Machine, op: Any, args: Values) -> Values:
    return (machine.symbols.find(op, op.value),)


@runs("func.call_indirect")
def _call_indirect(machine: Machine, op: Any, args: Values) -> Values:
    return call(machine, known(args[0]), args[1:])


@runs(
    "func.return",
    "scf.yield",
    "scf.condition",
    "scf.reduce",
    "scf.reduce.return",
    "affine.yield",
    "linalg.yield",
    "tensor.yield",
    "memref.alloca_scope.return",
    "memref.atomic_yield",
    "async.return",
    "async.yield",
    "acc.yield",
    "acc.terminator",
    "omp.terminator",
    "gpu.terminator",
)
def _leave(machine: Machine, op: Any, args: Values) -> ReturnedValues:
    return ReturnedValues(args)


@runs("cf.assert")
def _assert(machine: Machine, op: Any, args: Values) -> Values:
    if not known(args[0]):
        raise FailedAssertion(FaultKind.UNDEFINED_BEHAVIOUR, f"fails: {op.msg.data}")
    return ()


@runs("cf.br")
def _branch(machine: Machine, op: Any, args: Values) -> Successor:
    return Successor(op.successors[0], args)


def _take(op: Any, taken: int, args: Values) -> Successor:
    """The operands are the selector, then those of each successor in turn."""
    start = 1 + sum(len(block.args) for block in list(op.successors)[:taken])
    block = op.successors[taken]
    return Successor(block, args[start : start + len(block.args)])


@runs("cf.cond_br")
def _branch_if(machine: Machine, op: Any, args: Values) -> Successor:
    return _take(op, 0 if known(args[0]) else 1, args)


def _case(op: Any, name: str, selector: int) -> int:
    """0 for the default, and else the number of the case, from 1."""
    modulus = 2 ** element_of(op.operands[0].type).width
    cases = [case % modulus for case in integers(op, name)]
    value = known(selector) % modulus
    return cases.index(value) + 1 if value in cases else 0


@runs("cf.switch")
def _switch(machine: Machine, op: Any, args: Values) -> Successor:
    return _take(op, _case(op, "case_values", args[0]), args)


@runs("scf.index_switch")
def _index_switch(machine: Machine, op: Any, args: Values) -> Values:
    return machine.region(op.regions[_case(op, "cases", args[0])])


@runs("scf.if")
def _if(machine: Machine, op: Any, args: Values) -> Values:
    return machine.region(op.regions[0 if known(args[0]) else 1])


@runs("scf.execute_region")
def _execute_region(machine: Machine, op: Any, args: Values) -> Values:
    return machine.region(op.regions[0])


@runs("scf.for")
def _for(machine: Machine, op: Any, args: Values) -> Values:
    bounds, carried = args[:3], args[3:]
    half = 2 ** (element_of(op.operands[0].type).width - 1)
    if "unsignedCmp" in op.properties:
        bounds = [known(bound) % (2 * half) for bound in bounds]
    for (index,) in machine.grid([loop_range(*bounds)]):
        carried = machine.region(op.body, ((index + half) % (2 * half) - half, *carried))
    return carried


@runs("scf.while")
def _while(machine: Machine, op: Any, args: Values) -> Values:
    while True:
        condition, *passed = machine.region(op.before_region, args)
        if not known(condition):
            return tuple(passed)
        args = machine.region(op.after_region, passed)


@runs("scf.parallel")
def _parallel(machine: Machine, op: Any, args: Values) -> Values:
    rank = len(op.body.block.args)
    ranges = [loop_range(*args[dim : 3 * rank : rank]) for dim in range(rank)]
    totals, reducers = args[3 * rank :], op.body.block.last_op.regions
    for point in machine.in_parallel(op, ranges):
        parts = machine.region(op.body, point)
        # Reductions are serialised, so they cannot race with each other.
        run = machine.parallel_runs.pop()
        totals = tuple(
            machine.region(reducer, pair)[0] for reducer, *pair in zip(reducers, totals, parts)
        )
        machine.parallel_runs.append(run)
    return totals


@runs("scf.forall.in_parallel")
def _in_parallel(machine: Machine, op: Any, args: Values) -> ReturnedValues:
    """Hands each insertion, with the values of its operands, to the loop."""
    inserts = list(op.regions[0].block.ops)
    if any(insert.name != "tensor.parallel_insert_slice" for insert in inserts):
        raise CannotRun("it may hold only tensor.parallel_insert_slice")
    values = machine.interpreter.get_values
    return ReturnedValues(tuple((insert, values(insert.operands)) for insert in inserts))


@runs("scf.forall")
def _forall(machine: Machine, op: Any, args: Values) -> Values:
    rest = iter(args)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    ranges = list(map(loop_range, *[merged(integers(op, name), rest) for name in names]))
    shared = tuple(rest)
    results = tuple(tensor.copy() for tensor in shared)
    writers = [np.zeros(tensor.shape, np.int32) for tensor in shared]
    for iteration, point in enumerate(machine.in_parallel(op, ranges), 1):
        for insert, operands in machine.region(op.body, (*point, *shared)):
            machine.op = insert
            index = insert.operands[1].index - len(ranges)
            where = insert_slice(insert, operands, results[index])
            if not np.isin(writers[index][where], (0, iteration)).all():
                detail = "writes an element that another iteration of scf.forall writes"
                machine.report(FaultKind.RACE, detail)
            writers[index][where] = iteration
        machine.op = op
    return results
