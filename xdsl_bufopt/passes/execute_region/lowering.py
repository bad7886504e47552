"""Removes the `scf.execute_region` ops that `convert-scf-to-cf` leaves behind."""

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.passes.execute_region.inlining import InlineManyBlocks, InlineOneBlock
from xdsl_bufopt.rewriting.base import BufferPass


@dataclass(frozen=True)
class LowerExecuteRegionPass(BufferPass):
    """
    Inlines `scf.execute_region`, `no_inline` or not. A region of many blocks stays where its
    parent may hold only one.
    """

    name = "lower-execute-region"

    def run(self, module: ModuleOp) -> None:
        ops = [op for op in nested_ops(module) if isinstance(op, scf.ExecuteRegionOp)]
        # Regions of one block go first, so that the others are found in their final blocks.
        for inliner in (
            InlineOneBlock(respect_no_inline=False),
            InlineManyBlocks(respect_no_inline=False),
        ):
            for op in ops:
                if op.parent is not None:
                    inliner.match_and_rewrite(op, PatternRewriter(op))
