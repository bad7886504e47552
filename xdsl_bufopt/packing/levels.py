"""
The state of the search: how low each unplaced buffer can still go, and the room that leaves.

A set of buffers is a bit mask. A number for each section is one integer with a field for each, so
that a subtraction and a mask update and test all the sections at once.
"""

from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import or_
from struct import Struct

from xdsl_bufopt.packing.budget import Budget
from xdsl_bufopt.packing.problem import Problem

Level = tuple[int, int, int]
"""
A height, the unplaced buffers that can go no lower, and the room to spare in each section when
these and those of all higher levels are stacked from that height. A list of them ascends.
"""

GREATEST_HEIGHT = 2**62 - 1
_CACHED_SETS = 20_000


def members(buffers: int) -> Iterator[int]:
    while buffers:
        lowest = buffers & -buffers
        yield lowest.bit_length() - 1
        buffers ^= lowest


class Overflow(Exception):
    """The `buffers` do not fit in `section`, given how low each can go."""

    def __init__(self, section: int, buffers: int) -> None:
        self.section, self.buffers = section, buffers


class Levels:
    """Makes and changes the levels of one problem under one ceiling. No list is ever mutated."""

    def __init__(self, problem: Problem, ceiling: int, budget: Budget) -> None:
        self.problem, self.ceiling, self.budget = problem, ceiling, budget
        sections = len(problem.loads)
        self._width, code = next(
            field for field in ((16, "H"), (32, "I"), (64, "Q")) if ceiling < 2 ** (field[0] - 2)
        )
        self._fields = Struct(f"<{sections}{code}")
        self._ones = ((1 << self._width * sections) - 1) // ((1 << self._width) - 1)
        # Added to each field, where it is the top bit until the room falls below zero.
        self.bias = 1 << self._width - 1
        self._biases = self.bias * self._ones
        self._steps_per_sum = 2 + self._fields.size // 250

        spans = list(zip(problem.starts, problem.stops))
        self.live = [0] * sections
        for buffer, (start, stop) in enumerate(spans):
            for section in range(start, stop):
                self.live[section] |= 1 << buffer
        self.neighbours = [
            reduce(or_, self.live[start:stop]) ^ 1 << buffer
            for buffer, (start, stop) in enumerate(spans)
        ]
        self._loads = [
            self._ones >> self._width * (sections - stop + start) << self._width * start
            for start, stop in spans
        ]
        self._loads = [ones * size for ones, size in zip(self._loads, problem.sizes)]
        budget.spend(sum(10 + stop - start for start, stop in spans))
        self._load = lru_cache(_CACHED_SETS)(self._sum_loads)

    def initial(self) -> list[Level]:
        room = self._biases + self.ceiling * self._ones - sum(self._loads)
        return [(0, (1 << len(self._loads)) - 1, room)]

    def by_section(self, room: int) -> tuple[int, ...]:
        """The room in each section, plus `bias`."""
        return self._fields.unpack(room.to_bytes(self._fields.size, "little"))

    def without(self, levels: list[Level], buffer: int) -> list[Level]:
        """Takes `buffer` out of the lowest level, which may be left empty until the next lift."""
        height, buffers, room = levels[0]
        return [(height, buffers ^ 1 << buffer, room + self._loads[buffer]), *levels[1:]]

    def lift(self, levels: list[Level], lifted: int, floor: int) -> tuple[list[Level], int]:
        """Keeps the `lifted` buffers at or above `floor`. Also gives those that had to move."""
        biases = self._biases
        result: list[Level] = []
        moved = moved_load = below = 0
        self.budget.spend(len(levels) * self._steps_per_sum)
        for level in levels:
            height, buffers, room = level
            if height >= floor:
                break
            below += 1
            if moved:
                room -= moved_load
            if leaving := buffers & lifted:
                buffers ^= leaving
                moved |= leaving
                moved_load += self._load(leaving)
            if buffers:
                if room & biases != biases:
                    raise self._overflow(levels, lifted, height, room)
                result.append((height, buffers, room))
        higher = levels[below:]
        if moved:
            height, buffers, room = higher[0] if higher else (self.ceiling, 0, biases)
            room += (height - floor) * self._ones - moved_load
            if room & biases != biases:
                raise self._overflow(levels, lifted, floor, room)
            if height == floor:
                higher[:1] = [(floor, buffers | moved, room)]
            else:
                result.append((floor, moved, room))
        return result + higher, moved

    def _sum_loads(self, buffers: int) -> int:
        self.budget.spend(4 + buffers.bit_count() * self._steps_per_sum)
        return sum(self._loads[buffer] for buffer in members(buffers))

    def _overflow(self, levels: list[Level], lifted: int, floor: int, room: int) -> Overflow:
        negative = ~room & self._biases
        section = ((negative & -negative).bit_length() - 1) // self._width
        stacked = reduce(or_, (buffers for height, buffers, _ in levels if height >= floor), lifted)
        return Overflow(section, stacked & self.live[section])
