"""
The one alias analysis: a graph with an edge from each buffer to every value that it may become.

Facts are folded along the graph, never gathered for each buffer, so the cost stays linear when
every buffer may reach every later value. A buffer that goes where the graph cannot follow has
escaped, and a value that comes from there is foreign. Any foreign value may be any escaped buffer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, reduce
from typing import TypeVar

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.work_pieces import Work
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.interfaces.allocation import is_freed_by_hand
from xdsl_bufopt.interfaces.views import base_of
from xdsl_bufopt.interfaces.work import Ticket, is_asynchronous
from xdsl_bufopt.support.graphs import components, reached

T = TypeVar("T")


class Fate(Enum):
    """What may be done to a buffer."""

    # That of `Enum` is written in Python, and these are the keys of busy tables.
    __hash__ = object.__hash__

    READ = auto()
    WRITTEN = auto()
    FREED = auto()
    ESCAPES = auto()
    """
    It may be used at any later time: it is stored in memory, turned into a pointer that cannot be
    followed, given to an unknown op or captured by its region, given to work that no wait surely
    ends, or freed by hand.
    """
    RETURNED = auto()
    SEEN_OUTSIDE = auto()
    """Given to a function without a body."""
    SET_APART = auto()
    """Promised to share its allocation with no other buffer."""
    LOCATED = auto()
    """Used in a way that depends on where it lies in its allocation, which a copy does not keep."""


class Origin(Enum):
    """Where a buffer may come from."""

    HEAP = auto()
    STACK = auto()
    ARGUMENT = auto()
    FOREIGN = auto()
    """A global, a buffer loaded from memory, or the result of an unknown op."""


_OUTSIDE = (Origin.ARGUMENT, Origin.FOREIGN)


@dataclass
class Aliases:
    successors: dict[SSAValue, list[SSAValue]] = field(default_factory=dict)
    """For every buffer, the values that it may become in one step."""
    predecessors: dict[SSAValue, list[SSAValue]] = field(default_factory=dict)
    viewed: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """For a view, the value that it is a view of."""
    shifted: list[SSAValue] = field(default_factory=list)
    """The views and the results of calls whose address may differ from that of their source."""
    carried_by: dict[SSAValue, Operation] = field(default_factory=dict)
    """For an argument of a loop, a terminator that feeds it from the previous iteration."""
    uses: dict[Fate, dict[SSAValue, list[Operation]]] = field(
        default_factory=lambda: {fate: {} for fate in Fate}
    )
    """The ops that do something to a value directly."""
    unnamed_users: dict[SSAValue, list[Operation]] = field(default_factory=dict)
    """The ops that need a buffer to exist although it is not among their operands."""
    unawaited: dict[Operation, frozenset[str]] = field(default_factory=dict)
    """The ops whose work may never end here, each with the kinds of its counted tickets."""
    uncollected: dict[Operation, frozenset[str]] = field(default_factory=dict)
    """The ops with counted tickets that may get no wait even if the work ends, and their kinds."""
    pending: dict[Operation, list[tuple[int, int, frozenset[SSAValue]]]] = field(
        default_factory=dict
    )
    """For a start, stretches of positions in which its work is pending, with its buffers there."""
    contested: dict[Operation, list[tuple[int, int, frozenset[SSAValue]]]] = field(
        default_factory=dict
    )
    """Further stretches, in which it is pending if earlier work has taken a counted wait."""
    starts: dict[Operation, Work] = field(default_factory=dict)
    """The work that each start begins."""
    waits: dict[Operation, list[Ticket]] = field(default_factory=dict)
    """What each wait covers."""
    assumed_alignments: dict[SSAValue, int] = field(default_factory=dict)
    """The most that a load, a store or a callee assumes of a value."""
    sources: dict[Origin, dict[SSAValue, None]] = field(
        default_factory=lambda: {origin: {} for origin in Origin}
    )
    """The values at which a buffer first appears."""
    _fates: dict[Fate, dict[SSAValue, Operation]] = field(default_factory=dict)
    _bases: dict[SSAValue, SSAValue] = field(default_factory=dict)
    _origins: dict[Origin, dict[SSAValue, SSAValue]] = field(default_factory=dict)

    def fate(self, value: SSAValue, fate: Fate) -> Operation | None:
        """An op that may do this to the value or to what it becomes."""
        if fate not in self._fates:
            nearest = reached(uses := self.uses[fate], self.predecessors.__getitem__)
            self._fates[fate] = {buffer: uses[used][0] for buffer, used in nearest.items()}
        return self._fates[fate].get(value)

    def origin(self, value: SSAValue, origin: Origin) -> SSAValue | None:
        """A source of this kind that the value may come from."""
        if origin not in self._origins:
            self._origins[origin] = self.downstream(self.sources[origin])
        return self._origins[origin].get(value)

    def is_source(self, value: SSAValue) -> bool:
        """Whether a buffer may first appear at the value."""
        return any(value in found for found in self.sources.values())

    def outside_sources(self) -> list[SSAValue]:
        """The arguments and the foreign values, of which any two may be one buffer."""
        return [value for origin in _OUTSIDE for value in self.sources[origin]]

    def may_come_from_outside(self, value: SSAValue) -> bool:
        return any(self.origin(value, origin) for origin in _OUTSIDE)

    def users(self, value: SSAValue) -> Iterator[Operation]:
        """The ops that need this very value."""
        yield from (use.operation for use in value.uses)
        yield from self.unnamed_users.get(value, ())

    def downstream(self, values: Iterable[SSAValue]) -> dict[SSAValue, SSAValue]:
        """The values and all that they may become, each with the nearest that it comes from."""
        return reached(values, self.successors.__getitem__)

    def base(self, value: SSAValue) -> SSAValue:
        """The start of the chain of views that leads to the value."""
        return base_of(value, self.viewed.__contains__, self._bases)

    def views(self, value: SSAValue) -> Iterator[SSAValue]:
        """The value and, transitively, its views."""
        pending = [value]
        while pending:
            yield (source := pending.pop())
            pending += [v for v in self.successors[source] if self.viewed.get(v) is source]

    @cached_property
    def groups(self) -> list[list[SSAValue]]:
        """Values that may become one another. A group comes after all that it may become."""
        return list(components(self.successors, self.successors.__getitem__))

    def fold_downstream(
        self,
        own: Callable[[SSAValue], T],
        merge: Callable[[T, T], T],
        wanted: Iterable[SSAValue] | None = None,
    ) -> dict[SSAValue, T]:
        """
        For each value, or at least the `wanted`, the merged facts of itself and of everything that
        it may become.
        """
        groups = self.groups if wanted is None else components(wanted, self.successors.__getitem__)
        return _fold(groups, self.successors, own, merge)

    def fold_upstream(
        self, own: Callable[[SSAValue], T], merge: Callable[[T, T], T]
    ) -> dict[SSAValue, T]:
        """For each value, the merged facts of itself and of everything that it may come from."""
        return _fold(self.groups[::-1], self.predecessors, own, merge)


def _fold(
    groups: Iterable[list[SSAValue]],
    neighbours: dict[SSAValue, list[SSAValue]],
    own: Callable[[SSAValue], T],
    merge: Callable[[T, T], T],
) -> dict[SSAValue, T]:
    facts: dict[SSAValue, T] = {}
    for group in groups:
        parts = [own(value) for value in group]
        parts += [facts[other] for value in group for other in neighbours[value] if other in facts]
        facts.update(dict.fromkeys(group, reduce(merge, parts)))
    return facts


def escape_reason(culprit: Operation) -> str:
    """For an op that gives a buffer `Fate.ESCAPES`."""
    if is_freed_by_hand(culprit):
        return "it is marked for manual deallocation"
    if is_asynchronous(culprit):
        return f"no wait surely ends the work that {op_name(culprit)} starts on it"
    return f"it escapes through {op_name(culprit)}"
