"""The tensors whose buffer the program may free itself."""

from collections.abc import Set

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.heirs import local_heirs, tensor_givers, tensor_slots
from xdsl_bufopt.interfaces.bufferization import Bufferizable, Retention
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.support.graphs import reached


def frees_tensor(op: Operation, index: int) -> bool:
    model = trait_of(op, Bufferizable)
    if model is None or model.retention(op, index) is not Retention.WRITTEN:
        return False
    return not model.reads(op, index)


def freed_tensors(program: Program) -> Set[SSAValue]:
    freed = [slot.value for slot in tensor_slots(program) if frees_tensor(*slot)]
    givers = tensor_givers(program) if freed else {}
    for body in program.bodies() if freed else ():
        for call in body.calls:
            callee = program.callee(call)
            for end in program.body(callee).returns if callee is not None else ():
                for result, returned in zip(call.results, end.operands):
                    givers.setdefault(result, []).append(returned)
    return reached(freed, lambda value: givers.get(value, ())).keys()


def freed_and_heirs(program: Program) -> Set[SSAValue]:
    """The `freed_tensors`, and those of the same functions that may get their buffers."""
    if program.freed_heirs is None:
        found = reached(freed_tensors(program), lambda value: local_heirs(program, value))
        program.freed_heirs = found.keys()
    return program.freed_heirs
