"""The structure of one function: its ops in order, its scopes and its dominator tree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Self

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt.analysis.control.cfg import Cfg, successors
from xdsl_bufopt.analysis.control.scopes import Runs, Scope, block_scopes, region_scopes
from xdsl_bufopt.analysis.walk import nested_ops, ops_in
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.graphs import TreeNode


class Place(TreeNode):
    """A reachable block, as a node of the dominator tree of the whole body."""

    __slots__ = ("block", "entered_by", "scope", "surely_follows")

    def __init__(
        self,
        parent: Self | None,
        block: Block,
        scope: Scope,
        entered_by: Operation,
        surely_follows: bool,
    ) -> None:
        super().__init__(parent)
        self.block = block
        self.scope = scope
        self.entered_by = entered_by
        """The op of the parent block that leads here: the region's op, or the terminator."""
        self.surely_follows = surely_follows
        """Whether the block runs whenever `entered_by` does."""


class Body:
    """
    The regions of an op that is isolated from above, such as a function or a module, without
    those of the isolated ops inside it.
    """

    def __init__(self, root: Operation) -> None:
        self.root = root
        self.cfgs: dict[Region, Cfg] = {}
        self.places: dict[Block, Place] = {}
        """Every reachable block, after its dominators."""
        self.ops: list[Operation] = []
        """Every reachable op, after those that dominate it and before those in its regions."""
        self.dead_blocks: list[Block] = []
        """The unreachable blocks of reachable regions."""
        self.scopes: dict[Region, Scope] = {}
        pending = [self._root_ops()]
        while pending:
            for op in pending[-1]:
                self.ops.append(op)
                if op.regions and not has(op, IsolatedFromAbove):
                    pending.append(self._inner_ops(op))
                    break
            else:
                pending.pop()

    @cached_property
    def position(self) -> dict[Operation, int]:
        """The index of each op in `ops`."""
        return {op: n for n, op in enumerate(self.ops)}

    @cached_property
    def calls(self) -> list[Operation]:
        """The direct calls among `ops`."""
        return [op for op in self.ops if has(op, DirectCall)]

    @cached_property
    def returns(self) -> list[Operation]:
        """The reachable terminators that return from the function."""
        lasts = (block.last_op for block in self.places)
        return [op for op in lasts if op is not None and has(op, FunctionReturn)]

    @cached_property
    def dead_ops(self) -> list[Operation]:
        return [op for block in self.dead_blocks for top in ops_in(block) for op in nested_ops(top)]

    def place_of(self, op: Operation) -> Place:
        assert op.parent is not None
        return self.places[op.parent]

    def definition_of(self, value: SSAValue) -> Place:
        owner = value.owner
        return self.places[owner] if isinstance(owner, Block) else self.place_of(owner)

    def leading_to(self, op: Operation, home: Place) -> Operation:
        """The op of `home` that holds `op` or branches towards it, if there is one; else `op`."""
        below = self.place_of(op).ancestor_at(home.depth + 1)
        return below.entered_by if below.parent is home else op

    def top_of(self, scope: Scope) -> Place:
        """The block by which the scope is entered."""
        return self.places[scope.header or self.cfgs[scope.region].order[0]]

    def _root_ops(self) -> Iterator[Operation]:
        for region in self.root.regions:
            yield from self._region_ops(
                Scope(None, self.root, region, Runs.ONCE, surely_runs=True), None
            )

    def _inner_ops(self, op: Operation) -> Iterator[Operation]:
        place = self.place_of(op)
        for scope in region_scopes(op, place.scope):
            yield from self._region_ops(scope, place)

    def _region_ops(self, scope: Scope, around: Place | None) -> Iterator[Operation]:
        region = scope.region
        self.scopes[region] = scope
        cfg = self.cfgs[region] = Cfg(region)
        for block, inner in block_scopes(cfg, scope).items():
            if (above := cfg.dominator.get(block)) is None:
                place = Place(around, block, inner, scope.op, scope.surely_runs)
            else:
                assert above.last_op is not None
                only_way_on = all(successor is block for successor in successors(above))
                place = Place(self.places[above], block, inner, above.last_op, only_way_on)
            self.places[block] = place
            yield from ops_in(block)
        if region.first_block is not region.last_block:
            self.dead_blocks += [block for block in region.blocks if block not in self.places]


def isolated_ops(module: Operation) -> list[Operation]:
    """The root of every body in the module, the module first."""
    return [
        op for op in nested_ops(module) if op is module or op.regions and has(op, IsolatedFromAbove)
    ]
