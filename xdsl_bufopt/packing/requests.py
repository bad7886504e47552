"""What the packer is asked for, and the bound that no packing can beat."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl_bufopt.support.errors import BufoptError


class BufferRequest(NamedTuple):
    """A buffer of `size` bytes that is live from `start` until before `stop`."""

    start: int
    stop: int
    size: int
    alignment: int = 1

    @property
    def occupies_space(self) -> bool:
        return self.size > 0 and self.start < self.stop


def validated(requests: Sequence[BufferRequest | tuple[int, ...]]) -> list[BufferRequest]:
    return [_validated(index, fields) for index, fields in enumerate(requests)]


def _validated(index: int, fields: Any) -> BufferRequest:
    try:
        request = BufferRequest(*map(operator.index, fields))
    except TypeError:
        raise BufoptError(
            f"request {index} must be the integers (start, stop, size[, alignment]), not {fields!r}"
        ) from None
    if request.stop < request.start:
        raise BufoptError(
            f"request {index} stops at {request.stop}, before it starts at {request.start}"
        )
    if request.size < 0:
        raise BufoptError(f"request {index} has the negative size {request.size}")
    if request.alignment < 1:
        raise BufoptError(
            f"request {index} has the alignment {request.alignment}, which must be at least 1"
        )
    return request


def events(requests: Sequence[BufferRequest]) -> list[tuple[int, bool, int]]:
    """(time, whether it starts, index) for both ends of each buffer. At one time, stops lead."""
    return sorted(
        event
        for index, request in enumerate(requests)
        if request.occupies_space
        for event in ((request.start, True, index), (request.stop, False, index))
    )


def busiest_point(requests: Sequence[BufferRequest | tuple[int, ...]]) -> tuple[int, list[int]]:
    """The greatest sum of live sizes, and the indices of the requests live when it first occurs."""
    checked = validated(requests)
    load = peak = peak_time = 0
    for time, starts, index in events(checked):
        load += checked[index].size if starts else -checked[index].size
        if load > peak:
            peak, peak_time = load, time
    if not peak:
        return 0, []
    return peak, [i for i, each in enumerate(checked) if each.start <= peak_time < each.stop]
