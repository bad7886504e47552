"""Replaces an `scf.execute_region` by what it holds."""

from dataclasses import dataclass

from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import BlockInsertPoint, InsertPoint

from xdsl_bufopt import dialects
from xdsl_bufopt.compat.scf.execute_region import is_no_inline, leaves_by_yield_only, yields_of
from xdsl_bufopt.interfaces.control_flow import HoldsManyBlocks
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.execute_region.results import replace_results


def _sole_yield(op: scf.ExecuteRegionOp) -> scf.YieldOp | None:
    """The yield of a region that is one block and needs no branch to be inlined."""
    block = op.region.first_block
    if block is None or block.next_block is not None or not isinstance(block.last_op, scf.YieldOp):
        return None
    # In an unreachable block, an op may yield its own result.
    if any(value.owner is op for value in block.last_op.operands):
        return None
    return block.last_op


@dataclass
class InlineOneBlock(RewritePattern):
    """Puts the ops of a region of one block in the place of the op."""

    respect_no_inline: bool = True

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ExecuteRegionOp, rewriter: PatternRewriter, /) -> None:
        if self.respect_no_inline and is_no_inline(op):
            return
        if (terminator := _sole_yield(op)) is None:
            return
        rewriter.inline_block(op.region.block, InsertPoint.before(op))
        replace_results(op, (), tuple(terminator.operands), rewriter)
        rewriter.erase(terminator)


@dataclass
class InlineManyBlocks(RewritePattern):
    """Splices the region's blocks into the parent's, where that may hold many."""

    respect_no_inline: bool = True

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ExecuteRegionOp, rewriter: PatternRewriter, /) -> None:
        block, parent = op.parent, op.parent_op()
        if block is None or parent is None or not self._applies_to(op):
            return
        # xDSL's `canonicalize` may be given ops that were built without a `Context`.
        dialects.complete((parent,))
        if not has(parent, HoldsManyBlocks):
            return
        dialects.load("cf")
        # Splicing moves the rest of the block. Taking later regions first moves each op once.
        for later in reversed(_rest_of_block(op)):
            if isinstance(later, scf.ExecuteRegionOp) and self._applies_to(later):
                _splice(later, block, rewriter)
        _splice(op, block, rewriter)

    def _applies_to(self, op: scf.ExecuteRegionOp) -> bool:
        if self.respect_no_inline and is_no_inline(op):
            return False
        return _sole_yield(op) is None and leaves_by_yield_only(op)


def _rest_of_block(op: Operation) -> list[Operation]:
    rest: list[Operation] = []
    while (following := op.next_op) is not None:
        rest.append(op := following)
    return rest


def _splice(op: scf.ExecuteRegionOp, block: Block, rewriter: PatternRewriter) -> None:
    """If the region never yields, the rest of the block becomes unreachable."""
    # `Block.split_before` would count the blocks of the whole region.
    rest = _rest_of_block(op)
    continuation = rewriter.create_block(BlockInsertPoint.after(block), op.result_types)
    continuation.add_ops([block.detach_op(later) for later in rest])
    for terminator in yields_of(op):
        rewriter.replace(terminator, cf.BranchOp(continuation, *terminator.operands))
    rewriter.insert(cf.BranchOp(op.region.blocks[0]), InsertPoint.at_end(block))
    rewriter.inline_region(op.region, BlockInsertPoint.before(continuation))
    rewriter.replace(op, (), continuation.args)
