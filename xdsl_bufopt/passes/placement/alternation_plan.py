"""
Decides which loops can make their new buffers out of those that they are done with.

A buffer that an iteration makes and passes on starts a *chain*: the lanes in which later
iterations find it, until one lets it die. Every lane of a chain holds a buffer that nothing else
refers to, so the one that dies can serve for a later allocation of its kind.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import OpResult, SSAValue

from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Runs
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import has_body
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.passes.placement.chains import Chain, Costs, Kind
from xdsl_bufopt.passes.placement.lanes import Lane, Loop
from xdsl_bufopt.passes.placement.last_uses import LastUses
from xdsl_bufopt.passes.placement.shapes import (
    SMALL_BYTES,
    Dim,
    Shape,
    can_be_asked,
    is_plain_allocation,
    make_of,
    risky_sizes,
    shape_key,
    value_in,
)
from xdsl_bufopt.passes.placement.speculation import Speculation

_LONGEST_CHAIN = 4
_MOST_WEBS = 64


@dataclass
class Alternation:
    loop: Loop
    chains: list[Chain]
    surely_runs: bool
    around: list[Loop]
    """The loops, from the inside out, that carry this one's buffers and so its spare ones too."""
    steady: dict[Dim, Lane]
    """The sizes of carried buffers that never change. Asked for outside, they hold nothing in."""


