"""An `Interpreter` that knows this package's ops from the start."""

from typing import Any

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    OpImplResult,
    ReturnedValues,
    Successor,
)
from xdsl.ir import Operation, Region

from xdsl_bufopt import dialects
from xdsl_bufopt.check.faults import CannotRun, RunLimits, name_of, undefined_behaviour
from xdsl_bufopt.check.machine import HANDLERS, Handler, Machine, Values
from xdsl_bufopt.check.ops import (  # noqa: F401
    affine,
    arithmetic,
    asynchronous,
    bufferization,
    control,
    globals,
    linalg,
    memref,
    tensor,
    traits,
    vector,
    vector_access,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.work import StartsWork, WaitsForWork

_DEFAULT_LIMITS = RunLimits()


def machine_of(interpreter: Interpreter, limits: RunLimits = _DEFAULT_LIMITS) -> Machine:
    """The interpreter's heap, faults and counts. The first call makes them, with `limits`."""
    return interpreter.get_data(
        InterpreterFunctions, "xdsl_bufopt", lambda: Machine(interpreter, limits)
    )


def handler_for(op_type: type[Operation]) -> Handler | None:
    if handler := HANDLERS.get(op_type.name):
        return handler
    if op_type.name.startswith("linalg."):
        dialects.load("linalg")
    for trait, handler in traits.BY_TRAIT.items():
        if op_type.has_trait(trait, value_if_unregistered=False):
            return handler
    return None


class CheckingInterpreter(Interpreter):
    """
    xDSL's own loop prints the whole module on an error, and opens a scope at every branch, which
    makes a cycle of branches quadratic. This one does neither, and costs nothing to set up.
    Implementations that are registered with it take precedence over its own.
    """

    def _dispatch(self, machine: Machine, op: Operation, inputs: Values) -> Any:
        machine.op = op
        machine.spend(1)
        if type(op) in self._impls._impl_dict:
            handler = self._run_registered
        elif (handler := handler_for(type(op)) or HANDLERS.get(name_of(op))) is None:
            raise CannotRun("the interpreter does not know this op")
        if machine.has_tensors_in_buffers:
            return bufferization.run_with_tensors_in_buffers(handler, machine, op, inputs)
        return handler(machine, op, inputs)

    def _run_registered(self, machine: Machine, op: Operation, inputs: Values) -> Any:
        functions, implementation = self._impls._impl_dict[type(op)]

        def run(inputs: Values) -> Any:
            result = implementation(functions, self, op, inputs)
            return result.values if result.terminator_value is None else result.terminator_value

        if has(op, StartsWork) or has(op, WaitsForWork):
            return asynchronous.run_own_op(machine, op, inputs, run)
        return run(inputs)

    def _run_op(self, op: Operation, inputs: Values) -> OpImplResult:
        result = self._dispatch(machine_of(self), op, inputs)
        if isinstance(result, ReturnedValues | Successor):
            return OpImplResult((), result)
        return OpImplResult(result, None)

    def call_op(self, op: Operation | str | SymbolRefAttr, inputs: Values = ()) -> Values:
        callee = op if isinstance(op, Operation) else self.get_op_for_symbol(op)
        if isinstance(callee, FuncOp):
            return control.call(machine_of(self), callee, inputs)
        return super().call_op(callee, inputs)

    def run_ssacfg_region(self, region: Region, args: Values, name: str = "unknown") -> Values:
        machine = machine_of(self)
        # One scope serves a whole call: in SSA form, a value is set before each use.
        values = self._ctx._local_scope
        block = region.first_block
        while block is not None:
            values.update(zip(block.args, args))
            op, block = block.first_op, None
            while op is not None:
                try:
                    inputs = tuple([values[operand] for operand in op.operands])
                except KeyError:
                    inputs = self._outer_values(machine, op)
                result = self._dispatch(machine, op, inputs)
                if type(result) is ReturnedValues:
                    return result.values
                if type(result) is Successor:
                    block, args = result
                    break
                values.update(zip(op.results, result, strict=True))
                op = op.next_op
        return ()

    def _outer_values(self, machine: Machine, op: Operation) -> Values:
        if not all(operand in self._ctx for operand in op.operands):
            machine.op = op
            # An original that does so is no program, and nothing can be held to it.
            error = CannotRun if machine.is_original else undefined_behaviour
            raise error("an operand is used before it is defined")
        return self.get_values(op.operands)
