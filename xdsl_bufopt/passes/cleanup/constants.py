"""Keeps one of each constant, at the top of the outermost region from which it is surely seen."""

from collections.abc import Hashable

from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import ConstantLike

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.cleanup.cse import signature
from xdsl_bufopt.passes.cleanup.limits import Limits, is_core, is_transparent


def gather_constants(body: Body, limits: Limits) -> bool:
    """Returns whether two were merged, since a move alone enables no other rule."""
    homes: dict[Region | None, Block] = {}
    for region, scope in body.scopes.items():
        if scope.op is not body.root and is_transparent(scope.op):
            homes[region] = homes[scope.op.parent_region()]
        elif region.first_block is not None:
            homes[region] = region.first_block
    known: dict[Hashable, Operation] = {}
    last: dict[Block, Operation] = {}
    merged = False
    for op in limits.ops(body):
        if not has(op, ConstantLike) or op.operands or not is_core(op):
            continue
        if is_tensor(op.results[0].type) and not limits.tensors_are_values:
            continue
        home = homes[op.parent_region()]
        if (earlier := known.setdefault((home, signature(op) or op), op)) is not op:
            Rewriter.replace_op(op, (), earlier.results)
            merged = True
            continue
        if op.parent is not home or op.prev_op is not last.get(home):
            op.detach()
            place = InsertPoint.after(last[home]) if home in last else InsertPoint.at_start(home)
            Rewriter.insert_op(op, place)
        last[home] = op
    return merged
