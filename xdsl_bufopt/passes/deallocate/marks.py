"""
Keeps the marks of the input true. LLVM acts on those of a function, so these have to go:

    func.func @f(%a: memref<4xf32> {llvm.returned})   // the result is now a copy, or has a flag
    func.func @f(%a: memref<4xf32> {llvm.readnone})   // a copy reads it, here or in a callee
"""

from collections.abc import Collection, Iterable

from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.allocation import (
    BY_HAND,
    Deallocation,
    is_freed_by_hand,
    is_heap_allocation,
)
from xdsl_bufopt.interfaces.functions import NO_MEMORY, NOT_READ, RETURNED, has_body, is_function
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.marks import remove_marks


def pass_on_manual_mark(lowered: Operation, made: Iterable[Operation]) -> None:
    """Without it, deallocation would free a buffer that the program frees out of its sight."""
    for outer in made if is_freed_by_hand(lowered) else ():
        for op in nested_ops(outer):
            if is_heap_allocation(op) or has(op, Deallocation):
                op.attributes[BY_HAND] = lowered.attributes[BY_HAND]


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
