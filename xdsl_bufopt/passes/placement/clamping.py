"""Moves an allocation above the conditions that guarded it."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.passes.placement.speculation import Guard, Speculation
from xdsl_bufopt.rewriting.body_rewrite import move


def move_allocation(
    rewriter: PatternRewriter, hoisted: Speculation, guards: Sequence[Guard], point: InsertPoint
) -> None:
    """Sizes that may be invalid become zero where a guard fails, since the buffer is unused."""
    allocation = hoisted.allocation
    move(rewriter, allocation, point)
    if not guards:
        return
    rewriter.insertion_point = InsertPoint.before(allocation)
    conditions = [guard.condition.build(guard.op, guard.target, rewriter) for guard in guards]
    zero = rewriter.insert(arith.ConstantOp(IntegerAttr.from_index_int_value(0)))
    for size in dict.fromkeys(hoisted.risky_sizes):
        clamped = size
        for condition in conditions:
            clamped = rewriter.insert(arith.SelectOp(condition, clamped, zero)).result
        allocation.operands = [clamped if old is size else old for old in allocation.operands]
