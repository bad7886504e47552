"""How the tests' own ops run, some that no dialect defines, and some that the checker lacks."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from pad_dialect import PAD
from toy_dialect import TOY, EndOp, RepeatOp, SendOp, SpreadOp, StageOp, WaitOp
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.interpreter import (
    InterpreterFunctions,
    ReturnedValues,
    impl,
    impl_terminator,
    register_impls,
)

from programs.own_memory import (
    OWN,
    AllocOp,
    DrainOp,
    FetchOp,
    FreeOp,
    GuardedCallOp,
    JoinOp,
    PhasesOp,
    PopOp,
    PushOp,
    SignalAfterOp,
    SignalBehindOp,
    SignalBothOp,
    SignalOp,
    SpawnOp,
    TaskOp,
)
from xdsl_bufopt.check.buffers import Storage
from xdsl_bufopt.check.interpreter import machine_of
from xdsl_bufopt.check.machine import HANDLERS
from xdsl_bufopt.compat.memref.ops import ReallocOp
from xdsl_bufopt.compat.vector.masking import MaskOp
from xdsl_bufopt.reading import new_context


@cache
def context():
    ctx = new_context(allow_unregistered=True)
    ctx.load_dialect(TOY)
    ctx.load_dialect(OWN)
    ctx.load_dialect(PAD)
    return ctx


_UNKNOWN_NAMES = ("touch", "same", "repeat", "end", "launch")
UNKNOWN = {name: context().get_op(f"unknown.{name}") for name in _UNKNOWN_NAMES}


def _twice(interpreter, op, args):
    machine = machine_of(interpreter)
    return machine.region(op.regions[0], machine.region(op.regions[0], args))


def _name_in(attribute):
    root, *nested = re.findall(r"@(\w+)", str(attribute))
    return SymbolRefAttr(root, nested)


def _call(interpreter, op, name, args):
    function = machine_of(interpreter).symbols.find(op, name)
    type = function.function_type
    assert (type.inputs.data, type.outputs.data) == (op.operand_types, op.result_types), name
    return interpreter.call_op(function, args)


@register_impls
@dataclass
class OwnOps(InterpreterFunctions):
    @impl(StageOp)
    def stage(self, interpreter, op, args):
        return machine_of(interpreter).region(op.body, args)

    @impl(RepeatOp)
    def repeat(self, interpreter, op, args):
        return _twice(interpreter, op, args)

    @impl(SpreadOp)
    def spread(self, interpreter, op, args):
        machine = machine_of(interpreter)
        for _ in machine.in_parallel(op, [range(2)]):
            machine.region(op.body)
        return ()

    @impl(PhasesOp)
    def phases(self, interpreter, op, args):
        for region in op.in_order():
            machine_of(interpreter).region(region)
        return ()

    @impl(SendOp)
    def send(self, interpreter, op, args):
        machine_of(interpreter).copy(*args)
        return (0,)

    @impl(WaitOp)
    def wait(self, interpreter, op, args):
        return ()

    @impl(AllocOp)
    def own_alloc(self, interpreter, op, args):
        """The checker tells device memory from the heap, so a free of the wrong kind shows."""
        type = op.buffer.type
        buffer = machine_of(interpreter).allocate(type, type.get_shape(), Storage.HEAP)
        buffer.allocation.on_device = True
        return (buffer,)

    @impl(FreeOp)
    def own_free(self, interpreter, op, args):
        machine_of(interpreter).free(args[0], on_device=True)
        return ()

    @impl(TaskOp)
    def task(self, interpreter, op, args):
        return HANDLERS["omp.task"](machine_of(interpreter), op, args)

    @impl(JoinOp)
    def join(self, interpreter, op, args):
        return HANDLERS["omp.taskwait"](machine_of(interpreter), op, args)

    @impl(SpawnOp)
    def spawn(self, interpreter, op, args):
        return HANDLERS["func.call"](machine_of(interpreter), op, args)

    @impl(GuardedCallOp)
    def guarded_call(self, interpreter, op, args):
        return _call(interpreter, op, op.callee if args[0] else _name_in(op.fallback), args)

    @impl(PushOp)
    def push(self, interpreter, op, args):
        machine_of(interpreter).copy(*args[1:])
        return ()

    @impl(SignalOp)
    def signal(self, interpreter, op, args):
        return ()

    @impl(FetchOp)
    def fetch(self, interpreter, op, args):
        machine_of(interpreter).copy(*args)
        return (0,)

    @impl(SignalAfterOp)
    def signal_after(self, interpreter, op, args):
        return ()

    @impl(SignalBehindOp)
    def signal_behind(self, interpreter, op, args):
        return ()

    @impl(SignalBothOp)
    def signal_both(self, interpreter, op, args):
        return ()

    @impl(DrainOp)
    def drain(self, interpreter, op, args):
        return ()

    @impl(PopOp)
    def pop(self, interpreter, op, args):
        return ()

    @impl_terminator(EndOp)
    def end(self, interpreter, op, args):
        return ReturnedValues(args), ()

    @impl(ReallocOp)
    def realloc(self, interpreter, op, args):
        """Before deallocation a stack buffer may grow. Those that a pass put there may not."""
        machine, (old, *sizes) = machine_of(interpreter), args
        if "from_stack" in op.attributes:
            old = machine.holding(machine.read(old), op.operands[0].type, Storage.HEAP)
        return HANDLERS[op.name](machine, op, (old, *sizes))

    @impl(MaskOp)
    def masked_write(self, interpreter, op, args):
        """Only around a `vector.transfer_write` of one dimension."""
        write = op.regions[0].block.first_op
        vector, target, start = interpreter.get_values(write.operands)
        result = target.copy() if op.results else machine_of(interpreter).read(target).copy()
        lanes = np.flatnonzero(args[0].data)
        result.put(start + lanes, vector.at(lanes))
        if op.results:
            return (result,)
        machine_of(interpreter).write(target, result)
        return ()

    # xDSL takes any unregistered op for a terminator. `None` says to go on with the next op.

    @impl_terminator(UNKNOWN["repeat"])
    def unknown_repeat(self, interpreter, op, args):
        return None, _twice(interpreter, op, args)

    @impl_terminator(UNKNOWN["end"])
    def unknown_end(self, interpreter, op, args):
        return ReturnedValues(args), ()

    @impl_terminator(UNKNOWN["launch"])
    def launch(self, interpreter, op, args):
        """Calls the function whose name is somewhere in `kernel`."""
        return None, _call(interpreter, op, _name_in(op.attributes["kernel"]), args)

    @impl_terminator(UNKNOWN["same"])
    def same(self, interpreter, op, args):
        return None, args

    @impl_terminator(UNKNOWN["touch"])
    def touch(self, interpreter, op, args):
        """Reads, writes and returns its buffer."""
        machine, (buffer, scalar) = machine_of(interpreter), args
        machine.store(buffer, [1], machine.load(buffer, [0]))
        machine.store(buffer, [0], scalar)
        return None, (buffer,)
