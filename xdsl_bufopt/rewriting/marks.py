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
    NOT_READ,
    RETURNED,
    attributes_at,
    has_body,
    is_function,
)
from xdsl_bufopt.rewriting.function_edits import (
    remove_stated_effects,
    set_attributes,
    states_effects,
)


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


def remove_effects(program: Program, is_untrue: Callable[[Operation], bool]) -> None:
    """What the functions with a body, and all calls, state. `is_untrue` gets the function."""
    for body in program.bodies():
        for op in filter(states_effects, (body.root, *body.calls)):
            function = op if op is body.root else program.callee(op)
            if function is not None and is_untrue(function):
                remove_stated_effects(op)


def remove_untrue_marks(program: Program, changed: Collection[Operation]) -> None:
    """The `changed` functions have come to copy a result, or to return a flag."""
    if not changed:
        return

    def is_untrue(mark: str, function: Operation, index: int) -> bool:
        if mark in NOT_READ:
            return (index, Fate.READ) in program.summary_of(function).fates
        return mark == RETURNED and function in changed

    remove_marks(program, "arg_attrs", is_untrue)

    def touches_memory(function: Operation) -> bool:
        if not is_function(function) or not has_body(function):
            return False
        summary = program.summary_of(function)
        # A copy reads what it is given, and two calls no longer return one buffer.
        reads = any(fate is Fate.READ for _, fate in summary.fates)
        return reads or any(origin is Origin.HEAP for _, origin in summary.origins)

    remove_effects(program, touches_memory)
