"""The check of a finished packing. It shares no code with what finds the offsets."""

from collections.abc import Sequence

from xdsl_bufopt.packing.requests import BufferRequest
from xdsl_bufopt.support.errors import BufoptError


def verify(requests: Sequence[BufferRequest], offsets: Sequence[int]) -> None:
    """
    Raises unless every offset is aligned and no two buffers share a byte while both are live.

    It sweeps through time. Live buffers are disjoint, so a new one is clear of them all exactly
    when as many begin below its end as end at or below its offset.
    """
    changes: list[tuple[int, int, int]] = []
    for index, ((start, stop, size, alignment), offset) in enumerate(
        zip(requests, offsets, strict=True)
    ):
        if offset < 0 or offset % alignment:
            raise BufoptError(f"invalid packing: request {index} may not have offset {offset}")
        if size and start < stop:
            changes += (start, 1, index), (stop, -1, index)
    tops = [offset + request.size for request, offset in zip(requests, offsets)]
    rank = {address: at for at, address in enumerate(sorted({*offsets, *tops}), 1)}
    beginnings, ends = [0] * (len(rank) + 1), [0] * (len(rank) + 1)
    for time, change, index in sorted(changes):
        low, high = rank[offsets[index]], rank[tops[index]]
        if change > 0 and _count_up_to(beginnings, high - 1) != _count_up_to(ends, low):
            raise BufoptError(f"invalid packing: request {index} overlaps another at time {time}")
        _add(beginnings, low, change)
        _add(ends, high, change)


def _add(fenwick_tree: list[int], at: int, change: int) -> None:
    length = len(fenwick_tree)
    while at < length:
        fenwick_tree[at] += change
        at += at & -at


def _count_up_to(fenwick_tree: list[int], at: int) -> int:
    count = 0
    while at:
        count += fenwick_tree[at]
        at &= at - 1
    return count
