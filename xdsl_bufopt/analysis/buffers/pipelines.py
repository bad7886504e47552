"""
Finds the waits of work whose ticket is computed, as in a loop that takes turns on two tags.

    scf.for %i = %c0 to %n step %c1 {
      scf.if %not_last { memref.dma_start ..., %tags[%next] }    // (%i + 1) mod 2
      memref.dma_wait %tags[%slot], %size                        // %i mod 2
    }

The rules are those of `pending_work.py`, but tickets are compared by what they mean on each `Path`,
and paths that cannot be taken are left out. Paths never join, so this costs more, and is tried only
for work that would else be kept.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.buffers.equivalence import are_distinct, come_from_distinct
from xdsl_bufopt.analysis.buffers.sizes import has_separate_elements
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
from xdsl_bufopt.analysis.control.edges import Edge, edges_from, first_op_of, states_sequence
from xdsl_bufopt.analysis.control.paths import Instance, Part, Path
from xdsl_bufopt.analysis.control.terms import Term
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.integers import Asserts
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import base_of
from xdsl_bufopt.interfaces.work import Ticket

_PERIODS = (2, 3, 4)
_MOST_ASSERTS = 8

_Step = tuple[Operation | None, Path, tuple[Piece, ...], Buffers]


class Pipelines:
    def __init__(
        self,
        body: Body,
        aliases: Aliases,
        starts: Mapping[Operation, Work],
        waits: Mapping[Operation, Iterable[Ticket]],
        carry: Callable[[Edge, Buffers], Buffers],
    ) -> None:
        """`carry` gives the values that stand for some buffers beyond an edge."""
        self._body, self._starts, self._waits, self._carry = body, starts, waits, carry
        self._aliases = aliases
        self._awaited_kinds = {ticket.kind for tickets in waits.values() for ticket in tickets}
        self._asserts = [n for n, op in enumerate(body.ops) if has(op, Asserts)]
        self._events = Events(body, lambda op: [t.kind for t in self._tickets_at(op)])

    def _tickets_at(self, op: Operation) -> list[Ticket]:
        started = self._starts[op].pieces if op in self._starts else ()
        return [*self._waits.get(op, ()), *(ticket for piece in started for ticket in piece)]

    def ends(self, start: Operation, work: Work) -> list[tuple[Operation, Buffers]] | None:
        """The waits that end the work, each with its buffers there, if every path has one."""
        if all(t.kind not in self._awaited_kinds for t in work.pieces[0]):
            return None
        asserted = self._asserted_before(start)
        for period in _PERIODS if self._body.place_of(start).scope.loop else _PERIODS[:1]:
            ends: list[tuple[Operation, Buffers]] = []
            paths = asserted.into(start, period)
            if paths and all(self._follow(start, work, path, ends) for path in paths):
                return ends
        return None

    def _asserted_before(self, op: Operation) -> Path:
        body, path = self._body, Path()
        stop = bisect_left(self._asserts, body.position[op])
        for position in self._asserts[max(0, stop - _MOST_ASSERTS) : stop]:
            if body.place_of(check := body.ops[position]).contains(body.place_of(op)):
                path = path.assuming(check.operands[0], True) or path
        return path

    def _follow(
        self, start: Operation, started: Work, path: Path, ends: list[tuple[Operation, Buffers]]
    ) -> bool:
        kinds = {ticket.kind for ticket in started.pieces[0]}
        is_counted = any(ticket.is_counted for ticket in started.pieces[0])
        own = tuple(_meant(path, piece) for piece in started.pieces)
        steps: list[_Step] = [(start.next_op, path, own, started.buffers)]
        for op, path, pieces, buffers in steps:
            if op is None or len(steps) > MOST_STEPS or len(pieces) > MOST_PIECES:
                return False
            op = self._events.first_from(op, kinds)
            if self._uses_other_tags(op, pieces, kinds):
                steps.append((op.next_op, path, pieces, buffers))
                continue
            if not (pieces := _after_wait(path, pieces, _meant(path, self._waits.get(op, ())))):
                ends.append((op, buffers))
                continue
            if (other := self._starts.get(op)) is not None:
                for names in [_meant(path, piece) for piece in other.pieces]:
                    if any(_are_rivals(path, piece, names) for piece in pieces):
                        if any(ticket.kind not in kinds for ticket in names):
                            return False
                        pieces, buffers = (*pieces, names), buffers | other.buffers
            owner = op if op.next_op is not None else op.parent_op()
            if op.successors or owner is None or owner is self._body.root:
                return False
            if states_sequence(owner):
                steps += (
                    (first_op_of(edge.target), beyond, pieces, self._carry(edge, buffers))
                    for edge in edges_from(op)
                    if (beyond := path.along(edge))
                )
            elif owner is op and not (op.regions and is_counted):
                steps.append((op.next_op, path, pieces, buffers))
            else:
                return False
        return True

    def _uses_other_tags(self, op: Operation, pieces: Sequence[Piece], kinds: set[str]) -> bool:
        """Such an op is stepped over, since the paths through a loop have no end."""
        if op.next_op is None or (events := self._events.within(op, kinds)) is None:
            return False
        ours = {_tag_of(ticket) for piece in pieces for ticket in piece}
        theirs = {_tag_of(ticket) for event in events for ticket in self._tickets_at(event)}
        return all(
            a and b and come_from_distinct(self._aliases, a, b) for a in ours for b in theirs
        )


def _tag_of(ticket: Ticket) -> SSAValue | None:
    """The buffer that the ticket names first, or the one of which that is a part."""
    item = ticket.key[0] if ticket.key else None
    while isinstance(item, Part):
        item = item.whole
    value = item.value if isinstance(item, Instance) else item
    return cast(SSAValue, value) if isinstance(value, SSAValue) and is_buffer(value.type) else None


def _meant(path: Path, tickets: Iterable[Ticket]) -> frozenset[Ticket]:
    return frozenset(t._replace(key=t.key and tuple(map(path.meaning, t.key))) for t in tickets)


def _after_wait(
    path: Path, pieces: Sequence[Piece], awaited: frozenset[Ticket]
) -> tuple[Piece, ...]:
    left = [piece for piece in pieces if not is_of_kinds(piece, awaited)]
    for piece in left:
        if any(_are_same(path, own, theirs) for own in piece for theirs in awaited):
            left.remove(piece)
            break
    return tuple(left)


def _are_same(path: Path, first: Ticket, second: Ticket) -> bool:
    if first.key is None or second.key is None or len(first.key) != len(second.key):
        return False
    is_alike = first._replace(key=None) == second._replace(key=None)
    return is_alike and all(map(path.are_same, first.key, second.key))


def _are_rivals(path: Path, piece: Piece, other: Piece) -> bool:
    return any(
        own.is_counted and own.kind == theirs.kind and not _surely_differ(path, own, theirs)
        for own in piece
        for theirs in other
    )


def _surely_differ(path: Path, first: Ticket, second: Ticket) -> bool:
    for own, theirs in zip(first.key or (), second.key or ()):
        if own != theirs and isinstance(own, Instance | Part):
            # Indices into two buffers say nothing, since those may overlap.
            return _are_apart(path, own, theirs)
        if _may_fold(path, own):
            return False
        if path.are_unequal(own, theirs):
            return True
    return False


def _may_fold(path: Path, item: Hashable) -> bool:
    """Whether it is a buffer in which two indices may name one element."""
    while isinstance(item, Part):
        if not all(path.are_unequal(stride, Term()) for stride in item.strides):
            return True
        item = item.whole
    if not isinstance(item, Instance) or not is_buffer(item.value.type):
        return False
    return not has_separate_elements(item.value.type)


def _are_apart(path: Path, first: Hashable, second: Hashable) -> bool:
    if isinstance(first, Part) and isinstance(second, Part) and first.whole == second.whole:
        if _may_fold(path, first.whole):
            return False
        dims = zip(first.offsets, second.offsets, first.sizes, second.sizes)
        return any(m == n == Term(1) and path.are_unequal(a, b) for a, b, m, n in dims)
    while isinstance(first, Part):
        first = first.whole
    while isinstance(second, Part):
        second = second.whole
    if not (isinstance(first, Instance) and isinstance(second, Instance)):
        return False
    return is_buffer(first.value.type) and are_distinct(base_of(first.value), base_of(second.value))
