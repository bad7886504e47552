"""Improves greedy packings within a budget, by asking for one size after another."""

from collections.abc import Sequence
from math import gcd
from random import Random

from xdsl_bufopt.packing.budget import Budget
from xdsl_bufopt.packing.first_fit import first_fit
from xdsl_bufopt.packing.problem import Problem
from xdsl_bufopt.packing.search import Failure, Search, can_search

STEPS = 40_000_000
BRIEF_STEPS = 500_000
_BRIEF_STEPS_PER_BUFFER = 5_000
_TOLERATED_PERCENT = 104
_ROUNDS = 3
_PROBES_PER_ROUND = 6


def improve_briefly(problems: Sequence[Problem], solutions: Sequence[list[int]]) -> list[list[int]]:
    """
    A short search, only where greedy packing is poor. It is poor on transformers, whose residuals
    overlap from layer to layer and so must take turns at two places.
    """
    parts = [_Part(problem, solution) for problem, solution in zip(problems, solutions)]
    least = max((part.least_size for part in parts), default=0)
    tolerated = least * _TOLERATED_PERCENT // 100
    poor = [part for part in parts if part.size > tolerated]
    if all(part.is_searchable for part in poor):
        buffers = sum(len(part.offsets) for part in poor)
        budget = Budget(min(BRIEF_STEPS, _BRIEF_STEPS_PER_BUFFER * buffers))
        if not _fit(poor, least, budget.share(budget.steps // 4)):
            _fit(poor, tolerated, budget)
    return [part.offsets for part in parts]


def improve_thoroughly(
    problems: Sequence[Problem], solutions: Sequence[list[int]], capacity: int
) -> list[list[int]]:
    """
    Each round aims at the goal and then bisects between it and the best size, with twice the steps
    of the round before. The goal gets the most: the less room, the sooner a bad branch ends.
    """
    if not problems:
        return []
    parts = [_Part(problem, solution) for problem, solution in zip(problems, solutions)]
    unit = gcd(*(problem.unit for problem in problems))
    budget = Budget(STEPS)
    steps = STEPS // 2 ** (_ROUNDS + 1)
    while not budget.exhausted:
        goal = max(capacity, *(part.least_size for part in parts)) // unit
        if _size(parts) <= goal * unit:
            break
        _fit(parts, goal * unit, budget.share(steps))
        missed = goal
        while not budget.exhausted and (best := _size(parts) // unit) > missed + 1:
            target = (missed + best) // 2
            if not _fit(parts, target * unit, budget.share(steps // _PROBES_PER_ROUND)):
                missed = target
        steps = min(2 * steps, STEPS)
    return [part.offsets for part in parts]


class _Part:
    """One independent problem, with its best packing so far. Sizes here are in bytes."""

    def __init__(self, problem: Problem, offsets: list[int]) -> None:
        self.problem, self.offsets = problem, offsets
        self.size = problem.height(offsets) * problem.unit
        self.least_size = max(problem.loads) * problem.unit
        self._search: Search | _Reordering | None = None

    @property
    def is_searchable(self) -> bool:
        return can_search(self.problem, self.size // self.problem.unit)

    def fit(self, size: int, budget: Budget) -> bool:
        problem = self.problem
        if self.size <= size or size < self.least_size:
            return self.size <= size
        if self._search is None:
            self._search = Search(problem) if self.is_searchable else _Reordering(problem)
        ceiling = size // problem.unit
        outcome = self._search.fit(ceiling, budget)
        if outcome is Failure.IMPOSSIBLE:
            self.least_size = (ceiling + 1) * problem.unit
        if isinstance(outcome, Failure):
            return False
        self.offsets, self.size = outcome, problem.height(outcome) * problem.unit
        return True


def _size(parts: Sequence[_Part]) -> int:
    return max(part.size for part in parts)


def _fit(parts: Sequence[_Part], size: int, budget: Budget) -> bool:
    budget.spend(len(parts))
    return all(part.fit(size, budget) for part in parts)


class _Reordering:
    """For problems too large to search: repeats first fit, with what stuck out placed sooner."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        largest = max(problem.sizes)
        self._priorities = [size / largest for size in problem.sizes]
        self._random = Random(0)
        self._best: list[int] | None = None

    def fit(self, ceiling: int, budget: Budget) -> list[int] | Failure:
        problem, priorities = self._problem, self._priorities
        while self._best is None or problem.height(self._best) > ceiling:
            order = sorted(range(len(priorities)), key=priorities.__getitem__, reverse=True)
            budget.spend(3 * len(order))
            offsets = None if budget.exhausted else first_fit(problem, order, budget.overdrawn())
            if offsets is None:
                return Failure.GAVE_UP
            self._best = min(self._best or offsets, offsets, key=problem.height)
            for buffer, (offset, size) in enumerate(zip(offsets, problem.sizes)):
                if offset + size > ceiling:
                    priorities[buffer] += self._random.random() / 2
        return self._best
