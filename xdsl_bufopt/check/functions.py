"""The ops of this package as `InterpreterFunctions`, for any xDSL `Interpreter`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    impl,
    impl_callable,
    impl_terminator,
    register_impls,
)
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from xdsl_bufopt import dialects
from xdsl_bufopt.check.faults import RunLimits, Trap
from xdsl_bufopt.check.interpreter import handler_for, machine_of
from xdsl_bufopt.check.machine import Handler, Machine, Values
from xdsl_bufopt.check.ops.bufferization import run_with_tensors_in_buffers
from xdsl_bufopt.check.ops.control import call


def _run(
    handler: Handler, limits: RunLimits, interpreter: Interpreter, op: Any, args: Values
) -> Any:
    machine = machine_of(interpreter, limits)
    machine.op = op
    machine.spend(1)
    try:
        with np.errstate(all="ignore"):
            return run_with_tensors_in_buffers(handler, machine, op, args)
    except Trap as trap:
        machine.report(trap.kind, trap.detail)
        raise


def _call_and_finish(machine: Machine, function: FuncOp, args: Values) -> Values:
    results = call(machine, function, args)
    if not machine.call_depth:
        machine.schedule.finish_all()
    return results


def _method(op_type: type[Operation], handler: Handler) -> Any:
    def run(self: Any, interpreter: Interpreter, op: Operation, args: Values) -> Any:
        return _run(handler, self.limits, interpreter, op, args)

    def end_block(self: Any, interpreter: Interpreter, op: Operation, args: Values) -> Any:
        return run(self, interpreter, op, args), ()

    if op_type.has_trait(IsTerminator):
        return impl_terminator(op_type)(end_block)
    return impl(op_type)(run)


def _with_every_op(functions: Any) -> Any:
    for name in dialects.NAMES:
        for op_type in dialects.load(name).operations:
            if handler := handler_for(op_type):
                setattr(functions, f"run_{op_type.name}", _method(op_type, handler))
    return functions


@register_impls
@_with_every_op
@dataclass
class CheckedFunctions(InterpreterFunctions):
    """A fatal fault raises `Trap`. `machine_of(interpreter)` has the faults and the counts."""

    limits: RunLimits = RunLimits()

    @impl_callable(FuncOp)
    def call_function(self, interpreter: Interpreter, op: FuncOp, args: Values) -> Values:
        return _run(_call_and_finish, self.limits, interpreter, op, args)
