"""Rejects a use that its definition does not dominate. xDSL's verifier does not look for them."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt.analysis.control.cfg import Cfg
from xdsl_bufopt.analysis.names import Names, op_name
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.support.errors import BufoptError


@dataclass(frozen=True)
class VerifyDominancePass(BufferPass):
    """Fails if a value is used where its definition may not have run. Changes nothing."""

    name = "verify-dominance"

    def run(self, module: ModuleOp) -> None:
        for user, value in undominated_uses(module):
            root = user.parent_op() or module
            while not has(root, IsolatedFromAbove):
                root = root.parent_op() or module
            raise BufoptError(
                f"the definition of {Names(root).located(value)}"
                f" does not dominate its use by {op_name(user)}",
                at=user,
            )


def undominated_uses(root: Operation) -> Iterator[tuple[Operation, SSAValue]]:
    """As in MLIR, anything goes in an unreachable block, and in a region that may be a graph."""
    ops = nested_ops(root)
    position = {op: n for n, op in enumerate(ops)}
    cfgs = {region: Cfg(region) for op in ops for region in op.regions}

    path: dict[Region | None, Operation] = {}
    """The current op and those around it, outermost first, each by its region."""

    def dominates(value: SSAValue) -> bool:
        owner = value.owner
        block = owner if isinstance(owner, Block) else owner.parent
        if block is None or (region := block.parent) not in cfgs:
            return False
        assert region is not None
        if (user := path.get(region)) is None or user.parent is None:
            return False
        if not cfgs[region].reaches(user.parent):
            return True
        if user.parent is not block:
            return cfgs[region].dominates(block, user.parent)
        return isinstance(owner, Block) or position[owner] < position[user] or _may_be_graph(region)

    for op in ops:
        parent = op.parent_op()
        while path and next(reversed(path.values())) is not parent:
            path.popitem()
        path[op.parent_region()] = op
        yield from ((op, value) for value in op.operands if not dominates(value))


def _may_be_graph(region: Region) -> bool:
    return (
        isinstance(region.parent, ModuleOp | UnregisteredOp)
        and region.first_block is region.last_block
    )
