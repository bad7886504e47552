"""The problem of ordering, without any IR: tasks, what each waits for, and the memory they use."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

_MOST_COMPARED = 32
"""How many units, and how many moments of an order, are compared. It keeps that linear."""


class Storage(NamedTuple):
    """Bytes held from the start of the first task that uses them to the end of the last."""

    size: int
    users: Sequence[int]
    """Distinct, and at least one."""
    is_held_before: bool = False
    is_held_after: bool = False
    unit: Hashable = None
    """Sizes in different units, such as bytes and bytes times n, cannot make up for each other."""


@dataclass(frozen=True)
class Tasks:
    """The tasks are numbered in their given order, so each waits only for smaller numbers."""

    waits_for: Sequence[Sequence[int]]
    """Without repetitions."""
    storages: Sequence[Storage]
    background: int = 0
    """Bytes that are held throughout."""

    def __len__(self) -> int:
        return len(self.waits_for)

    def followers(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.waits_for]
        for task, earlier in enumerate(self.waits_for):
            for other in earlier:
                found[other].append(task)
        return found

    def used(self) -> list[list[int]]:
        """For each task, the indices of its storages."""
        found: list[list[int]] = [[] for _ in self.waits_for]
        for index, storage in enumerate(self.storages):
            for task in storage.users:
                found[task].append(index)
        return found

    def lifetimes(self, order: Sequence[int]) -> Iterator[tuple[Storage, int, int]]:
        """Each storage with the first step at which it is held, and the first after the last."""
        step_of = {task: step for step, task in enumerate(order)}
        for storage in self.storages:
            steps = [step_of[task] for task in storage.users]
            start = 0 if storage.is_held_before else min(steps)
            yield storage, start, len(order) if storage.is_held_after else max(steps) + 1

    def levels(self, order: Sequence[int]) -> list[int]:
        """The bytes that are held during each step."""
        changes = [self.background] + [0] * len(order)
        for storage, start, stop in self.lifetimes(order):
            changes[start] += storage.size
            changes[stop] -= storage.size
        return list(accumulate(changes))[:-1]

    def peak(self, order: Sequence[int]) -> int:
        return max(self.levels(order), default=self.background)

    def lower_bound(self) -> int:
        """No order holds less than what one task uses."""
        needs = [0] * len(self)
        for storage in self.storages:
            for task in storage.users:
                needs[task] += storage.size
        return self.background + max(needs, default=0)

    def split(self, order: Sequence[int], stops: Sequence[int]) -> list[Tasks]:
        """The stretches of the order that end before these steps, each as a problem of its own."""
        starts = [0, *stops[:-1]]
        place = {
            order[step]: (part, step - start)
            for part, (start, stop) in enumerate(zip(starts, stops))
            for step in range(start, stop)
        }
        waits: list[list[list[int]]] = [[] for _ in stops]
        for task in order:
            part = place[task][0]
            waits[part].append([place[t][1] for t in self.waits_for[task] if place[t][0] == part])
        storages: list[list[Storage]] = [[] for _ in stops]
        changes = [self.background] + [0] * len(stops)
        for storage in self.storages:
            users: dict[int, list[int]] = {}
            for part, number in map(place.__getitem__, storage.users):
                users.setdefault(part, []).append(number)
            first = -1 if storage.is_held_before else min(users)
            last = len(stops) if storage.is_held_after else max(users)
            changes[max(first, 0)] += storage.size
            changes[min(last + 1, len(stops))] -= storage.size
            for part, numbers in users.items():
                if not first < part < last:
                    own = Storage(storage.size, numbers, first < part, part < last, storage.unit)
                    storages[part].append(own)
                    changes[part] -= storage.size
                    changes[part + 1] += storage.size
        return [Tasks(*parts) for parts in zip(waits, storages, accumulate(changes))]

    def is_never_higher(self, order: Sequence[int]) -> bool:
        """Whether the order's peak is at most the given order's, whatever each unit is worth."""
        units = {storage.unit: None for storage in self.storages}
        if len(units) <= 1:
            return self.peak(order) <= self.peak(range(len(self)))
        if len(units) > _MOST_COMPARED:
            return list(order) == list(range(len(self)))
        apart = [Tasks(self.waits_for, [s for s in self.storages if s.unit == u]) for u in units]
        given, new = (set(zip(*(t.levels(o) for t in apart))) for o in (range(len(self)), order))
        highest = sorted(given, key=lambda moment: (sum(moment), moment))[-_MOST_COMPARED:]
        return all(
            any(all(ours <= theirs for ours, theirs in zip(moment, high)) for high in highest)
            for moment in new - given
        )
