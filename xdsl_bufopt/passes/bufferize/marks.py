"""
Takes off the marks that hold of a tensor but not of its buffer, since LLVM acts on them.

    func.func @f(%t: tensor<4xf32> {llvm.readonly})     // it is now updated in place
    func.func @f(...) -> (tensor<4xf32> {llvm.noalias}) // the result is now an argument
"""

from collections.abc import Iterable, Mapping

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import (
    NOT_CAPTURED,
    NOT_READ,
    NOT_WRITTEN,
    RETURNED,
    UNSHARED,
    attributes_at,
    signature_of,
)
from xdsl_bufopt.rewriting.function_edits import remove_stated_effects, states_effects
from xdsl_bufopt.rewriting.marks import remove_effects, remove_marks

_MARKS = {*NOT_READ, *NOT_WRITTEN, NOT_CAPTURED, RETURNED, UNSHARED}


def marked_signatures(
    program: Program, converted: Iterable[Operation]
) -> dict[Operation, FunctionType]:
    """The types, while they have tensors, of the functions that LLVM is told something about."""
    calls = (call for body in program.bodies() for call in body.calls)
    by_calls = {program.callee(call) for call in calls if _has_marks(call)}
    types = {f: signature_of(f) for f in converted if f in by_calls or _has_marks(f)}
    return {f: t for f, t in types.items() if any(map(is_tensor, (*t.inputs, *t.outputs)))}


def _has_marks(op: Operation) -> bool:
    entries = (*attributes_at(op, "arg_attrs", 0), *attributes_at(op, "res_attrs", 0))
    return states_effects(op) or any(k in _MARKS for e in entries for k in e.data)


def remove_tensor_marks(program: Program, types: Mapping[Operation, FunctionType]) -> None:
    """Once the functions of `marked_signatures` work on buffers."""
    if not types:
        return

    def of_argument(mark: str, function: Operation, index: int) -> bool:
        if function not in types or not is_tensor(types[function].inputs.data[index]):
            return False
        summary = program.summary_of(function)

        def meets(*fates: Fate) -> bool:
            return any((index, fate) in summary.fates for fate in (*fates, Fate.ESCAPES))

        if mark == RETURNED:
            return bool(summary.origins) or summary.returned != {(index, 0)}
        if mark == NOT_CAPTURED:
            return meets() or any(argument == index for argument, _ in summary.returned)
        is_written = mark in NOT_WRITTEN and meets(Fate.WRITTEN, Fate.FREED)
        return is_written or mark in NOT_READ and meets(Fate.READ)

    def of_result(mark: str, function: Operation, index: int) -> bool:
        if function not in types or not is_tensor(types[function].outputs.data[index]):
            return False
        return mark == UNSHARED and index in program.summary_of(function).shared_results

    remove_marks(program, "arg_attrs", of_argument)
    remove_marks(program, "res_attrs", of_result)
    remove_effects(program, types.__contains__)
    # Some may have no body.
    for function in types:
        remove_stated_effects(function)
