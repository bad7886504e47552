"""
The tensors that may stand for a buffer which the program has given to them, as `to_tensor restrict
writable` does. A write into one can be seen through that buffer, even if its result is unused.
Also those whose buffer the program may free itself or go on reading, and those that bring a buffer
of the program's from another function.
"""

from collections.abc import Iterable, Iterator, Set
from itertools import repeat

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.callers import functions_given_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Bufferizable, ResultStorage, Retention, Wrapper
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor, tensor_positions
from xdsl_bufopt.interfaces.functions import (
    DirectCall,
    argument_attribute,
    has_body,
    is_function,
    signature_of,
    takes_a_function,
)
from xdsl_bufopt.interfaces.globals import AccessesGlobal
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.views import bridges_tensor_and_buffer
from xdsl_bufopt.interfaces.work import KEEPS, is_asynchronous
from xdsl_bufopt.support.graphs import reached


def external_tensors(program: Program) -> Set[SSAValue]:
    starts = [
        result
        for body in program.bodies()
        for op in body.ops
        if (model := trait_of(op, Bufferizable)) is not None
        for result in op.results
        if is_tensor(result.type) and model.storage(result) is ResultStorage.EXTERNAL
    ]

    def heirs(value: SSAValue) -> Iterator[SSAValue]:
        found = (heir for use in value.uses for heir in _heirs(program, use.operation, use.index))
        return (heir for heir in found if heir is not None and is_tensor(heir.type))

    return reached(starts, heirs).keys()


def imported_tensors(program: Program) -> Set[SSAValue]:
    """The parameters and results of calls that may stand for a buffer of the program's."""
    ops = [op for body in program.bodies() for op in body.ops]
    starts = [r for op in ops for r in op.results if is_tensor(r.type) and _shows_buffer(op)]
    if not starts:
        return set()
    crossings = _crossings(program, ops)

    def heirs(value: SSAValue | None) -> Iterator[SSAValue | None]:
        yield from crossings.get(value, ())
        if value is not None:
            yield from _local_heirs(program, value)

    found = (heir for value in reached(starts, heirs) for heir in crossings.get(value, ()))
    return {value for value in found if value is not None}


def imported_and_heirs(program: Program) -> Set[SSAValue]:
    """The `imported_tensors`, and those of the same functions that may get their buffers."""
    if program.imported_heirs is None:
        found = reached(imported_tensors(program), lambda value: _local_heirs(program, value))
        program.imported_heirs = found.keys()
    return program.imported_heirs


def _shows_buffer(op: Operation) -> bool:
    if has(op, AccessesGlobal):
        return True
    is_open = bridges_tensor_and_buffer(op) or model_of(op) is None and not has(op, DirectCall)
    return is_open and any(is_buffer(operand.type) for operand in op.operands)


def _crossings(
    program: Program, ops: list[Operation]
) -> dict[SSAValue | None, list[SSAValue | None]]:
    """Where calls and returns take each tensor. All calls of function values meet in `None`."""
    found: dict[SSAValue | None, list[SSAValue | None]] = {}

    def add(givers: Iterable[SSAValue | None], takers: Iterable[SSAValue | None]) -> None:
        for giver, taker in zip(givers, takers):
            if all(value is None or is_tensor(value.type) for value in (giver, taker)):
                found.setdefault(giver, []).append(taker)

    for op in ops:
        if (callee := program.callee(op)) is not None and has_body(callee):
            add(op.operands, callee.regions[0].blocks[0].args)
            for end in program.body(callee).returns:
                add(end.operands, op.results)
        elif callee is not None:
            for operand in op.operands:
                add(repeat(operand), op.results)
        elif op.operands and isinstance(op.operands[0].type, FunctionType):
            add(op.operands, repeat(None))
            add(repeat(None), op.results)
        for function in filter(has_body, functions_given_by(program, op)):
            add(repeat(None), function.regions[0].blocks[0].args)
            for end in program.body(function).returns:
                add(end.operands, repeat(None))
    return found


