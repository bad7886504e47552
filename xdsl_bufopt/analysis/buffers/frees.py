"""The ops that free a buffer."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.interfaces.allocation import Deallocation
from xdsl_bufopt.interfaces.lookup import has


class OwnFrees(NamedTuple):
    plain: list[Operation]
    """Deallocations that free this buffer and can free no other, so they can move with it."""
    other: Operation | None
    """Any other op that may free it: a call, a reallocation, a free of a selected buffer."""


def own_frees(aliases: Aliases, buffer: SSAValue) -> OwnFrees:
    plain: list[Operation] = []
    other: Operation | None = None
    for view in aliases.views(buffer) if aliases.fate(buffer, Fate.FREED) else ():
        for user in aliases.uses[Fate.FREED].get(view, ()):
            if has(user, Deallocation):
                plain.append(user)
            else:
                other = user
        for alias in aliases.successors[view]:
            if aliases.viewed.get(alias) is not view:
                other = other or aliases.fate(alias, Fate.FREED)
    return OwnFrees(plain, other)
