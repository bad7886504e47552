"""How many heap bytes a function holds at each op, if no buffer lives longer than it must."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import accumulate

from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.control.body import Body

ASSUMED_EXTENT = 64
"""Stands in for a dynamic size when peaks are compared."""


@dataclass(eq=False)
class Lifetime:
    op: Operation
    first_use: Operation
    start: int
    stop: int
    """The first position at which it is not needed."""
    size: int
    ends_in_block: bool
    is_freed: bool


def lifetimes(body: Body, aliases: Aliases, allocations: Iterable[Operation]) -> list[Lifetime]:
    """In the order of their starts."""
    liveness = Liveness(body, aliases)
    buffers: list[Lifetime] = []
    for op in allocations:
        last_use = liveness.last_use(buffer := op.results[0])
        stop = (liveness.spans.of_op(last_use) if last_use else liveness.of(buffer)).stop
        first_use, is_freed = _first_use(body, op), bool(aliases.fate(buffer, Fate.FREED))
        start, size = body.position[first_use], allocated_bytes(buffer, ASSUMED_EXTENT) or 0
        buffers.append(Lifetime(op, first_use, start, stop, size, bool(last_use), is_freed))
    return sorted(buffers, key=lambda buffer: buffer.start)


def _first_use(body: Body, op: Operation) -> Operation:
    """The op of the allocation's block before which it is needed."""
    users = [use.operation for use in op.results[0].uses]
    if not users or any(user not in body.position for user in users):
        return op
    return body.leading_to(min(users, key=body.position.__getitem__), body.place_of(op))


def levels_at_starts(buffers: Sequence[Lifetime]) -> list[int]:
    """The bytes in use as each buffer is allocated."""
    levels: list[int] = []
    ending: list[tuple[int, int]] = []
    level = 0
    for buffer in buffers:
        while ending and ending[0][0] <= buffer.start:
            level -= heappop(ending)[1]
        level += buffer.size
        heappush(ending, (buffer.stop, buffer.size))
        levels.append(level)
    return levels


class Levels:
    """The bytes in use at each position, for a pass that changes lifetimes as it goes."""

    def __init__(self, length: int, buffers: Iterable[Lifetime]) -> None:
        self._leaves = 1 << length.bit_length()
        steps = [0] * self._leaves
        for buffer in buffers:
            steps[buffer.start] += buffer.size
            steps[buffer.stop] -= buffer.size
        self._highest = [0] * self._leaves + list(accumulate(steps))
        """A binary tree. Each node leaves out what was added to all of a node above it."""
        self._added = [0] * (2 * self._leaves)
        for node in range(self._leaves - 1, 0, -1):
            self._update(node)

    @property
    def peak(self) -> int:
        return self._highest[1]

    def add(self, start: int, stop: int, size: int) -> None:
        if start >= stop:
            return
        low, high = start + self._leaves, stop + self._leaves
        ends = (low, high - 1)
        while low < high:
            for node in [low] * (low & 1) + [high - 1] * (high & 1):
                self._highest[node] += size
                self._added[node] += size
            low, high = (low + 1) // 2, high // 2
        for node in ends:
            while node := node // 2:
                self._update(node)

    def _update(self, node: int) -> None:
        below = max(self._highest[2 * node], self._highest[2 * node + 1])
        self._highest[node] = below + self._added[node]
