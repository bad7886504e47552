"""The ops that free a buffer."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.control.body import Body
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


def may_be_freed_before(body: Body, aliases: Aliases, buffer: SSAValue, last: Operation) -> bool:
    """
    Whether this very buffer, or a view of it, may be freed on the way to an op that ends a block of
    the function. To copy it there would be a use after free.
    """
    base = aliases.base(buffer)
    if not aliases.fate(base, Fate.FREED):
        return False
    place, home = body.place_of(last), body.definition_of(base).block
    before = body.cfgs[place.scope.region].predecessors
    # Further back than its definition, the value is another buffer.
    blocks = reached([place.block], lambda block: () if block is home else before.get(block, ()))
    frees = (op for view in aliases.views(base) for op in aliases.uses[Fate.FREED].get(view, ()))
    return any(
        place.scope.region.find_ancestor_block_in_region(op.parent) in blocks
        for op in frees
        if op.parent
    )
