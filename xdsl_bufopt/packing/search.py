"""
A search for a packing under a given ceiling, from the bottom up.

In some smallest packing every buffer rests on the ground or on another. So take a buffer that can
go lowest: either it lies below all its unplaced neighbours, which fixes its offset, or it is
deferred, to rest on one of them. A branch ends when a section has no room for what must still go
in it. The search then returns to the last choice that moved one of the buffers to blame.
"""

from collections import defaultdict
from enum import Enum, auto
from functools import lru_cache, reduce
from operator import or_
from random import Random
from typing import NamedTuple

from xdsl_bufopt.packing.budget import Budget
from xdsl_bufopt.packing.levels import GREATEST_HEIGHT, Level, Levels, Overflow, members
from xdsl_bufopt.packing.problem import Problem

_DEAD_ENDS_PER_RESTART = 200
_STEPS_PER_CHOICE = 40
# The search keeps a number for each section at each choice, so these bound its memory.
_MOST_BUFFERS = 2_000
_MOST_BUFFERS_TIMES_SECTIONS = 300_000


class Failure(Enum):
    IMPOSSIBLE = auto()
    GAVE_UP = auto()


class _State(NamedTuple):
    levels: list[Level]
    unplaced: int
    deferred: int
    """The buffers that wait for a neighbour to rest on."""


class _Choice(NamedTuple):
    before: _State
    buffer: int
    placed: bool
    involved: int
    """The buffers that placing it moved, or those to blame for deferring it."""


def can_search(problem: Problem, ceiling: int) -> bool:
    buffers = len(problem.sizes)
    return (
        buffers <= _MOST_BUFFERS
        and buffers * len(problem.loads) <= _MOST_BUFFERS_TIMES_SECTIONS
        and ceiling <= GREATEST_HEIGHT
    )


