"""Which loops carry a buffer from one iteration into the next."""

from heapq import heapify, heappop, heappush

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Scope, shared_depth
from xdsl_bufopt.analysis.names import Reason, op_name


class CarriedBuffers:
    """
    A loop carries a buffer if some path in the alias graph stays inside the loop and reaches one
    of its arguments. A path that leaves the loop comes back only on a later run of the whole loop.
    """

    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body = body
        self._aliases = aliases
        # Bit n is set if the scope at depth n around the value's definition carries it.
        self._depths = {value: 1 << self._scope(value).depth for value in aliases.carried_by}
        for group in aliases.groups:
            self._settle(group)

    def is_carried(self, value: SSAValue, loop: Scope) -> bool:
        """`loop` lies around the value's definition."""
        return bool(self._depths.get(value, 0) >> loop.depth & 1)

    def obstacle(self, value: SSAValue, loop: Scope) -> Reason | None:
        """Why the iterations of the loop cannot share one buffer for the value, if they cannot."""
        if not self.is_carried(value, loop):
            return None
        return lambda _: (
            f"it is carried to the next iteration by {op_name(self.carrier(value, loop))}"
        )

    def carrier(self, value: SSAValue, loop: Scope) -> Operation:
        """A terminator by which `loop` carries the value."""
        queue, seen = [value], {value}
        for alias in queue:
            if alias in self._aliases.carried_by and self._scope(alias).depth == loop.depth:
                return self._aliases.carried_by[alias]
            fresh = [v for v in self._aliases.successors[alias] if v not in seen]
            seen.update(fresh)
            queue += [v for v in fresh if self.is_carried(v, loop)]
        raise AssertionError("the loop does not carry the value")

    def is_ever_carried(self, value: SSAValue) -> bool:
        return bool(self._depths.get(value))

    def _scope(self, value: SSAValue) -> Scope:
        return self._body.definition_of(value).scope

    def _settle(self, group: list[SSAValue]) -> None:
        """Outer values first, so that the bits of a whole nest travel inwards together."""
        keys = {value: (self._scope(value).depth, n) for n, value in enumerate(group)}
        pending, waiting = list(keys.values()), set(group)
        heapify(pending)
        while pending:
            waiting.remove(value := group[heappop(pending)[1]])
            for source in self._aliases.predecessors[value] if self._update(value) else ():
                if source in keys and source not in waiting:
                    waiting.add(source)
                    heappush(pending, keys[source])

    def _update(self, value: SSAValue) -> bool:
        before = depths = self._depths.get(value, 0)
        for target in self._aliases.successors[value]:
            if further := self._depths.get(target, 0):
                shared = shared_depth(self._scope(value), self._scope(target))
                depths |= further & (2 << shared) - 1
        self._depths[value] = depths
        return depths != before
