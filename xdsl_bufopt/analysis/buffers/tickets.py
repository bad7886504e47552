"""Which tickets of asynchronous work are surely the same, and which may be."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.buffers.equivalence import come_from_distinct
from xdsl_bufopt.analysis.buffers.sizes import has_separate_elements
from xdsl_bufopt.analysis.buffers.work_pieces import (
    Piece,
    Work,
)
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.views import without_casts
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, counted_tickets


@dataclass(frozen=True)
class Lost:
    """An item of a counted key that has gone out of scope. No wait names it, but any may end it."""

    item: Hashable


def is_lost(piece: Piece) -> bool:
    return all(any(isinstance(item, Lost) for item in ticket.key or ()) for ticket in piece)


def normal(ticket: Ticket) -> Ticket:
    """The same ticket, spelled so that it equals every other that is surely the same."""
    return ticket._replace(key=ticket.key and tuple(map(normal_item, ticket.key)))


def normal_item(item: Hashable) -> Hashable:
    if not isinstance(item, SSAValue):
        return item
    return without_casts(item) if (number := integer_of(item)) is None else number


def counted_kinds(work: Work) -> list[str]:
    return [ticket.kind for piece in work.pieces for ticket in piece if ticket.is_counted]


def tickets_of(start: Operation) -> Sequence[Ticket]:
    """Unlike a piece, this has a ticket as often as the op gives it."""
    trait = trait_of(start, StartsWork)
    return trait and trait.tickets(start) or ()


def by_counted_ticket(start: Operation, work: Work) -> Work:
    counted = map(normal, counted_tickets(start))
    return work._replace(pieces=tuple(frozenset([ticket]) for ticket in counted))


def surely_differ(aliases: Aliases, first: Ticket, second: Ticket) -> bool:
    for own, theirs in zip(first.key or (), second.key or ()):
        if isinstance(own, Lost):
            if isinstance(tag := own.item, SSAValue) and is_buffer(tag.type):
                return isinstance(theirs, SSAValue) and come_from_distinct(aliases, tag, theirs)
            continue
        if own is theirs:
            is_tag = isinstance(own, SSAValue) and is_buffer(own.type)
            if is_tag and not has_separate_elements(cast(SSAValue, own).type):
                return False
            continue
        if isinstance(own, SSAValue) and isinstance(theirs, SSAValue) and is_buffer(own.type):
            # Indices into two buffers say nothing, since those may overlap.
            return come_from_distinct(aliases, own, theirs)
        if isinstance(own, int) and isinstance(theirs, int) and own != theirs:
            return True
    return False


def tags_of(aliases: Aliases, ticket: Ticket) -> list[SSAValue]:
    values = (item for item in ticket.key or () if isinstance(item, SSAValue))
    return [value for value in values if value in aliases.successors]


def may_lose_its_wait(
    body: Body,
    aliases: Aliases,
    start: Operation,
    tickets: Iterable[Ticket],
    earliest: Mapping[str, Mapping[Ticket, int]],
) -> bool:
    """`earliest` has, by kind, the first position of each ticket whose work has no known wait."""
    may_repeat = body.place_of(start).scope.loop is not None
    return any(
        (position < body.position[start] or may_repeat)
        and not surely_differ(aliases, ticket, rival)
        for ticket in tickets
        if ticket.is_counted and all(map(aliases.may_come_from_outside, tags_of(aliases, ticket)))
        for rival, position in earliest.get(ticket.kind, {}).items()
    )
