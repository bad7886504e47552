"""
Follows work from the op that starts it, along every path, to the first wait that covers it.

    memref.dma_start %a[..], %b[..], %n, %tag[%c0]
    scf.if %c { memref.dma_wait %tag[%c0], %n }      // covers it on one path only
    memref.dma_wait %tag[%i], %n                     // may be a wait for something else
    memref.dma_wait %tag[%c0], %n                    // ends it: %a, %b and %tag live until here

A ticket and a buffer keep their identity when they are passed to a block argument or a result, so
a loop may wait for what its previous iteration has started.

A wait for a counted ticket ends any one piece of work that has it. So pieces whose tickets may be
equal, and that are pending together, are followed as one until each has had its wait. Work
with such a ticket also holds the buffers of the work that it follows, since its wait may be taken.

Work may also end by another ticket than a counted one: by a second of its own, or by a follower's.
The counted ticket then still takes a wait. Where that can happen, each counted ticket is followed
once more, on its own, and holds the buffers of its rivals.

Tickets that are equal only by arithmetic are left to `pipelines.py`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from typing import cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.buffers.pipelines import Pipelines
from xdsl_bufopt.analysis.buffers.tickets import (
    Lost,
    by_counted_ticket,
    counted_kinds,
    is_lost,
    may_lose_its_wait,
    normal,
    normal_item,
    surely_differ,
    tags_of,
    tickets_of,
)
from xdsl_bufopt.analysis.buffers.work_pieces import (
    MOST_PIECES,
    MOST_STEPS,
    Buffers,
    Events,
    Piece,
    Work,
    is_of_kinds,
)
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import (
    Edge,
    edges_from,
    first_op_of,
    states_all_edges,
    states_sequence,
)
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork
from xdsl_bufopt.support.graphs import reached

_MOST_NAMES = 8

_Stretches = list[tuple[int, int, Buffers]]


def pending_by_any_name(
    body: Body, aliases: Aliases, counts_fail: bool
) -> Mapping[Operation, _Stretches]:
    """
    As `Aliases.pending`, but a buffer may also go round a loop as the result of a select or a call.
    With `counts_fail`, other work takes every counted wait.
    """

    def results(value: SSAValue) -> list[SSAValue]:
        heirs = aliases.successors[value]
        return [heir for heir in heirs if isinstance(heir, OpResult) and not heir.op.regions]

    def renamed(piece: Piece) -> Piece:
        return frozenset(Ticket(t.kind) if t.is_counted and counts_fail else t for t in piece)

    starts = {
        op: Work(tuple(map(renamed, work.pieces)), frozenset(reached(work.buffers, results)))
        for op, work in aliases.starts.items()
    }
    return WaitFinder(body, aliases, starts, aliases.waits).pending


class WaitFinder:
    def __init__(
        self,
        body: Body,
        aliases: Aliases,
        starts: Mapping[Operation, Work],
        waits: Mapping[Operation, Sequence[Ticket]],
    ) -> None:
        self._body, self._aliases, self._starts = body, aliases, dict(starts)
        self._awaited = {op: set(map(normal, tickets)) for op, tickets in waits.items()}
        self._followed = {
            op: set(map(normal, trait.follows(op)))
            for op in starts
            if (trait := trait_of(op, StartsWork))
        }
        self._events = Events(body, self._concerns_of)
        self._pipelines: Pipelines | None = None
        self.needed: dict[SSAValue, dict[Operation, None]] = {}
        """For each buffer, the waits until which it is needed."""
        self.kept: dict[SSAValue, Operation] = {}
        """The buffers whose work may never end, each with the start."""
        self.pending: dict[Operation, _Stretches] = {op: [] for op in starts}
        """As `Aliases.pending`."""
        self.unawaited = dict(aliases.unawaited)
        """The calls that leave counted work, and the starts that may have no wait."""
        self.uncollected = dict(aliases.uncollected)
        """As `Aliases.uncollected`."""
        self._holders: dict[Operation, dict[Operation, None]] = {op: {} for op in starts}
        """For a start, those that hold its buffers too: earlier rivals, and counted followers."""
        self._followers: dict[Operation, dict[Operation, None]] = {}
        """The counted followers alone."""
        self._ticket_stretches: dict[Operation, _Stretches] = {op: [] for op in starts}
        self._left: dict[Operation, list[Ticket]] = {}
        """The counted tickets that may not get a wait of their own, though a wait may name them."""
        self._may_end_otherwise = any(
            counted_kinds(work) and len(tickets_of(op)) > 1 for op, work in starts.items()
        )
        """Whether work may end while one of its counted tickets has had no wait."""
        self._has_grown = True
        """Whether a start has taken on more buffers, which its rivals must then hold too."""
        while self._has_grown:
            self._has_grown = False
            for op in starts:
                self._start = op
                self.pending[op].clear()
                if not self._settle(work := self._starts[op], self.pending[op]):
                    left = self.unawaited.get(op, frozenset[str]())
                    self.unawaited[op] = left.union(counted_kinds(work))
        if self._may_end_otherwise:
            self._follow_counted_tickets()
        self._keep_uncountable()
        self._keep_behind_unawaited()
        self.contested = {op: self._contested(op) for op in starts if self._holders[op]}
        """As `Aliases.contested`."""

    def _contested(self, start: Operation) -> _Stretches:
        # A follower's own rivals hold what it holds.
        followers = reached([start], lambda op: self._followers.get(op, ()))
        holders = dict.fromkeys(holder for op in followers for holder in self._holders[op])
        tables = (self.pending, self._ticket_stretches)
        return [stretch for holder in holders for table in tables for stretch in table[holder]]

    def _concerns_of(self, op: Operation) -> list[Hashable]:
        """The tickets that it awaits or follows, its counted kinds, and what it passes on."""
        concerns: list[Hashable] = [*self._awaited.get(op, ()), *self._followed.get(op, ())]
        concerns += counted_kinds(self._starts[op]) if op in self._starts else ()
        for edge in edges_from(op):
            concerns += (normal_item(op.operands[index]) for index in edge.operands or ())
        return concerns

    def _new_pipelines(self) -> Pipelines:
        def carry(edge: Edge, buffers: Buffers) -> Buffers:
            return self._cross(edge, Work((), buffers)).buffers

        return Pipelines(self._body, self._aliases, self._starts, self._awaited, carry)

    def _follow_counted_tickets(self) -> None:
        whole, self._followed = self._starts, {}
        self._starts = {op: by_counted_ticket(op, work) for op, work in whole.items()}
        self._pipelines = None
        waits = {ticket for each in self._awaited.values() for ticket in each if ticket.is_counted}
        for op, work in self._starts.items():
            self._start = op
            for piece in dict.fromkeys(work.pieces):
                (ticket,) = piece
                tags = frozenset(tags_of(self._aliases, ticket))
                alike = (own for own in work.pieces if self._are_rivals(Work((piece,), tags), own))
                alone = Work(tuple(alike), tags)
                # Callers know a tag's fate, and of any other ticket only its kind.
                takes_a_wait = bool(tags) or self._are_rivals(alone, frozenset(waits))
                stretches = self._ticket_stretches[op]
                if self._settle(alone, stretches) if takes_a_wait else self._is_awaited(alone):
                    continue
                self.uncollected[op] = self.uncollected.get(op, frozenset[str]()) | {ticket.kind}
                if takes_a_wait:
                    self._left.setdefault(op, []).append(ticket)
        self._starts = whole

    def _is_awaited(self, work: Work) -> bool:
        """Only asks, and holds no buffer."""
        before, self.kept, self._ends = self.kept, {}, []
        is_awaited, self.kept = self._follow(work, []), before
        return is_awaited

    def _settle(self, work: Work, stretches: _Stretches) -> bool:
        """
        Follows the work by the names of its tickets, and if that fails, by their values. Returns
        whether every path has a wait.
        """
        settled, self.kept = self.kept, {}
        self._ends: list[tuple[Operation, Buffers]] = []
        is_awaited = self._follow(work, stretches)
        if (by_name := self.kept) or not is_awaited:
            self.kept, self._pipelines = {}, self._pipelines or self._new_pipelines()
            if (ends := self._pipelines.ends(self._start, work)) is None or self.kept:
                self.kept = by_name
            else:
                self._ends, is_awaited = ends, True
        for wait, buffers in self._ends:
            for buffer in buffers:
                self.needed.setdefault(buffer, {})[wait] = None
        kept, self.kept = self.kept, settled
        self._keep(kept)
        return is_awaited

    def _follow(self, started: Work, stretches: _Stretches) -> bool:
        """Returns whether every path has a wait."""
        steps = [(self._start.next_op, started)]
        seen, position, is_awaited = set(steps), self._body.position, True
        for op, work in steps:
            is_too_much = len(work.pieces) > MOST_PIECES or len(steps) > MOST_STEPS
            if op is None or is_too_much or not all(work.pieces):
                self._keep(started.buffers | work.buffers)
                if counted_kinds(started):
                    return False
                # The other paths still say where the work is pending.
                is_awaited = False
                if op is not None and is_too_much:
                    stretches.append((position[op], len(self._body.ops), work.buffers))
                continue
            event = self._next_event(op, work)
            stretches.append((position[op], position[event], work.buffers))
            for step in self._pass(event, work):
                if step not in seen:
                    seen.add(step)
                    steps.append(step)
        return is_awaited

    def _keep_uncountable(self) -> None:
        """Once any work on a tag is out of sight, no wait on that tag is known to end its own."""
        aliases = self._aliases
        tags = {
            op: tags_of(aliases, ticket)
            for op, work in self._starts.items()
            for ticket in work.pieces[0]
            if ticket.is_counted
        }
        if not tags:
            return
        loose = reached([*aliases.uses[Fate.ESCAPES], *self.kept], aliases.predecessors.__getitem__)
        unseen, outside = aliases.downstream(loose), aliases.downstream(aliases.outside_sources())
        any_given = any(tag in unseen and tag in outside for tag in chain(*tags.values()))
        for op, own in tags.items():
            if any(tag in unseen or any_given and tag in outside for tag in own):
                self._start = op
                self._keep(self._starts[op].buffers)

    def _keep_behind_unawaited(self) -> None:
        """
        Counted work that has no known wait may take that of later work. Where the ticket names a
        tag, and the work starts in this function, `_keep_uncountable` has seen to that.
        """
        body, aliases = self._body, self._aliases
        earliest: dict[str, dict[Ticket, int]] = {}
        for op in sorted({*self.unawaited, *self.uncollected}, key=body.position.__getitem__):
            kinds = (*aliases.unawaited.get(op, ()), *aliases.uncollected.get(op, ()))
            tickets = [Ticket(kind) for kind in kinds]
            is_endless = op in self._starts and op in self.unawaited
            own = self._starts[op].pieces[0] if is_endless else self._left.get(op, ())
            for ticket in tickets + [t for t in own if t.is_counted and not tags_of(aliases, t)]:
                known = earliest.setdefault(ticket.kind, {})
                name = ticket if len(known) < _MOST_NAMES else Ticket(ticket.kind)
                known.setdefault(name, body.position[op])
        for op, work in self._starts.items() if earliest else ():
            if may_lose_its_wait(body, aliases, op, work.pieces[0], earliest):
                self._start = op
                self._keep(work.buffers)

    def _keep(self, buffers: Iterable[SSAValue]) -> None:
        for buffer in buffers:
            self.kept.setdefault(buffer, self._start)

    def _next_event(self, op: Operation, work: Work) -> Operation:
        concerns = (
            concern
            for ticket in chain.from_iterable(work.pieces)
            for concern in (ticket, Ticket(ticket.kind), ticket.kind, *(ticket.key or ()))
        )
        return self._events.first_from(op, concerns)

    def _pass(self, op: Operation, work: Work) -> Iterator[tuple[Operation | None, Work]]:
        """Where the work goes on from the op. At `None` it cannot be followed."""
        awaited = self._awaited.get(op, ())
        pieces = [piece for piece in work.pieces if not is_of_kinds(piece, awaited)]
        if ended := [piece for piece in pieces if not piece.isdisjoint(awaited)]:
            pieces.remove(ended[0])
        if not pieces:
            return self._end(work, op)
        work = work._replace(pieces=tuple(pieces))
        if op in self._starts:
            work = self._meet(work, op)
        owner = op if op.next_op is not None else op.parent_op()
        assert owner is not None
        if op.successors or states_sequence(owner):
            for edge in edges_from(op):
                yield first_op_of(edge.target), self._cross(edge, work)
        elif owner is op:
            yield None if self._hides_a_rival(op, work) else op.next_op, work
        elif owner is not self._body.root:
            yield from self._leave(op, owner, work)
        else:
            yield None, work

    def _leave(
        self, last: Operation, owner: Operation, work: Work
    ) -> Iterator[tuple[Operation | None, Work]]:
        """Work that leaves a parallel or an unknown region, whose runs tell one another nothing."""
        outside = self._cross(Edge(last, owner, (), None), work)
        trait = trait_of(owner, WaitsForWork)
        joined = [Ticket(kind) for kind in trait.joined(owner)] if trait else ()
        if all(is_of_kinds(piece, joined) for piece in work.pieces):
            return self._end(outside, owner)
        # It is not known how many pieces the runs have started.
        goes_on = states_all_edges(owner) and not counted_kinds(work)
        yield owner.next_op if goes_on else None, outside

    def _end(self, work: Work, wait: Operation) -> None:
        self._ends.append((wait, work.buffers))

    def _meet(self, work: Work, start: Operation) -> Work:
        other, followed = self._starts[start], self._followed.get(start, set())
        if rivals := tuple(piece for piece in other.pieces if self._are_rivals(work, piece)):
            self._holders[start][self._start] = None
            return Work(work.pieces + rivals, work.buffers | other.buffers)
        piece, *rest = work.pieces
        if rest or piece.isdisjoint(followed) and not is_of_kinds(piece, followed):
            return work
        self._may_end_otherwise |= bool(counted_kinds(work))
        if counted_kinds(other):
            self._holders[self._start][start] = None
            self._followers.setdefault(self._start, {})[start] = None
        if counted_kinds(other) and not work.buffers <= other.buffers:
            self._starts[start] = other._replace(buffers=other.buffers | work.buffers)
            self._has_grown = True
        # A long chain of dependences is waited for at its end.
        earlier = piece if len(piece) < _MOST_NAMES else frozenset[Ticket]()
        return work._replace(pieces=(earlier | other.pieces[0],))

    def _are_rivals(self, work: Work, other: Piece) -> bool:
        """Whether a wait for the one might end the other instead."""
        return any(
            (alike := [own for own in piece if own.is_counted and own.kind == theirs.kind])
            and not any(surely_differ(self._aliases, own, theirs) for own in alike)
            for piece in work.pieces
            for theirs in other
        )

    def _hides_a_rival(self, op: Operation, work: Work) -> bool:
        inner = nested_ops(op)[1:] if op.regions and counted_kinds(work) else ()
        pieces = (piece for s in inner if s in self._starts for piece in self._starts[s].pieces)
        return any(self._are_rivals(work, piece) for piece in pieces)

    def _cross(self, edge: Edge, work: Work) -> Work:
        receivers: dict[Hashable, list[Hashable]] = {}
        holders: dict[SSAValue, SSAValue] = {}
        for index, receiver in zip(edge.operands or (), edge.inputs):
            receivers.setdefault(normal_item(sent := edge.origin.operands[index]), []).append(
                receiver
            )
            if sent in self._aliases.successors:
                holders.setdefault(self._aliases.base(sent), receiver)

        def spellings(item: Hashable) -> list[Hashable]:
            stays = all(self._survives(value, edge) for value in _values_in(item))
            return [*receivers.get(item, ()), *[item] * stays]

        def counted_spellings(item: Hashable) -> list[Hashable]:
            return spellings(item) or [Lost(item)]

        def renamed(ticket: Ticket) -> list[Ticket]:
            spell = counted_spellings if ticket.is_counted else spellings
            keys = () if ticket.key is None else product(*map(spell, ticket.key))
            found = [ticket._replace(key=key) for key in islice(keys, _MOST_NAMES)]
            # A wait for all of a kind still covers work whose own name is lost.
            return found or [Ticket(ticket.kind)]

        pieces: list[Piece] = []
        for piece in (frozenset(chain(*map(renamed, piece))) for piece in work.pieces):
            # Only a wait for all of their kind ends the lost ones, so their number does not matter.
            if piece not in pieces or not is_lost(piece):
                pieces.append(piece)
        buffers = (held for buffer in work.buffers for held in self._held_as(buffer, edge, holders))
        return Work(tuple(pieces), frozenset(buffers))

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
            elif len(pending) > MOST_STEPS or aliases.is_source(value):
                self._keep([buffer if len(pending) > MOST_STEPS else value])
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


def _values_in(item: Hashable) -> list[SSAValue]:
    found, pending = list[SSAValue](), [item]
    for part in pending:
        if isinstance(part, SSAValue):
            found.append(part)
        elif isinstance(part, tuple):
            pending += cast(tuple[Hashable, ...], part)
    return found
