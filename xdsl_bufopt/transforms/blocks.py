"""Makes room for ops on the edges between blocks."""

from collections.abc import Sequence

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, Region
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import BlockInsertPoint, InsertPoint

BranchEdge = tuple[Operation, int]
"""A terminator, and the index of one of its successors."""


def interpose_block(rewriter: PatternRewriter, edges: Sequence[BranchEdge]) -> Block:
    """Leads edges with a common target through a new block, which passes its arguments on."""
    branch, index = edges[0]
    target = branch.successors[index]
    block = Block(arg_types=target.arg_types)
    rewriter.inline_region(Region(block), BlockInsertPoint.before(target))
    rewriter.handle_block_creation(block)
    rewriter.insert(cf.BranchOp(target, *block.args), InsertPoint.at_end(block))
    for branch, index in edges:
        branch.successors[index] = block
        rewriter.notify_op_modified(branch)
    return block


def point_on_edge(rewriter: PatternRewriter, edge: BranchEdge) -> InsertPoint:
    """A point that is passed exactly when the edge is taken."""
    branch, index = edge
    target = branch.successors[index]
    if target.has_one_use():
        return InsertPoint.at_start(target)
    if len(branch.successors) == 1:
        return InsertPoint.before(branch)
    return InsertPoint.at_start(interpose_block(rewriter, [edge]))
