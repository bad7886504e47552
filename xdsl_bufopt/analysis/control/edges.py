"""The ways on from an op, between regions and between blocks, and the values that each carries."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import (
    InvocationBounds,
    IsolatedFromAbove,
    RegionBranchOpTrait,
    RegionBranchPoint,
    RegionBranchTerminatorOpTrait,
)

from xdsl_bufopt.interfaces.control_flow import (
    BranchOperands,
    NeverReached,
    ParallelLoop,
    RegionOperands,
)
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.work import is_asynchronous


class Edge(NamedTuple):
    origin: Operation
    target: Block | Region | Operation
    """An operation stands for the point just after it."""
    inputs: Sequence[SSAValue]
    """The block arguments or results that receive values."""
    operands: range | None
    """The operands of `origin` that they receive, or `None` if it does not say."""


def region_flow(op: Operation) -> RegionBranchOpTrait | None:
    """How control moves through the op's regions, if they run as part of the body around it."""
    flow = trait_of(op, RegionBranchOpTrait)
    return None if flow is None or has(op, IsolatedFromAbove) or is_asynchronous(op) else flow


def edges_from(op: Operation) -> list[Edge]:
    """The edges of a branch, of a region's terminator, or into a region op."""
    if op.next_op is None:
        if op.successors:
            return _branch_edges(op)
        if has(op, RegionBranchTerminatorOpTrait) and (owner := op.parent_op()) is not None:
            return _region_edges(owner, op)
    return _region_edges(op, op) if op.regions else []


def exits(region: Region) -> list[Operation]:
    """The last ops of those blocks that leave the region."""
    lasts = (block.last_op for block in region.blocks)
    return [op for op in lasts if op and not op.successors and not has(op, NeverReached)]


def states_all_edges(op: Operation) -> bool:
    """Whether every way into, between and out of the op's regions is among the edges."""
    return region_flow(op) is not None and all(
        has(last, RegionBranchTerminatorOpTrait) for region in op.regions for last in exits(region)
    )


def states_sequence(op: Operation) -> bool:
    """Whether the op's regions run one at a time, and only along its edges."""
    return bool(op.regions) and states_all_edges(op) and not has(op, ParallelLoop)


def arms_of(op: Operation) -> Sequence[Region]:
    """If the op's one operand is an `i1`: the region that runs once if it is true, and if false."""
    if (flow := region_flow(op)) is None or op.operand_types != (i1,):
        return ()
    arms: list[Region] = []
    for truth in (True, False):
        bounds = flow.region_invocation_bounds(op, [IntegerAttr.from_bool(truth)])
        running = [pair for pair in zip(op.regions, bounds) if pair[1].upper != 0]
        if len(running) != 1 or running[0][1] != InvocationBounds(1, 1):
            return ()
        arms.append(running[0][0])
    # An op that runs one region either way has no condition. It may be a loop that carries a flag.
    return () if arms[0] is arms[1] else arms


def _branch_edges(op: Operation) -> list[Edge]:
    trait = trait_of(op, BranchOperands)
    return [
        _edge(op, block, block.args, trait and trait.forwarded(op, n))
        for n, block in enumerate(op.successors)
    ]


def _region_edges(owner: Operation, origin: Operation) -> list[Edge]:
    if (flow := region_flow(owner)) is None:
        return []
    point = RegionBranchPoint.PARENT if origin is owner else RegionBranchPoint(origin)
    trait = trait_of(origin, RegionOperands)
    return [
        _edge(
            origin,
            successor.successor,
            flow.successor_inputs(owner, successor),
            trait and trait.forwarded(origin, successor),
        )
        for successor in flow.successor_regions(owner, point)
    ]


def _edge(
    origin: Operation,
    target: Block | Region | Operation,
    inputs: Sequence[SSAValue],
    operands: range | None,
) -> Edge:
    if not inputs:
        return Edge(origin, target, inputs, range(0))
    fits = operands is not None and len(operands) == len(inputs)
    return Edge(origin, target, inputs, operands if fits else None)


def first_op_of(target: Block | Region | Operation) -> Operation | None:
    """The op that runs first at the target of an edge."""
    if isinstance(target, Operation):
        return target.next_op
    block = target if isinstance(target, Block) else target.first_block
    return None if block is None else block.first_op
