"""Edits to the blocks of a region: room for ops on edges, and erasing what never runs."""

from collections.abc import Sequence

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, Region
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import BlockInsertPoint, InsertPoint

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import region_flow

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


def erase_unreachable_blocks(body: Body) -> bool:
    """Spares those of unknown ops, which may have their own way into them."""
    doomed = [
        block
        for block in body.dead_blocks
        if (owner := block.parent_op()) is body.root or owner and region_flow(owner)
    ]
    regions = [block.parent for block in doomed]
    for block, region in zip(doomed, regions):
        assert region is not None
        region.detach_block(block)
        block.drop_all_references()
    return bool(doomed)
