"""Requests in the smallest numbers that say the same, which is what the packers work on."""

from collections.abc import Sequence
from itertools import accumulate
from math import gcd
from typing import NamedTuple

from xdsl_bufopt.packing.requests import BufferRequest, events


class Problem(NamedTuple):
    """
    Buffers that all occupy space, with sizes and offsets counted in units of `unit` bytes.

    Time is counted in sections, one for each maximal set of buffers that are live together.
    """

    indices: list[int]
    """The request that each buffer stands for."""
    starts: list[int]
    stops: list[int]
    sizes: list[int]
    alignments: list[int]
    loads: list[int]
    """The sum of the sizes live in each section."""
    unit: int

    def height(self, offsets: Sequence[int]) -> int:
        return max(offset + size for offset, size in zip(offsets, self.sizes))


def independent_problems(requests: Sequence[BufferRequest]) -> list[Problem]:
    """Cuts the requests at each time that no buffer crosses."""
    problems: list[Problem] = []
    starts: dict[int, int] = {}
    stops: dict[int, int] = {}
    section, growing = 0, False
    for _, is_start, index in events(requests):
        section += growing and not is_start
        growing = is_start
        (starts if is_start else stops)[index] = section
        if len(starts) == len(stops):
            problems.append(_problem(requests, starts, stops, section))
            starts, stops, section = {}, {}, 0
    return problems


def _problem(
    requests: Sequence[BufferRequest], starts: dict[int, int], stops: dict[int, int], sections: int
) -> Problem:
    members = [requests[index] for index in starts]
    # Every offset is a multiple of this, so the bytes up to the next multiple are lost anyway.
    unit = gcd(*(member.alignment for member in members))
    sizes = [-(-member.size // unit) for member in members]
    alignments = [member.alignment // unit for member in members]
    common = gcd(*sizes)
    if all(common % alignment == 0 for alignment in alignments):
        unit *= common
        sizes, alignments = [size // common for size in sizes], [1] * len(members)
    changes = [0] * (sections + 1)
    for index, size in zip(starts, sizes):
        changes[starts[index]] += size
        changes[stops[index]] -= size
    return Problem(
        indices=list(starts),
        starts=list(starts.values()),
        stops=[stops[index] for index in starts],
        sizes=sizes,
        alignments=alignments,
        loads=list(accumulate(changes[:-1])),
        unit=unit,
    )
