"""
For each buffer, the stretch of `Body.ops` outside which its contents do not matter.

That order puts the arms of a condition one after the other, so their buffers do not overlap, and
keeps a loop in one piece, so a buffer that is used before and after it is live throughout. A
use in a loop stands for the whole loop, unless the value is defined anew in each iteration.
"""

from __future__ import annotations

from functools import cached_property, reduce
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.buffers.lifetimes import users_of
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Scope


class Interval(NamedTuple):
    start: int
    stop: int

    def hull(self, other: Interval) -> Interval:
        return Interval(min(self.start, other.start), max(self.stop, other.stop))


class Intervals:
    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body = body
        self._aliases = aliases
        self._nowhere = Interval(len(body.ops), 0)
        self._stops: dict[Operation, int] = {}
        self._cycles: dict[Scope, Interval] = {}
        for position, op in reversed(list(enumerate(body.ops))):
            stop = self._stops.get(op, position + 1)
            scope = body.place_of(op).scope
            self._stops[scope.op] = max(self._stops.get(scope.op, 0), stop)
            if scope.header is not None:
                self._extend(scope, Interval(position, stop))
                if op is scope.header.first_op and scope.parent and scope.parent.header:
                    self._extend(scope.parent, self._cycles[scope])

    def of(self, buffer: SSAValue) -> Interval:
        """From the first use of anything that it may become to the last. Frees do not count."""
        found = self._used[buffer]
        return found if found.start < found.stop else self.of_op(_definer(buffer))

    def of_op(self, op: Operation) -> Interval:
        position = self._body.position[op]
        return Interval(position, self._stops.get(op, position + 1))

    def of_scope(self, scope: Scope) -> Interval:
        return self.of_op(scope.op) if scope.header is None else self._cycles[scope]

    def _extend(self, cycle: Scope, interval: Interval) -> None:
        self._cycles[cycle] = self._cycles.get(cycle, interval).hull(interval)

    @cached_property
    def _used(self) -> dict[SSAValue, Interval]:
        return self._aliases.fold_downstream(self._own, Interval.hull)

    def _own(self, value: SSAValue) -> Interval:
        body, home = self._body, self._body.definition_of(value).scope
        parts = [self.of_scope(home)] if value in self._aliases.carried_by else []
        for user in users_of(value):
            if user not in body.position:
                continue
            loop = _outermost_loop(body.place_of(user).scope, home)
            if loop is not None:
                parts.append(self.of_scope(loop))
            elif not (user.results and self._aliases.viewed.get(user.results[0]) is value):
                parts.append(self.of_op(user))
        return reduce(Interval.hull, parts, self._nowhere)


def _outermost_loop(scope: Scope, home: Scope) -> Scope | None:
    """The outermost loop around `scope` that is not also around `home`."""
    shared = scope.common_ancestor(home).depth
    if (loop := scope.loop) is None or loop.depth <= shared:
        return None
    # The ancestors that lie in such a loop are those from some depth on.
    low, high = shared + 1, loop.depth
    while low < high:
        middle = (low + high) // 2
        around = scope.ancestor_at(middle).loop
        low, high = (low, middle) if around and around.depth > shared else (middle + 1, high)
    return scope.ancestor_at(low)


def _definer(value: SSAValue) -> Operation:
    owner = value.owner
    op = owner.first_op if isinstance(owner, Block) else owner
    assert op is not None
    return op
