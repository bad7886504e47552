"""
Moves the free of an argument from the end of a private function to just after each call.

The callers can then take it over like any free of their own, and so free the buffer also on the
paths that do not reach the call.
"""

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import Deallocation
from xdsl_bufopt.interfaces.functions import FunctionReturn, is_parameter, is_private
from xdsl_bufopt.interfaces.lookup import has


def leave_frees_to_callers(program: Program) -> None:
    if not any(_final_frees(body.root) for body in program.bodies()):
        return
    callers = Callers(program)
    with program.editing():
        # Callees come first, so a free travels on through a function that only passes it on.
        for function in callers.functions:
            if function in callers.named_by or not (calls := callers.calls[function]):
                continue
            if any(call.parent_op() is function for call in calls):
                continue
            for free, index in _final_frees(function):
                for call in calls:
                    moved = free.clone({free.operands[0]: call.operands[index]})
                    Rewriter.insert_op(moved, InsertPoint.after(call))
                Rewriter.erase_op(free)


def _final_frees(function: Operation) -> list[tuple[Operation, int]]:
    """
    The frees of arguments that only other frees follow, so that no peak rises by the move.

        memref.dealloc %argument            memref.dealloc %argument
        return  // allowed                  %big = memref.alloc()  // forbidden
    """
    if not is_private(function):
        return []
    block = function.regions[0].first_block
    if block is None or (last := block.last_op) is None or not has(last, FunctionReturn):
        return []
    found: list[tuple[Operation, int]] = []
    op = last.prev_op
    while op is not None and has(op, Deallocation):
        if is_parameter(buffer := op.operands[0]):
            found.append((op, buffer.index))
        op = op.prev_op
    return found