class Search:
    """Restarts often and in varied orders, and remembers the sections that overflowed."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._overflows = [1] * len(problem.loads)
        self._random = Random(0)
        self._restarts = 0

    def fit(self, ceiling: int, budget: Budget) -> list[int] | Failure:
        if ceiling < max(self._problem.loads):
            return Failure.IMPOSSIBLE
        tree = _Tree(Levels(self._problem, ceiling, budget), self._overflows)
        while not budget.exhausted:
            self._restarts += 1
            # One restart in 2^k is 2^k times as long, so that a long proof can finish too.
            patience = _DEAD_ENDS_PER_RESTART * max(1, (self._restarts & -self._restarts) // 4)
            outcome = tree.explore(self._priorities(), patience)
            if outcome is not Failure.GAVE_UP:
                return outcome
        return Failure.GAVE_UP

    def _priorities(self) -> list[float]:
        """Prefers the long, the great in area or the large, by turns and with some noise."""
        problem = self._problem
        largest = max(problem.sizes)
        priorities: list[float] = []
        for start, stop, size in zip(problem.starts, problem.stops, problem.sizes):
            length = stop - start
            measure = (size, length + size / largest, length * size)[self._restarts % 3]
            priorities.append(measure * (1 + 0.3 * self._random.random()))
        return priorities


class _Tree:
    """The tree of choices under one ceiling."""

    def __init__(self, levels: Levels, overflows: list[int]) -> None:
        self._levels, self._overflows = levels, overflows
        self._problem = problem = levels.problem
        self._offsets = [0] * len(problem.sizes)
        self._declined_tops = [0] * len(problem.sizes)
        self._survey = lru_cache(5_000)(self._make_survey)
        # Two stacked buffers with one lifetime can swap, so only one of the orders is tried.
        spans = list(zip(problem.starts, problem.stops))
        by_span: defaultdict[tuple[int, int], int] = defaultdict(int)
        if max(problem.alignments) == 1:
            for buffer, span in enumerate(spans):
                by_span[span] |= 1 << buffer
        self._swappable = [by_span[span] for span in spans]

    def explore(self, priorities: list[float], dead_ends: int) -> list[int] | Failure:
        budget = self._levels.budget
        state = _State(self._levels.initial(), (1 << len(priorities)) - 1, 0)
        path: list[_Choice] = []
        while state.unplaced:
            if dead_ends < 0 or budget.exhausted:
                return Failure.GAVE_UP
            buffer = self._choose(state, priorities)
            if state.deferred >> buffer & 1:
                outcome = self._defer(state, buffer, 0, path)
            else:
                outcome = self._place(state, buffer, path)
            while isinstance(outcome, int):
                if not path:
                    return Failure.IMPOSSIBLE
                before, buffer, placed, involved = path.pop()
                if placed and involved & outcome:
                    dead_ends -= 1
                    self._declined_tops[buffer] = self._top(buffer, before.levels[0][0])
                    outcome = self._defer(before, buffer, outcome, path)
                elif not placed and outcome >> buffer & 1:
                    outcome |= involved
            state = outcome
        return self._offsets

    def _choose(self, state: _State, priorities: list[float]) -> int:
        """A buffer of the lowest level, in the section with the least room and fewest options."""
        _, lowest, room = state.levels[0]
        ready = lowest & ~state.deferred
        neighbours, options = self._survey(ready)
        if stranded := lowest & state.deferred & ~neighbours:
            return stranded.bit_length() - 1
        rooms, overflows = self._levels.by_section(room), self._overflows
        # A little is added to each room, so that the other factors still count when it is zero.
        zero = self._levels.bias - 1 - self._levels.ceiling // 256
        scores = [
            (rooms[section] - zero) * count / overflows[section] for section, count in options
        ]
        section, count = options[scores.index(min(scores))]
        self._levels.budget.spend(len(options) + 2 * count + len(rooms) // 10)
        return max(members(ready & self._levels.live[section]), key=priorities.__getitem__)

    def _make_survey(self, buffers: int) -> tuple[int, list[tuple[int, int]]]:
        """Their neighbours, and each section in which some are live, with how many."""
        listed = list(members(buffers))
        first = min((self._problem.starts[buffer] for buffer in listed), default=0)
        last = max((self._problem.stops[buffer] for buffer in listed), default=0)
        self._levels.budget.spend(15 + 3 * len(listed) + last - first)
        live = self._levels.live
        return (
            reduce(or_, (self._levels.neighbours[buffer] for buffer in listed), 0),
            [(at, here.bit_count()) for at in range(first, last) if (here := live[at] & buffers)],
        )

    def _top(self, buffer: int, floor: int) -> int:
        return floor + -floor % self._problem.alignments[buffer] + self._problem.sizes[buffer]

    def _place(self, state: _State, buffer: int, path: list[_Choice]) -> _State | int:
        """Puts it below its unplaced neighbours. Gives the next state, or the buffers to blame."""
        self._levels.budget.spend(_STEPS_PER_CHOICE)
        levels, unplaced, deferred = state
        top = self._top(buffer, levels[0][0])
        if top > self._levels.ceiling:
            return 1 << buffer
        self._offsets[buffer] = top - self._problem.sizes[buffer]
        above = self._levels.neighbours[buffer] & unplaced
        try:
            levels, moved = self._levels.lift(self._levels.without(levels, buffer), above, top)
        except Overflow as overflow:
            self._overflows[overflow.section] += 1
            path.append(_Choice(state, buffer, True, overflow.buffers))
            return overflow.buffers
        path.append(_Choice(state, buffer, True, moved))
        if waiting := deferred & above:
            for other in members(waiting):
                self._declined_tops[other] = max(self._declined_tops[other], self._top(other, top))
            resting = next((buffers for height, buffers, _ in levels if height == top), 0)
            deferred &= ~(resting & above & ~self._swappable[buffer])
        return _State(levels, unplaced ^ 1 << buffer, deferred)

    def _defer(self, state: _State, buffer: int, blamed: int, path: list[_Choice]) -> _State | int:
        """Lifts it to the lowest top that an unplaced neighbour can have. Gives as `_place`."""
        levels, unplaced, deferred = state
        sizes, ceiling = self._problem.sizes, self._levels.ceiling
        supports = self._levels.neighbours[buffer] & unplaced
        blamed |= supports | 1 << buffer
        self._levels.budget.spend(_STEPS_PER_CHOICE + supports.bit_count())
        bottom = floor = ceiling
        for height, buffers, _ in levels:
            if height >= floor:
                break
            if here := buffers & supports:
                bottom = min(bottom, height)
                floor = min(floor, height + min(sizes[other] for other in members(here)))
        # If it fits under all its neighbours, the branch that put it there was at least as good.
        if bottom >= self._declined_tops[buffer] or floor + sizes[buffer] > ceiling:
            return blamed
        try:
            levels, _ = self._levels.lift(levels, 1 << buffer, floor)
        except Overflow as overflow:
            self._overflows[overflow.section] += 1
            return blamed | overflow.buffers
        path.append(_Choice(state, buffer, False, blamed))
        return _State(levels, unplaced, deferred | 1 << buffer)
