"""The uses of tensors after which the program may go on reading their buffers."""

from collections.abc import Set

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.callers import functions_given_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.heirs import (
    has_unknown_flow,
    local_heirs,
    tensor_givers,
    tensor_slots,
)
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor, tensor_positions
from xdsl_bufopt.interfaces.functions import (
    argument_attribute,
    has_body,
    signature_of,
    takes_a_function,
)
from xdsl_bufopt.interfaces.work import KEEPS, is_asynchronous
from xdsl_bufopt.support.graphs import reached


def keeping_slots(program: Program) -> Set[Slot]:
    """
    The operands whose buffer may be read after their op, once that is bufferized. An op that stays
    on tensors for now is given a view of the buffer, which must then not change either.
    """
    keeping = {
        Slot(op, index)
        for body in program.bodies()
        for op in body.ops
        for index in tensor_positions(op.operands)
        if is_lasting_use(body, op, index) or _keeps(program, op, index)
    }
    slots, givers = list(tensor_slots(program)), tensor_givers(program) if keeping else {}
    for value in {slot.value for slot in slots} if keeping else ():
        for heir in local_heirs(program, value):
            givers.setdefault(heir, []).append(value)

    def kept_tensors() -> Set[SSAValue]:
        return reached((slot.value for slot in keeping), lambda v: givers.get(v, ())).keys()

    kept = kept_tensors()
    ops = (op for body in program.bodies() for op in body.ops)
    given = {function for op in ops for function in functions_given_by(program, op)}
    if any(_kept_parameters(function, kept) for function in given):
        keeping.update(slot for slot in slots if takes_a_function(slot.op))
        kept = kept_tensors()
    for body in program.bodies() if kept else ():
        for call in body.calls:
            if (callee := program.callee(call)) is not None:
                keeping.update(Slot(call, index) for index in _kept_parameters(callee, kept))
    return keeping


def is_lasting_use(body: Body, op: Operation, index: int) -> bool:
    """Whether the op may use the operand at any later time, because of when it runs."""
    deferred = body.place_of(op).scope.deferred
    is_captured = deferred and not deferred.contains(body.definition_of(op.operands[index]).scope)
    return bool(is_captured) or is_asynchronous(op)


def kept_by_declaration(function: Operation) -> list[int]:
    """The tensor arguments that are marked as kept, or that may come back as a buffer."""
    type = signature_of(function)
    returns_buffer = any(map(is_buffer, type.outputs))
    return [
        index
        for index, input in enumerate(type.inputs)
        if is_tensor(input)
        if returns_buffer or argument_attribute(function, index, KEEPS) is not None
    ]


def _keeps(program: Program, op: Operation, index: int) -> bool:
    if (model := model_of(op)) is not None:
        return model.retention(op, index) is not None and model.reads(op, index)
    if (callee := program.callee(op)) is not None:
        return not has_body(callee) and index in kept_by_declaration(callee)
    return has_unknown_flow(op) and any(map(is_buffer, op.result_types))


def _kept_parameters(function: Operation, kept: Set[SSAValue]) -> list[int]:
    if (entry := function.regions[0].first_block) is None:
        return kept_by_declaration(function)
    return [index for index in tensor_positions(entry.args) if entry.args[index] in kept]
