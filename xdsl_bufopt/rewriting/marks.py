"""
Takes off the marks that a pass has made untrue, since LLVM acts on them.

    func.func @f(%a: memref<4xf32> {llvm.returned})   // the result is now a copy, or has a flag
    func.func @f(%a: memref<4xf32> {llvm.readnone})   // a copy reads it, here or in a callee
"""

from collections.abc import Callable, Collection

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.functions import (
    NO_MEMORY,
    NOT_READ,
    RETURNED,
    attributes_at,
    has_body,
    is_function,
)
from xdsl_bufopt.rewriting.function_edits import set_attributes


def remove_marks(
    program: Program, table: str, is_untrue: Callable[[str, Operation, int], bool]
) -> None:
    """
    From the `arg_attrs` or `res_attrs` of each function with a body, and of its calls. `is_untrue`
    gets the mark, the function and the position.
    """
    edits: dict[Operation, list[DictionaryAttr]] = {}
    for body in program.bodies():
        for op in (body.root, *body.calls):
            function = op if op is body.root else program.callee(op)
            if function is None or not has_body(function):
                continue
            old = attributes_at(op, table, 0)
            new = [
                DictionaryAttr({k: v for k, v in e.data.items() if not is_untrue(k, function, n)})
                for n, e in enumerate(old)
            ]
            if new != old:
                edits[op] = new
    if edits:
        with program.editing():
            for op, entries in edits.items():
                set_attributes(op, table, entries)


def remove_untrue_marks(program: Program, changed: Collection[Operation]) -> None:
    """The `changed` functions have come to copy a result, or to return a flag."""
    if not changed:
        return

    def is_untrue(mark: str, function: Operation, index: int) -> bool:
        if mark in NOT_READ:
            return (index, Fate.READ) in program.summary_of(function).fates
        return mark == RETURNED and function in changed

    remove_marks(program, "arg_attrs", is_untrue)
    for function in (body.root for body in program.bodies()):
        if NO_MEMORY in function.attributes and is_function(function) and has_body(function):
            summary = program.summary_of(function)
            # A copy reads what it is given, and two calls no longer return one buffer.
            reads = any(fate is Fate.READ for _, fate in summary.fates)
            if reads or any(origin is Origin.HEAP for _, origin in summary.origins):
                del function.attributes[NO_MEMORY]
