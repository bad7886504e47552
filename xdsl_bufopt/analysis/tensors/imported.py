"""The tensors that bring a buffer of the program's from another function."""

from collections.abc import Iterable, Iterator, Set
from itertools import repeat

from xdsl.dialects.builtin import AnyFloat, ComplexType, IndexType, IntegerType, VectorType
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.callers import functions_given_by
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.heirs import has_unknown_flow, local_heirs
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import has_body, parameters_of, takes_a_function
from xdsl_bufopt.interfaces.globals import AccessesGlobal
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import bridges_tensor_and_buffer
from xdsl_bufopt.support.graphs import reached

_NUMBERS = IntegerType | IndexType | AnyFloat | ComplexType | VectorType


def imported_tensors(program: Program) -> Set[SSAValue]:
    """
    The parameters, and the results of calls and unknown ops, that may stand for a buffer of the
    program's.
    """
    ops = [op for body in program.bodies() for op in body.ops]
    if not (starts := _made_from_buffers(program, ops)):
        return set()
    crossings = _crossings(program, ops)

    def heirs(value: SSAValue | None) -> Iterator[SSAValue | None]:
        yield from crossings.get(value, ())
        if value is not None:
            yield from local_heirs(program, value)

    found = (heir for value in reached(starts, heirs) for heir in crossings.get(value, ()))
    unseen = (value for value in starts if has_unknown_flow(defining_op(value)))
    return {value for value in (*found, *unseen) if value is not None}


def imported_and_heirs(program: Program) -> Set[SSAValue]:
    """The `imported_tensors`, and those of the same functions that may get their buffers."""
    if program.imported_heirs is None:
        found = reached(imported_tensors(program), lambda value: local_heirs(program, value))
        program.imported_heirs = found.keys()
    return program.imported_heirs


def showing_tensors(program: Program) -> Set[SSAValue]:
    """All that may stand for a buffer of the program's, whichever function has made them."""
    starts = _made_from_buffers(program, (op for body in program.bodies() for op in body.ops))
    local = reached(starts, lambda value: local_heirs(program, value))
    return local.keys() | imported_and_heirs(program)


def _made_from_buffers(program: Program, ops: Iterable[Operation]) -> list[SSAValue]:
    return [r for op in ops for r in op.results if is_tensor(r.type) and _may_wrap(program, op)]


def _may_wrap(program: Program, op: Operation) -> bool:
    """
    Whether a tensor that the op returns may stand for a buffer. If nothing says what it returns,
    one may reach it as an operand, inside an operand of an unknown type, or through a region.
    """
    if has(op, AccessesGlobal):
        return True
    callee = program.callee(op)
    is_opaque = has_unknown_flow(op) if callee is None else not has_body(callee)
    if not is_opaque and not bridges_tensor_and_buffer(op):
        return False
    given = (t for t in op.operand_types if not is_tensor(t) and not isinstance(t, _NUMBERS))
    return bool(op.regions) or next(given, None) is not None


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
            add(op.operands, parameters_of(callee))
            for end in program.body(callee).returns:
                add(end.operands, op.results)
        elif callee is not None:
            for operand in op.operands:
                add(repeat(operand), op.results)
        elif takes_a_function(op):
            add(op.operands, repeat(None))
            add(repeat(None), op.results)
        for function in filter(has_body, functions_given_by(program, op)):
            add(repeat(None), parameters_of(function))
            for end in program.body(function).returns:
                add(end.operands, repeat(None))
    return found
