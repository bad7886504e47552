"""Keeps an op valid when a pass shows that an operand is a constant that MLIR refuses."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.interfaces.integers import RefusesConstants
from xdsl_bufopt.interfaces.lookup import trait_of


def refused_constants(ops: Iterable[Operation]) -> dict[Operation, list[int]]:
    """The positions of such operands, for each op that has one."""
    return {
        op: positions
        for op in ops
        if (trait := trait_of(op, RefusesConstants)) and (positions := trait.refused(op))
    }


def mend_constants(ops: Iterable[Operation]) -> None:
    """No valid run reaches such an op, so any number will do."""
    for op, positions in refused_constants(ops).items():
        one = _one_before(op)
        for position in positions:
            op.operands[position] = one


def _one_before(op: Operation) -> SSAValue:
    # The import loads three dialects, which most programs that are cleaned up do not need.
    from xdsl_bufopt.rewriting.buffer_ops import BufferOps

    builder = BufferOps()
    builder.point = InsertPoint.before(op)
    return builder.index(1)
