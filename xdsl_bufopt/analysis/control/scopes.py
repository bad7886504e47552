"""
How often, and how concurrently, a block runs.

Regions and cycles of branches form one tree of scopes, so a pass treats both kinds of loop alike.
"""

from __future__ import annotations

from collections.abc import Container
from enum import Enum, auto
from typing import Self

from xdsl.ir import Block, Operation, Region
from xdsl.traits import InvocationBounds, RegionBranchPoint

from xdsl_bufopt.analysis.control.cfg import Cfg
from xdsl_bufopt.analysis.control.edges import region_flow
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.interfaces.constants import constant_of
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.work import may_run_later
from xdsl_bufopt.support.graphs import TreeNode, on_cycles


class Runs(Enum):
    """How a scope runs each time that control reaches it."""

    ONCE = auto()
    AT_MOST_ONCE = auto()
    IN_SEQUENCE = auto()
    IN_PARALLEL = auto()
    UNKNOWN = auto()
    """A region of an op that does not say, or a cycle of branches with several entries."""

    @property
    def may_repeat(self) -> bool:
        return self is not Runs.ONCE and self is not Runs.AT_MOST_ONCE


class Scope(TreeNode):
    """A region, or a cycle of branches in one."""

    __slots__ = (
        "deferred",
        "header",
        "unordered",
        "loop",
        "op",
        "region",
        "runs",
        "surely_runs",
        "never_runs",
    )

    def __init__(
        self,
        parent: Self | None,
        op: Operation,
        region: Region,
        runs: Runs,
        *,
        surely_runs: bool,
        never_runs: bool = False,
        header: Block | None = None,
    ) -> None:
        super().__init__(parent)
        self.op = op
        self.region = region
        self.runs = runs
        self.surely_runs = surely_runs
        self.never_runs = never_runs
        self.header = header
        """The first block, if this is a cycle."""
        self.loop: Scope | None = self if runs.may_repeat else parent and parent.loop
        """The innermost scope that may repeat, counting this one."""
        is_unordered = runs is Runs.IN_PARALLEL or runs is Runs.UNKNOWN
        self.unordered: Scope | None = self if is_unordered else parent and parent.unordered
        """The innermost scope whose runs may overlap or come in any order, counting this one."""
        is_deferred = parent is not None and header is None and may_run_later(op)
        self.deferred: Scope | None = self if is_deferred else parent and parent.deferred
        """The innermost scope that may run after its op has returned, counting this one."""

    @property
    def is_tangled(self) -> bool:
        """Whether this is a cycle with several entries, whose blocks may repeat in any order."""
        return self.header is not None and self.runs is Runs.UNKNOWN

    @property
    def disorder(self) -> str:
        """Why the runs of an unordered scope cannot share a buffer."""
        if self.runs is Runs.IN_PARALLEL:
            return f"each iteration of {self} needs its own"
        return f"it is not known how {self} runs"

    def __str__(self) -> str:
        if self.header is None:
            return op_name(self.op)
        return "a loop of branches" + " with several entries" * self.is_tangled


def region_scopes(op: Operation, parent: Scope) -> list[Scope]:
    """A scope for each region of the op."""
    if (flow := region_flow(op)) is None:
        runs = Runs.IN_PARALLEL if has(op, ParallelLoop) else Runs.UNKNOWN
        return [Scope(parent, op, region, runs, surely_runs=False) for region in op.regions]
    bounds = flow.region_invocation_bounds(op, [constant_of(value) for value in op.operands])
    following = {
        region: [s.region for s in flow.successor_regions_from_region(op, region) if s.region]
        for region in op.regions
    }
    cyclic = on_cycles(following, following.__getitem__) if any(following.values()) else ()
    sure: Container[Region | None] = following
    if len(following) > 1 and _goes_back(following):
        # Positions do not say which region runs before which, so all count as one loop. Any but
        # the first may come after an op that stops the program.
        entries = flow.successor_regions(op, RegionBranchPoint.PARENT)
        cyclic, sure = following, [entry.region for entry in entries if len(entries) == 1]
    return [
        Scope(
            parent,
            op,
            region,
            _runs(op, times, region in cyclic),
            surely_runs=times.lower > 0 and region in sure,
            never_runs=times.upper == 0,
        )
        for region, times in zip(op.regions, bounds)
    ]


def _goes_back(following: dict[Region, list[Region]]) -> bool:
    """Whether a region may lead to one that stands before it."""
    place = {region: n for n, region in enumerate(following)}
    return any(place[to] < place[region] for region, onward in following.items() for to in onward)


def block_scopes(cfg: Cfg, outermost: Scope) -> dict[Block, Scope]:
    """The innermost scope of each reachable block of a region."""
    scopes: dict[Block, Scope] = {}
    for block in cfg.order:
        header = cfg.header.get(block)
        if header is not block:
            scopes[block] = outermost if header is None else scopes[header]
            continue
        outer = cfg.outer_header.get(block)
        scopes[block] = Scope(
            outermost if outer is None else scopes[outer],
            outermost.op,
            outermost.region,
            Runs.UNKNOWN if block in cfg.tangled else Runs.IN_SEQUENCE,
            surely_runs=True,
            header=block,
        )
    return scopes


def _runs(op: Operation, times: InvocationBounds, cyclic: bool) -> Runs:
    if has(op, ParallelLoop):
        return Runs.IN_PARALLEL
    if cyclic or times.upper is None or times.upper > 1:
        return Runs.IN_SEQUENCE
    return Runs.ONCE if times.lower == 1 else Runs.AT_MOST_ONCE


def shared_depth(first: Scope, second: Scope) -> int:
    """The depth of the innermost scope around both. The regions of one op count as one scope."""
    common = first.common_ancestor(second)
    if common is first or common is second:
        return common.depth
    left, right = first.ancestor_at(common.depth + 1), second.ancestor_at(common.depth + 1)
    return common.depth + (left.header is right.header is None and left.op is right.op)
