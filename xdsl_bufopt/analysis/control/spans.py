"""
Stretches of `Body.ops`: those that an op, a scope or the uses of a value take up.

That order puts the arms of a condition one after the other, and keeps a loop in one piece. A use
in a loop stands for the whole loop, unless the value is defined anew in each iteration.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Scope


class Interval(NamedTuple):
    start: int
    stop: int

    def hull(self, other: Interval) -> Interval:
        return Interval(min(self.start, other.start), max(self.stop, other.stop))


class Spans:
    def __init__(self, body: Body) -> None:
        self._body = body
        self.nowhere = Interval(len(body.ops), 0)
        self._stops: dict[Operation, int] = {}
        self._cycles: dict[Scope, Interval] = {}
        for block, place in reversed(body.places.items()):
            if block.first_op is None or block.last_op is None:
                continue
            scope, stop = place.scope, self.of_op(block.last_op).stop
            self._stops[scope.op] = max(self._stops.get(scope.op, 0), stop)
            if scope.header is not None:
                self._extend(scope, Interval(body.position[block.first_op], stop))
                if block is scope.header and scope.parent and scope.parent.header:
                    self._extend(scope.parent, self._cycles[scope])

    def of_op(self, op: Operation) -> Interval:
        position = self._body.position[op]
        return Interval(position, self._stops.get(op, position + 1))

    def of_scope(self, scope: Scope) -> Interval:
        return self.of_op(scope.op) if scope.header is None else self._cycles[scope]

    def of_use(self, value: SSAValue, user: Operation) -> Interval:
        body = self._body
        if user not in body.position:
            return self.nowhere
        loop = _outermost_loop(body.place_of(user).scope, body.definition_of(value).scope)
        return self.of_op(user) if loop is None else self.of_scope(loop)

    def of_uses(self, value: SSAValue) -> Interval:
        """For the value alone, of any type. `Liveness` also follows what a buffer becomes."""
        uses = (self.of_use(value, use.operation) for use in value.uses)
        return reduce(Interval.hull, uses, self.nowhere)

    def _extend(self, cycle: Scope, interval: Interval) -> None:
        self._cycles[cycle] = self._cycles.get(cycle, interval).hull(interval)


def _outermost_loop(scope: Scope, home: Scope) -> Scope | None:
    """The outermost loop around `scope` that is not also around `home`."""
    if (loop := scope.loop) is None or loop.depth <= (shared := scope.common_ancestor(home).depth):
        return None
    # The ancestors that lie in such a loop are those from some depth on.
    low, high = shared + 1, loop.depth
    while low < high:
        middle = (low + high) // 2
        around = scope.ancestor_at(middle).loop
        low, high = (low, middle) if around and around.depth > shared else (middle + 1, high)
    return scope.ancestor_at(low)
