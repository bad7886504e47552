"""
Replaces each result of an `scf.execute_region` that is only an outside value passed through.

The value is defined outside the region and used in it, so it dominates the op and every use of
the result.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.walk import defining_region, nested_ops
from xdsl_bufopt.compat.scf.execute_region import leaves_by_yield_only, yields_of
from xdsl_bufopt.passes.execute_region.results import replace_results
from xdsl_bufopt.rewriting.base import BufferPass

dialects.load("scf")


def _passed_through(op: scf.ExecuteRegionOp, yielded: Sequence[SSAValue]) -> SSAValue | None:
    """The outside value that all of `yielded` are, if there is one."""
    value = yielded[0]
    if any(other is not value for other in yielded):
        return None
    # In an unreachable block, an op may use its own result.
    return None if value.owner is op or defining_region(value) is op.region else value


class ForwardExecuteRegionResults(RewritePattern):
    """Drops the results for which every yield gives the same outside value."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ExecuteRegionOp, rewriter: PatternRewriter, /) -> None:
        if not op.results or not leaves_by_yield_only(op):
            return
        yields = yields_of(op)
        columns = zip(*(terminator.operands for terminator in yields), strict=True)
        forwarded = [_passed_through(op, column) for column in columns]
        kept = [index for index, value in enumerate(forwarded) if value is None]
        if len(kept) == len(forwarded):
            return
        for terminator in yields:
            terminator.operands = [terminator.operands[index] for index in kept]
            rewriter.notify_op_modified(terminator)
        narrowed = scf.ExecuteRegionOp(
            [op.results[index].type for index in kept],
            rewriter.move_region_contents_to_new_regions(op.region),
            op.properties | op.attributes,
        )
        narrowed.location = op.location
        remaining = iter(narrowed.results)
        values = [next(remaining) if value is None else value for value in forwarded]
        replace_results(op, [narrowed], values, rewriter)


@dataclass(frozen=True)
class ExecuteRegionForwardingPass(BufferPass):
    """Uses outside values directly in place of the `scf.execute_region` results that are them."""

    name = "execute-region-forwarding-eliminator"

    def run(self, module: ModuleOp) -> None:
        pending = deque(op for op in nested_ops(module) if isinstance(op, scf.ExecuteRegionOp))
        queued = set(pending)

        def revisit_parent(changed: Operation) -> None:
            """A yield that is given another value may now pass it through."""
            parent = changed.parent_op() if isinstance(changed, scf.YieldOp) else None
            if isinstance(parent, scf.ExecuteRegionOp) and parent not in queued:
                queued.add(parent)
                pending.append(parent)

        pattern = ForwardExecuteRegionResults()
        while pending:
            op = pending.popleft()
            rewriter = PatternRewriter(op)
            rewriter.operation_modification_handler.append(revisit_parent)
            pattern.match_and_rewrite(op, rewriter)
            queued.remove(op)
