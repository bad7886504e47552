"""Keeps a loop valid when folding shows that its step is not positive."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.integers import CountedLoop
from xdsl_bufopt.interfaces.lookup import has, trait_of


def mend_steps(ops: Iterable[Operation]) -> None:
    """No valid run reaches such a loop, so any step will do. MLIR refuses only a parallel one."""
    for op in ops:
        if not op.regions or not has(op, ParallelLoop) or not (loop := trait_of(op, CountedLoop)):
            continue
        for step in (counter.step for counter in loop.counters(op)):
            if isinstance(step, SSAValue) and (n := integer_of(step)) is not None and n <= 0:
                one = _one_before(op)
                op.operands = [one if value is step else value for value in op.operands]


def _one_before(op: Operation) -> SSAValue:
    # The import loads three dialects, which most programs that are cleaned up do not need.
    from xdsl_bufopt.rewriting.buffer_ops import BufferOps

    builder = BufferOps()
    builder.point = InsertPoint.before(op)
    return builder.index(1)