class AlternationPlanner:
    """Loops must be planned from the outside in."""

    def __init__(self, program: Program, body: Body, undefined: Container[SSAValue]) -> None:
        self._program, self._body, self._undefined = program, body, undefined
        self._uses, self._webs = LastUses(program, body), Webs(body, is_buffer)
        self._stops, self._affine = Stops(program, body), AffineSizes(body)
        self._costs = Costs(program, body, self._uses)
        self._kinds: dict[Web, Kind | None] = {}
        self._claimed: set[SSAValue] = set()
        """Arguments whose buffers their own loop is going to use again."""
        self.refusals: dict[SSAValue, str] = {}

    def plan(self, loop: Loop) -> Alternation | None:
        lanes = [lane for lane in loop.lanes() if self._is_plain(lane)]
        onward = {lane.exit.value: lane for lane in lanes}
        starts = [lane for lane in lanes if makes_its_buffer(lane)]
        chains = [chain for lane in starts if (chain := self._chain(lane, onward))]
        chains = self._with_shapes(loop, chains)
        for chain in chains:
            chain.borrowed = [n for n in chain.lanes if self._kind_of(n.entry) != chain.kind]
        if not chains:
            return None
        self._costs.pair(chains)
        steady = self._steady_sizes(chains)
        if self._costs.rise(loop, chains, steady) > SMALL_BYTES:
            steady = {}
        if not steady and self._costs.rise(loop, chains, steady) > SMALL_BYTES:
            for chain in chains:
                self._refuse(chain.buffer, "a spare buffer would raise the peak")
            return None
        self._claimed.update(lane.argument for chain in chains for lane in chain.lanes)
        surely_runs = self._body.places[loop.block].scope.surely_runs
        return Alternation(loop, chains, surely_runs, self._around(loop, chains), steady)

    def _refuse(self, buffer: SSAValue, reason: str) -> None:
        self.refusals[buffer] = reason

    def _is_plain(self, lane: Lane) -> bool:
        webs = (
            self._webs.of_slot.get(slot) for slot in (lane.entry, lane.exit, lane.relay) if slot
        )
        return all(web is not None and web.is_complete for web in webs)

    def _is_last(self, slot: Slot) -> bool:
        return self._uses.is_last(slot, self._webs.of_slot[slot].receivers)

    def _chain(self, first: Lane, onward: dict[SSAValue, Lane]) -> Chain | None:
        """
        scf.yield %new            // allowed: the buffer of %old is spare
        scf.yield %new, %old      // allowed: that of %older is
        scf.yield %new, %new      // forbidden: two lanes would give up one buffer
        scf.yield %new, %view     // forbidden if it shows %old, which then does not die
        """
        buffer, lanes = first.exit.value, [first]
        if self._uses.has_work:
            return self._refuse(buffer, "the function has asynchronous work")
        if self._affine.must_stay_as_it_is(defining_op(buffer), first.entry.op):
            return self._refuse(buffer, "its size is an affine symbol")
        while (lane := onward.get(lanes[-1].argument)) and len(lanes) < _LONGEST_CHAIN:
            lanes.append(lane)
        if self._uses.is_pinned(buffer):
            return self._refuse(buffer, "it is freed, or it escapes, or its address matters")
        slots = [slot for lane in lanes for slot in (lane.exit, lane.relay) if slot]
        end = self._body.position[first.exit.op]
        if not all(map(self._is_last, slots)) or self._uses.end(lanes[-1].argument) > end:
            return self._refuse(buffer, "the buffer of an earlier iteration may still be needed")
        return Chain(defining_op(buffer), lanes)

    def _with_shapes(self, loop: Loop, chains: list[Chain]) -> list[Chain]:
        """A size may be that of a carried buffer, if all of its chain start with that size."""
        firsts = {n.argument: shape_key(n.entry.value) for chain in chains for n in chain.lanes}
        asked: dict[Chain, list[Dim]] = {}
        for chain in chains:
            own = shape_key(chain.buffer)
            asked[chain] = [e for e in own if isinstance(e, Dim) and e.buffer in firsts]
            chain.shape = tuple(
                firsts[e.buffer][e.dim] if isinstance(e, Dim) and e.buffer in firsts else e
                for e in own
            )
        chain_of = {lane.argument: chain for chain in chains for lane in chain.lanes}
        is_steady = all(
            firsts[lane.argument][dim] == chain_of[buffer].shape[dim]
            for sizes in asked.values()
            for buffer, dim in sizes
            for lane in chain_of[buffer].lanes
        )
        kept: list[Chain] = []
        for chain in chains:
            if asked[chain] and not is_steady or not self._is_outside(chain.shape, loop):
                self._refuse(chain.buffer, "its size may differ between iterations")
            elif not can_be_asked(chain.shape, self._undefined):
                self._refuse(chain.buffer, "it has the size of a buffer that may be undefined")
            elif any(firsts[n.argument] == chain.shape for n in chain.lanes) or self._guard(chain):
                kept.append(chain)
            else:
                self._refuse(chain.buffer, "it could fail on a path that does not need it")
        return kept

    def _steady_sizes(self, chains: list[Chain]) -> dict[Dim, Lane]:
        return {
            Dim(lane.argument, dim): lane
            for chain in chains
            for dim, size in enumerate(chain.shape)
            if all(shape_key(lane.entry.value)[dim] == size for lane in chain.lanes)
            for lane in chain.lanes
            if shape_of(lane.argument)[dim] == DYNAMIC_INDEX
        }

    def _is_outside(self, shape: Shape, loop: Loop) -> bool:
        depth = self._body.place_of(loop.op).depth
        values = filter(None, map(value_in, shape))
        return all(self._body.definition_of(value).depth <= depth for value in values)

    def _guard(self, chain: Chain) -> bool:
        hoisted = Speculation(self._body, self._stops, chain.allocation)
        hoisted.risky_sizes += risky_sizes(chain.buffer)
        may_leave = hoisted.leave(self._body.place_of(chain.allocation))
        chain.guards = hoisted.guards
        return may_leave

    def _kind_of(self, slot: Slot) -> Kind | None:
        """That of the allocation which the operand is, if nothing else refers to it."""
        slots, seen, kinds = [slot], set[Web](), set[Kind | None]()
        for passed in slots:
            web = self._webs.of_value.get(value := passed.value)
            if value in self._claimed or not self._is_last(passed) or len(seen) > _MOST_WEBS:
                return None
            if web is None:
                kinds.add(self._kind_of_new(value))
            elif web in self._kinds:
                kinds.add(self._kinds[web])
            elif not web.is_complete or not self._runs_in_order(web):
                return None
            elif web not in seen:
                seen.add(web)
                slots += web.slots
        if len(kinds) != 1 or (kind := kinds.pop()) is None:
            return None
        # Round a loop, a size may be of another iteration than the buffer.
        sizes = filter(None, map(value_in, kind[1])) if slot.value in self._webs.of_value else ()
        if any(self._body.definition_of(size).scope.loop for size in sizes):
            return None
        self._kinds.update(dict.fromkeys(seen, kind))
        return kind

    def _runs_in_order(self, web: Web) -> bool:
        scopes = (self._body.place_of(slot.op).scope for slot in web.slots)
        return all(scope.unordered is not scope for scope in scopes)

    def _kind_of_new(self, value: SSAValue) -> Kind | None:
        if not isinstance(value, OpResult):
            return None
        if is_plain_allocation(value.op):
            return make_of(value.op), shape_key(value)
        if (callee := self._program.callee(value.op)) is None or not has_body(callee):
            return None
        if value.index in self._program.summary(value.op).shared_results:
            return None
        # A loop that does not read its first buffer may start from one that has been freed.
        if self._program.may_return_freed(value.op):
            return None
        made = {defining_op(op.operands[value.index]) for op in self._program.body(callee).returns}
        if len(made) != 1 or not is_plain_allocation(op := made.pop()) or op.operands:
            return None
        return make_of(op), shape_key(value)

    def _around(self, loop: Loop, chains: list[Chain]) -> list[Loop]:
        """The sizes are known out there, since `_kind_of` accepts none from inside a loop."""
        if any(chain.borrowed or chain.guards for chain in chains):
            return []
        around: list[Loop] = []
        values = [lane.entry.value for chain in chains for lane in chain.lanes]
        while len(around) < _LONGEST_CHAIN:
            place = self._body.place_of(loop.op)
            outer = Loop.around(place.block) if place.scope.runs is Runs.IN_SEQUENCE else None
            if outer is None or any(value.owner is not place.block for value in values):
                break
            entries = {lane.argument: lane.entry.value for lane in outer.lanes()}
            if not all(value in entries for value in values):
                break
            around.append(loop := outer)
            values = [entries[value] for value in values]
        return around


def makes_its_buffer(lane: Lane) -> bool:
    """Whether the lane's next value is allocated in the block that passes it on."""
    value = lane.exit.value
    is_beside = isinstance(value, OpResult) and value.op.parent is lane.exit.op.parent
    return is_beside and is_plain_allocation(defining_op(value))
