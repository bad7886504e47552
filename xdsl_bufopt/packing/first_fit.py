"""Greedy packing: each buffer in turn takes the lowest gap that is free throughout its life."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from xdsl_bufopt.packing.budget import Budget
from xdsl_bufopt.packing.problem import Problem


def first_fit(problem: Problem, order: Iterable[int], budget: Budget) -> list[int] | None:
    """
    The offsets, or None if the budget runs out.

    A segment tree over time holds the addresses in use, as the sorted bounds of merged ranges.
    `throughout` has the buffers that cover a node, and `within` all those stored at or below it.
    """
    leaves = 1 << (len(problem.loads) - 1).bit_length()
    throughout: list[list[int]] = [[] for _ in range(2 * leaves)]
    within: list[list[int]] = [[] for _ in range(2 * leaves)]
    offsets = [0] * len(problem.sizes)
    for buffer in order:
        size, alignment = problem.sizes[buffer], problem.alignments[buffer]
        covered, above = _nodes(problem.starts[buffer] + leaves, problem.stops[buffer] + leaves)
        obstacles = [within[node] for node in covered if within[node]]
        obstacles += [throughout[node] for node in above if throughout[node]]
        steps = 4 * (len(covered) + len(above))
        offset, tried = 0, -1
        while offset != tried:
            tried = offset
            steps += len(obstacles)
            for bounds in obstacles:
                at = bisect_right(bounds, offset)
                while at & 1 or (at < len(bounds) and bounds[at] < offset + size):
                    offset = -(-bounds[at | 1] // alignment) * alignment
                    at = bisect_right(bounds, offset, at)
                    steps += 2
        budget.spend(steps)
        if budget.exhausted:
            return None
        offsets[buffer] = offset
        for node in covered:
            _occupy(throughout[node], offset, offset + size)
        for node in covered + above:
            _occupy(within[node], offset, offset + size)
    return offsets


def _nodes(low: int, high: int) -> tuple[list[int], list[int]]:
    """The nodes that make up a range of leaves, and their ancestors."""
    covered: list[int] = []
    above: list[int] = []
    left, right = low // (low & -low) >> 1, (high // (high & -high) - 1) >> 1
    while left != right:
        if left > right:
            above.append(left)
            left >>= 1
        else:
            above.append(right)
            right >>= 1
    while left:
        above.append(left)
        left >>= 1
    while low < high:
        if low & 1:
            covered.append(low)
        if high & 1:
            covered.append(high - 1)
        low, high = (low + 1) >> 1, high >> 1
    return covered, above


def _occupy(bounds: list[int], low: int, high: int) -> None:
    first, last = bisect_left(bounds, low), bisect_right(bounds, high)
    # A new bound is kept only where it falls outside the ranges that are there.
    bounds[first:last] = (low, high)[first & 1 : 2 - (last & 1)]
