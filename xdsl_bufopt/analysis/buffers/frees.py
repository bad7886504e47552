"""The ops that free a buffer."""

from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.cfg import successors
from xdsl_bufopt.analysis.control.spans import Spans
from xdsl_bufopt.interfaces.allocation import Deallocation
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.graphs import reached


class OwnFrees(NamedTuple):
    plain: list[Operation]
    """Deallocations that free this buffer and can free no other, so they can move with it."""
    other: Operation | None
    """Any other op that may free it: a call, a reallocation, a free of a selected buffer."""


def own_frees(aliases: Aliases, buffer: SSAValue) -> OwnFrees:
    plain: list[Operation] = []
    other: Operation | None = None
    # A free of a stack buffer is valid only where it never runs.
    is_on_stack = buffer in aliases.sources[Origin.STACK]
    for view in aliases.views(buffer) if aliases.fate(buffer, Fate.FREED) else ():
        for user in aliases.uses[Fate.FREED].get(view, ()):
            if has(user, Deallocation) and not is_on_stack:
                plain.append(user)
            else:
                other = user
        for alias in aliases.successors[view]:
            if aliases.viewed.get(alias) is not view:
                other = other or aliases.fate(alias, Fate.FREED)
    return OwnFrees(plain, other)


class EarlierFrees:
    """Finds the places of one function at which a copy of a buffer would be a use after free."""

    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body, self._aliases = body, aliases
        self._firsts: dict[SSAValue, tuple[int, dict[Block | None, int]]] = {}
        self._later_blocks: dict[SSAValue, Container[Block | None]] = {}

    def may_be_freed_before(self, buffer: SSAValue, user: Operation) -> bool:
        """Whether this very buffer, or a view of it, may be freed on the way to this user."""
        body, aliases = self._body, self._aliases
        if not aliases.fate(base := aliases.base(buffer), Fate.FREED):
            return False
        first, by_block = self._first_frees(base)
        home, task = body.definition_of(base).scope, body.place_of(user).scope.deferred
        if task is not None and not task.contains(home):
            return bool(by_block)
        # In a loop that the buffer outlives, every free of the loop comes before the next run.
        span = self._spans.of_use(base, user)
        horizon = span.start if span == self._spans.of_op(user) else span.stop
        if first >= horizon and not (home.loop and home.loop.is_tangled):
            return False
        block = self._block_beside(base, user)
        return by_block.get(block, horizon) < horizon or block in self._blocks_after_frees(base)

    @cached_property
    def _spans(self) -> Spans:
        return Spans(self._body)

    def _block_beside(self, base: SSAValue, op: Operation) -> Block | None:
        """The block that holds the op, in the region that defines the buffer."""
        region = self._body.definition_of(base).scope.region
        return op.parent and region.find_ancestor_block_in_region(op.parent)

    def _first_frees(self, base: SSAValue) -> tuple[int, dict[Block | None, int]]:
        """The position of the first free of all, and of the first in each block."""
        if base not in self._firsts:
            body, freed = self._body, self._aliases.uses[Fate.FREED]
            found: dict[Block | None, int] = {}
            for op in (op for view in self._aliases.views(base) for op in freed.get(view, ())):
                block, position = self._block_beside(base, op), body.position[op]
                found[block] = min(position, found.get(block, position))
            self._firsts[base] = min(found.values(), default=len(body.ops)), found
        return self._firsts[base]

    def _blocks_after_frees(self, base: SSAValue) -> Container[Block | None]:
        if base not in self._later_blocks:
            body, home = self._body, self._body.definition_of(base)

            def onward(block: Block) -> list[Block]:
                # Back at its definition, the value is another buffer.
                others = (other for other in successors(block) if other is not home.block)
                return [other for other in others if home.contains(body.places[other])]

            freeing = filter(None, self._first_frees(base)[1])
            starts = (other for block in freeing for other in onward(block))
            self._later_blocks[base] = reached(starts, onward)
        return self._later_blocks[base]
