"""Which of the points at which a buffer may be overwritten lie along a path."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.edges import region_flow
from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.support.bits import NO_BITS, Bits


class Timeline:
    """
    Points are numbered in the order of `Body.ops`, so each block and each op holds a range.

    A path from a definition to a use follows the dominator tree. Each step of the tree knows what
    may run during it, and so does each jump pointer, so a query takes logarithmic time.
    """

    def __init__(self, body: Body, own: Mapping[Operation, range]) -> None:
        self._body = body
        self._own = own
        self._blocks: dict[Block, range] = {}
        self._cycles: dict[Scope, Bits] = {}
        self._restarts: dict[Scope, int] = {}
        self._lead_in: dict[Place, Bits] = {}
        """What may run between `entered_by` and the start of the block."""
        self._steps: dict[Place, Bits] = {}
        """The same from the start of the parent block."""
        self._jumps: dict[Place, Bits] = {}
        self._measure_blocks()
        for place in body.places.values():
            if (above := place.parent) is None:
                continue
            self._lead_in[place] = self._before_entering(place, above)
            start = self._blocks[above.block].start
            step = self._lead_in[place] | Bits.span(start, self._left_at(place))
            self._steps[place] = self._jumps[place] = step
            if place.jump is not above:
                self._jumps[place] = step | self._jumps[above] | self._jumps[above.jump]

    def within(self, op: Operation) -> Bits:
        """The op's points and those in its regions."""
        return Bits.span(self._own[op].start, self._end_of(op))

    def between(self, value: SSAValue, user: Operation) -> Bits:
        """What may run after the value is defined and before the op starts."""
        owner = value.owner
        start = self._blocks[owner].start if isinstance(owner, Block) else self._end_of(owner)
        stop = self._own[user].start
        if user.parent is (owner if isinstance(owner, Block) else owner.parent):
            return Bits.span(start, stop)
        place = self._body.place_of(user)
        below = place.ancestor_at(self._body.definition_of(value).depth + 1)
        ends = Bits.span(start, self._left_at(below)) | self._lead_in[below]
        return ends | self._climb(place, below) | Bits.span(self._blocks[place.block].start, stop)

    def from_now_on(self, op: Operation) -> Bits:
        """At least everything that may run after the op starts."""
        start, loop = self._own[op].start, self._body.place_of(op).scope.loop
        start = min(start, self._restart(loop))
        return Bits.span(start, self._own[self._body.ops[-1]].stop)

    def _restart(self, loop: Scope | None) -> int:
        """The first point that the loop, or one around it, may run again."""
        unknown: list[Scope] = []
        while loop is not None and loop not in self._restarts:
            unknown.append(loop)
            loop = loop.parent and loop.parent.loop
        first = self._restarts[loop] if loop else self._own[self._body.ops[-1]].stop
        for loop in reversed(unknown):
            repeated = self._cycles[loop] if loop.header else self.within(loop.op)
            first = self._restarts[loop] = min(first, repeated.first()) if repeated else first
        return first

    def _end_of(self, op: Operation) -> int:
        if op.next_op is not None:
            return self._own[op.next_op].start
        assert op.parent is not None
        return self._blocks[op.parent].stop

    def _measure_blocks(self) -> None:
        ends: dict[Operation, int] = {}
        for block, place in reversed(self._body.places.items()):
            first, last = block.first_op, block.last_op
            points = range(0)
            if first is not None and last is not None:
                points = range(self._own[first].start, max(self._own[last].stop, ends.get(last, 0)))
            self._blocks[block] = points
            scope = place.scope
            ends[scope.op] = max(ends.get(scope.op, 0), points.stop)
            if scope.header is not None:
                self._add_to_cycle(scope, Bits.span(points.start, points.stop))
                if scope.header is block and scope.parent and scope.parent.header is not None:
                    self._add_to_cycle(scope.parent, self._cycles[scope])

    def _add_to_cycle(self, cycle: Scope, points: Bits) -> None:
        self._cycles[cycle] = self._cycles.get(cycle, NO_BITS) | points

    def _left_at(self, place: Place) -> int:
        """The point at which the parent block is left for this one."""
        own = self._own[place.entered_by]
        return own.start if place.entered_by is place.scope.op else own.stop

    def _before_entering(self, place: Place, above: Place) -> Bits:
        scope, op = place.scope, place.entered_by
        if op is scope.op:
            flow = region_flow(op)
            if scope.runs.may_repeat or flow is None:
                return self.within(op)
            later = (s for r in op.regions for s in flow.successor_regions_from_region(op, r))
            if any(successor.region is scope.region for successor in later):
                return self.within(op)
            return Bits.span(self._own[op].start, self._own[op].stop)
        if scope.is_tangled:
            return self._cycles[scope] | Bits.span(self._left_at(place), self._last_of(scope))
        points = self._cycles[scope] if scope.header is place.block else NO_BITS
        for block in self._body.cfgs[scope.region].predecessors[place.block]:
            source = self._body.places[block]
            # One that is not yet known closes the cycle that is counted above.
            if source is not above and source in self._steps:
                below = source.ancestor_at(above.depth + 1)
                whole = self._blocks[block]
                points |= self._climb(source, below) | self._lead_in[below]
                points |= Bits.span(whole.start, whole.stop)
        return points

    def _last_of(self, scope: Scope) -> int:
        return self._blocks[self._body.cfgs[scope.region].order[-1]].stop

    def _climb(self, place: Place, top: Place) -> Bits:
        """What may run from the start of `top` to the start of `place`."""
        points = NO_BITS
        while place is not top:
            if place.jump.depth >= top.depth:
                points, place = points | self._jumps[place], place.jump
            else:
                assert place.parent is not None
                points, place = points | self._steps[place], place.parent
        return points
