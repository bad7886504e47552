"""
Follows work from the op that starts it, along every path, to the first wait that covers it.

    memref.dma_start %a[..], %b[..], %n, %tag[%c0]
    scf.if %c { memref.dma_wait %tag[%c0], %n }      // covers it on one path only
    memref.dma_wait %tag[%i], %n                     // may be a wait for something else
    memref.dma_wait %tag[%c0], %n                    // ends it: %a, %b and %tag live until here

A ticket and a buffer keep their identity when they are passed to a block argument or a result, so
a loop may wait for what its previous iteration has started.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.constants import integer_of
from xdsl_bufopt.analysis.control.edges import Edge, edges_from, first_op_of, states_all_edges
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.interfaces.views import without_casts
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork, may_run_later

_MOST_STEPS = 256
"""For one start. Work that takes more to follow counts as never ended, which keeps this linear."""
_MOST_NAMES = 8
_MOST_OWED = 8


class Work(NamedTuple):
    tickets: frozenset[Ticket]
    buffers: frozenset[SSAValue]
    owed: int = 1
    """How many waits it takes to end it."""


def normal(ticket: Ticket) -> Ticket:
    """The same ticket, spelled so that it equals every other that is surely the same."""
    return ticket._replace(key=ticket.key and tuple(map(_normal_item, ticket.key)))


def _normal_item(item: Index) -> Index:
    number = integer_of(item)
    return without_casts(item) if number is None and isinstance(item, SSAValue) else number or 0


class WaitFinder:
    def __init__(
        self,
        body: Body,
        aliases: Aliases,
        starts: Mapping[Operation, Work],
        waits: Mapping[Operation, Sequence[Ticket]],
    ) -> None:
        self._body, self._aliases, self._starts = body, aliases, starts
        self._awaited = {op: set(map(normal, tickets)) for op, tickets in waits.items()}
        self._followed = {
            op: set(map(normal, trait.follows(op)))
            for op in starts
            if (trait := trait_of(op, StartsWork))
        }
        self._events: dict[Hashable, list[int]] = {}
        """For a ticket, or an item of a key, the positions of the ops that concern it."""
        for position, op in enumerate(body.ops):
            concerns: list[Hashable] = [*self._awaited.get(op, ()), *self._followed.get(op, ())]
            concerns += [t for t in starts[op].tickets if t.is_counted] if op in starts else []
            for edge in edges_from(op):
                concerns += (_normal_item(op.operands[index]) for index in edge.operands or ())
            for concern in concerns:
                self._events.setdefault(concern, []).append(position)
        self.needed: dict[SSAValue, dict[Operation, None]] = {}
        """For each buffer, the waits until which it is needed."""
        self.kept: dict[SSAValue, Operation] = {}
        """The buffers whose work may never end, each with the start."""
        for op, work in starts.items():
            if work.buffers:
                self._start = op
                self._follow(work)

    def _follow(self, started: Work) -> None:
        steps = [(self._start.next_op, started)]
        seen = set(steps)
        for op, work in steps:
            if op is None or not work.tickets or work.owed > _MOST_OWED or len(steps) > _MOST_STEPS:
                return self._keep(started.buffers | work.buffers)
            for step in self._pass(self._next_event(op, work), work):
                if step not in seen:
                    seen.add(step)
                    steps.append(step)

    def _keep(self, buffers: Iterable[SSAValue]) -> None:
        for buffer in buffers:
            self.kept.setdefault(buffer, self._start)

    def _next_event(self, op: Operation, work: Work) -> Operation:
        """The first op of the block, from this one on, that concerns the work or holds one."""
        body = self._body
        assert op.parent is not None and op.parent.last_op is not None
        start, found = body.position[op], body.position[op.parent.last_op]
        for ticket in work.tickets:
            for concern in (ticket, Ticket(ticket.kind), *(ticket.key or ())):
                positions = self._events.get(concern, ())
                if (index := bisect_left(positions, start)) < len(positions):
                    found = min(found, positions[index])
        return body.leading_to(body.ops[found], body.place_of(op))

    def _pass(self, op: Operation, work: Work) -> Iterator[tuple[Operation | None, Work]]:
        """Where the work goes on from the op. At `None` it cannot be followed."""
        awaited = self._awaited.get(op, ())
        if any(Ticket(ticket.kind) in awaited for ticket in work.tickets):
            return self._end(work, op)
        if not work.tickets.isdisjoint(awaited):
            if work.owed == 1:
                return self._end(work, op)
            work = work._replace(owed=work.owed - 1)
        if (other := self._starts.get(op)) is not None:
            work = self._meet(work, other, self._followed.get(op, set()))
        owner = op if op.next_op is not None else op.parent_op()
        assert owner is not None
        if op.successors or _states_sequence(owner):
            for edge in edges_from(op):
                yield first_op_of(edge.target), self._cross(edge, work)
        elif owner is op:
            yield op.next_op, work
        elif owner is not self._body.root:
            yield from self._leave(op, owner, work)
        else:
            yield None, work

    def _leave(
        self, last: Operation, owner: Operation, work: Work
    ) -> Iterator[tuple[Operation | None, Work]]:
        """Work that leaves a parallel or an unknown region, whose runs tell one another nothing."""
        trait, outside = (
            trait_of(owner, WaitsForWork),
            self._cross(Edge(last, owner, (), None), work),
        )
        joined = trait.joined(owner) if trait else ()
        if any(ticket.kind in joined for ticket in work.tickets):
            return self._end(outside, owner)
        yield (
            owner.next_op if states_all_edges(owner) and not may_run_later(owner) else None,
            outside,
        )

    def _end(self, work: Work, wait: Operation) -> None:
        for buffer in work.buffers:
            self.needed.setdefault(buffer, {})[wait] = None

    def _meet(self, work: Work, other: Work, followed: set[Ticket]) -> Work:
        if any(ticket.is_counted for ticket in work.tickets & other.tickets):
            return Work(work.tickets, work.buffers | other.buffers, work.owed + 1)
        covers = any(t in followed or Ticket(t.kind) in followed for t in work.tickets)
        if not covers or work.owed > 1:
            return work
        # A long chain of dependences is waited for at its end.
        earlier = work.tickets if len(work.tickets) < _MOST_NAMES else frozenset[Ticket]()
        return work._replace(tickets=earlier | other.tickets)

    def _cross(self, edge: Edge, work: Work) -> Work:
        receivers: dict[Index, list[Index]] = {}
        holders: dict[SSAValue, SSAValue] = {}
        for index, receiver in zip(edge.operands or (), edge.inputs):
            receivers.setdefault(_normal_item(sent := edge.origin.operands[index]), []).append(
                receiver
            )
            if sent in self._aliases.successors:
                holders.setdefault(self._aliases.base(sent), receiver)

        def names(item: Index) -> list[Index]:
            stays = isinstance(item, int) or self._survives(item, edge)
            return [*receivers.get(item, ()), *[item] * stays]

        tickets: set[Ticket] = set()
        for ticket in work.tickets:
            keys = () if ticket.key is None else product(*map(names, ticket.key))
            renamed = [ticket._replace(key=key) for key in islice(keys, _MOST_NAMES)]
            # A wait for all of a kind still covers work whose own name is lost.
            tickets.update(renamed or [Ticket(ticket.kind)])
        buffers = (held for buffer in work.buffers for held in self._held_as(buffer, edge, holders))
        return Work(frozenset(tickets), frozenset(buffers), work.owed)

    def _held_as(
        self, buffer: SSAValue, edge: Edge, holders: Mapping[SSAValue, SSAValue]
    ) -> Iterator[SSAValue]:
        """The values that stand for the buffer beyond the edge, or for all that it may be."""
        aliases, pending = self._aliases, [(buffer, True)]
        seen = set(pending)
        for value, is_current in pending:
            if self._survives(value, edge):
                yield value
            elif is_current and (holder := holders.get(aliases.base(value))) is not None:
                yield holder
            elif len(pending) > _MOST_STEPS or any(
                value in found for found in aliases.sources.values()
            ):
                self._keep([buffer if len(pending) > _MOST_STEPS else value])
            else:
                # Behind a block argument or a region, a value may be that of an earlier iteration.
                is_current &= isinstance(value, OpResult) and not value.op.regions
                steps = ((source, is_current) for source in aliases.predecessors[value])
                pending += (fresh := [step for step in steps if step not in seen])
                seen.update(fresh)

    def _survives(self, value: SSAValue, edge: Edge) -> bool:
        """Whether the value can be named beyond the edge, and is not defined anew there."""
        body, home = self._body, self._body.definition_of(value)
        if isinstance(target := edge.target, Operation):
            return home.contains(body.place_of(target)) and value.owner is not target
        first = first_op_of(target)
        return (
            first is not None
            and home is not (there := body.place_of(first))
            and home.contains(there)
        )


def _states_sequence(op: Operation) -> bool:
    return (
        bool(op.regions)
        and states_all_edges(op)
        and not (has(op, ParallelLoop) or may_run_later(op))
    )
