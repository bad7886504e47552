"""How long the buffer of an allocation is needed, where that ends within its own block."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, spread
from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.edges import region_flow
from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.interfaces.buffers import Deallocation
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has


def escapes(body: Body, aliases: Aliases) -> dict[SSAValue, Operation]:
    """
    The buffers that may be used at any later time, each with the op to blame.

    Beyond `Fate.ESCAPES`, a region of an unknown op may run after the op has ended. An address
    that is only compared leads nowhere.
    """
    culprits = {
        value: user
        for value, users in aliases.uses[Fate.ESCAPES].items()
        for user in users
        if not _only_compares_addresses(user)
    }
    unknown: dict[Scope, Scope | None] = {}
    for place in body.places.values():
        scope = place.scope
        if scope not in unknown:
            unknown[scope] = (
                scope if _may_run_later(scope) else scope.parent and unknown[scope.parent]
            )
    for value in aliases.successors if any(unknown.values()) else ():
        home = body.definition_of(value).scope
        for place in body.places_using(value):
            if (scope := unknown[place.scope]) is not None and not scope.contains(home):
                culprits.setdefault(value, scope.op)
    return spread(culprits, aliases.predecessors)


def _may_run_later(scope: Scope) -> bool:
    op = scope.op
    is_inner_region = scope.parent is not None and scope.header is None
    return (
        is_inner_region and not _is_pure(op) and region_flow(op) is None and own_effects(op) is None
    )


def _is_pure(op: Operation) -> bool:
    return op.dialect_name() in ("linalg", "tensor")


def _only_compares_addresses(op: Operation) -> bool:
    return op.name == "memref.extract_aligned_pointer_as_index" and all(
        use.operation.name == "arith.cmpi" for use in op.results[0].uses
    )


def users_of(buffer: SSAValue) -> Iterator[Operation]:
    for use in buffer.uses:
        if not has(user := use.operation, Deallocation):
            yield user
        # Until its address has been compared, no other buffer may be given that address.
        if _only_compares_addresses(user):
            yield from (comparison.operation for comparison in user.results[0].uses)


def op_leading_to(body: Body, home: Place, op: Operation) -> Operation:
    """The op of `home` that holds `op` or branches towards it, if there is one; else `op`."""
    below = body.place_of(op).ancestor_at(home.depth + 1)
    return below.entered_by if below.parent is home else op


class Lifetime(NamedTuple):
    last_use: Operation | None
    """The last op of the allocation's block that uses it or holds a use; else the allocation."""
    obstacle: str | None = None
    """Why there is no such op."""


class Lifetimes:
    """Frees do not count as uses. Comparisons of a buffer's address do."""

    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body = body
        self._aliases = aliases
        self.escapes = escapes(body, aliases)

    def of(self, allocation: Operation) -> Lifetime:
        buffer, body = allocation.results[0], self._body
        if (culprit := self.escapes.get(buffer)) is not None:
            return Lifetime(None, f"it escapes through {op_name(culprit)}")
        if self._aliases.fate(buffer, Fate.RETURNED):
            return Lifetime(None, "it is returned")
        home = body.place_of(allocation)
        last = op_leading_to(body, home, body.ops[self.last_positions[buffer]])
        if last.parent is not home.block or last.next_op is None and last is not allocation:
            return Lifetime(None, "it outlives its block")
        return Lifetime(last)

    @cached_property
    def last_positions(self) -> dict[SSAValue, int]:
        """For each buffer, the last of `Body.ops` that uses it or what it becomes."""
        position = self._body.position

        def own(value: SSAValue) -> int:
            owner = value.owner
            defined = 0 if isinstance(owner, Block) else position[owner]
            return max([defined, *(position.get(user, 0) for user in users_of(value))])

        return self._aliases.fold_downstream(own, max)
