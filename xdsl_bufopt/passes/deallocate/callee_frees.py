"""
Moves the free of an argument from the end of a private function to just after each call.

The callers can then take it over like any free of their own, and so free the buffer also on the
paths that do not reach the call.
"""

from xdsl.dialects import func, memref
from xdsl.ir import BlockArgument, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.program import Program, is_private


def leave_frees_to_callers(program: Program) -> None:
    if not any(_final_frees(body.root) for body in program.bodies()):
        return
    callers = Callers(program)
    # Callees come first, so a free travels on through a function that only passes it on.
    for function in callers.functions:
        if function in callers.named_by or not (calls := callers.calls[function]):
            continue
        if any(call.parent_op() is function for call in calls):
            continue
        for free, index in _final_frees(function):
            Rewriter.erase_op(free)
            for call in calls:
                moved = memref.DeallocOp.get(call.operands[index])
                Rewriter.insert_op(moved, InsertPoint.after(call))
    program.forget_all()


def _final_frees(function: Operation) -> list[tuple[Operation, int]]:
    """The frees of arguments that only other frees follow, so that no peak rises by the move."""
    if not isinstance(function, func.FuncOp) or not is_private(function):
        return []
    block = function.body.first_block
    if block is None or not isinstance(last := block.last_op, func.ReturnOp):
        return []
    found: list[tuple[Operation, int]] = []
    op = last.prev_op
    while isinstance(op, memref.DeallocOp):
        if isinstance(buffer := op.memref, BlockArgument):
            found.append((op, buffer.index))
        op = op.prev_op
    return found
