"""Asynchronous work as `pending_work.py` and `pipelines.py` follow it, and their common steps."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Container, Hashable, Iterable
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.work import Ticket

MOST_STEPS = 256
"""For one start. Work that takes more to follow counts as never ended, which keeps this linear."""
MOST_PIECES = 8

Piece = frozenset[Ticket]
"""One piece of work, as the tickets by which it goes."""
Buffers = frozenset[SSAValue]


class Work(NamedTuple):
    pieces: tuple[Piece, ...]
    buffers: Buffers


def is_of_kinds(piece: Piece, tickets: Container[Ticket]) -> bool:
    """Whether one of the tickets is for all work of the piece's kind."""
    return any(Ticket(own.kind) in tickets for own in piece)


class Events:
    """What each op concerns, so that a walk can skip those that do not matter to its work."""

    def __init__(self, body: Body, concerns_of: Callable[[Operation], Iterable[Hashable]]) -> None:
        self._body = body
        self._positions: dict[Hashable, list[int]] = {}
        for position, op in enumerate(body.ops):
            for concern in concerns_of(op):
                self._positions.setdefault(concern, []).append(position)

    def first_from(self, op: Operation, concerns: Iterable[Hashable]) -> Operation:
        """The next op of the block, counting this one, that is or holds an event; else its last."""
        body = self._body
        assert op.parent is not None and op.parent.last_op is not None
        start, found = body.position[op], body.position[op.parent.last_op]
        for concern in concerns:
            positions = self._positions.get(concern, ())
            if (index := bisect_left(positions, start)) < len(positions):
                found = min(found, positions[index])
        return body.leading_to(body.ops[found], body.place_of(op))

    def within(self, op: Operation, concerns: Iterable[Hashable]) -> list[Operation] | None:
        """The events that an op before its block's last is or holds. `None` if they are many."""
        body, found = self._body, list[int]()
        assert op.next_op is not None
        for concern in concerns:
            positions = self._positions.get(concern, [])
            start, stop = (bisect_left(positions, body.position[each]) for each in (op, op.next_op))
            if stop - start > MOST_STEPS:
                return None
            found += positions[start:stop]
        return [body.ops[position] for position in found]