def _local_heirs(program: Program, value: SSAValue) -> Iterator[SSAValue]:
    """Also through buffers, and through ops that stay on tensors."""
    found: list[SSAValue | None] = []
    for use in value.uses:
        if program.callee(op := use.operation) is not None:
            found += op.results if is_buffer(value.type) else ()
        elif bridges_tensor_and_buffer(op) or is_buffer(value.type) and model_of(op):
            found += op.results
        else:
            found += _heirs(program, op, use.index)
            for each in (op, op.parent_op()) if op.next_op is None else (op,):
                found += _defined_by(each) if each and _has_unknown_flow(each) else ()
    return (v for v in found if v is not None and (is_tensor(v.type) or is_buffer(v.type)))


def _has_unknown_flow(op: Operation) -> bool:
    """Whether nothing says which operand each of its results and arguments may be."""
    return model_of(op) is None and not is_function(op) and not edges_from(op)


def _defined_by(op: Operation) -> list[SSAValue]:
    return [*op.results, *(a for region in op.regions for b in region.blocks for a in b.args)]


def frees_tensor(op: Operation, index: int) -> bool:
    model = trait_of(op, Bufferizable)
    if model is None or model.retention(op, index) is not Retention.WRITTEN:
        return False
    return not model.reads(op, index)


def freed_tensors(program: Program) -> Set[SSAValue]:
    freed = [slot.value for slot in _slots(program) if frees_tensor(*slot)]
    givers = _givers(program) if freed else {}
    for body in program.bodies() if freed else ():
        for call in body.calls:
            callee = program.callee(call)
            for end in program.body(callee).returns if callee is not None else ():
                for result, returned in zip(call.results, end.operands):
                    givers.setdefault(result, []).append(returned)
    return reached(freed, lambda value: givers.get(value, ())).keys()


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
    slots, givers = list(_slots(program)), _givers(program) if keeping else {}
    for value in {slot.value for slot in slots} if keeping else ():
        for heir in _local_heirs(program, value):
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
    return _has_unknown_flow(op) and any(map(is_buffer, op.result_types))


def _kept_parameters(function: Operation, kept: Set[SSAValue]) -> list[int]:
    if (entry := function.regions[0].first_block) is None:
        return kept_by_declaration(function)
    return [index for index in tensor_positions(entry.args) if entry.args[index] in kept]


def _slots(program: Program) -> Iterator[Slot]:
    ops = (op for body in program.bodies() for op in body.ops)
    return (Slot(op, index) for op in ops for index in tensor_positions(op.operands))


def _givers(program: Program) -> dict[SSAValue | None, list[SSAValue]]:
    """For each tensor, those whose buffer it may get."""
    givers: dict[SSAValue | None, list[SSAValue]] = {}
    for slot in _slots(program):
        for heir in _heirs(program, *slot):
            givers.setdefault(heir, []).append(slot.value)
    return givers


def writes_into(op: Operation, tensors: Set[SSAValue]) -> bool:
    written = (n for n, operand in enumerate(op.operands) if operand in tensors)
    return any((model := model_of(op)) and model.writes(op, index) for index in written)


def _heirs(program: Program, op: Operation, index: int) -> Iterator[SSAValue | None]:
    """The values that may get the operand's buffer."""
    if (model := model_of(op)) is not None:
        yield model.aliases(op, index)
        yield model.region_argument(op, index) if model.writes(op, index) else None
    elif (callee := program.callee(op)) is not None:
        yield from op.results
        if (entry := callee.regions[0].first_block) is not None:
            yield from entry.args[index : index + 1]
    elif op.next_op is None and (owner := op.parent_op()) is not None and has(owner, Wrapper):
        yield from owner.results[index : index + 1]
    else:
        for edge in edges_from(op):
            if edge.operands is not None and index in edge.operands:
                yield edge.inputs[edge.operands.index(index)]
