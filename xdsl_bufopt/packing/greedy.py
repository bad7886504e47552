"""The best of a few greedy packings, in time that grows about linearly."""

from collections.abc import Iterator

from xdsl_bufopt.packing.budget import Budget
from xdsl_bufopt.packing.first_fit import first_fit
from xdsl_bufopt.packing.problem import Problem
from xdsl_bufopt.packing.skyline import fill_skyline

# First fit is quadratic when thousands of buffers are live together, so it may have to give up.
_STEPS_PER_BUFFER = 110
_SPARE_STEPS = 100_000


def pack_greedily(problem: Problem, goal: int) -> list[int]:
    """Returns at the first packing that is no higher than `goal`."""
    best = fill_skyline(problem)
    budget = Budget(_STEPS_PER_BUFFER * len(best) + min(_SPARE_STEPS, 10 * len(best) ** 2))
    for order in _orders(problem):
        if problem.height(best) <= goal or (offsets := first_fit(problem, order, budget)) is None:
            break
        best = min(best, offsets, key=problem.height)
    return best


def _orders(problem: Problem) -> Iterator[list[int]]:
    starts, stops, sizes = problem.starts, problem.stops, problem.sizes
    buffers = range(len(sizes))
    yield sorted(buffers, key=lambda b: (-sizes[b], starts[b]))
    yield sorted(buffers, key=lambda b: (-problem.alignments[b], -sizes[b], -stops[b]))
    yield sorted(buffers, key=lambda b: -sizes[b] * (stops[b] - starts[b]))
