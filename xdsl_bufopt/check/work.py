"""
Work that outlasts its op. It runs as late as it may, inside the wait that covers it, so that a
buffer which was freed or reused too early shows.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from xdsl.ir import Operation

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.memory import Memory
from xdsl_bufopt.check.races import ParallelRun

Label = tuple[str, Hashable]
"""A kind of work, and a key such as a queue. In a wait, the key `None` stands for all."""


@dataclass(eq=False)
class Scope:
    """One execution of an op that may wait for the work that starts inside it."""

    name: str
    started: dict[str, list["Work"]] = field(default_factory=dict)
    """By kind."""


@dataclass(eq=False)
class Work:
    number: int
    op: Operation | None
    action: Callable[[], Any] | None
    """`None` once it has begun to run."""
    after: list["Work"]
    scopes: tuple[Scope, ...]
    iterations: list[tuple[ParallelRun, int]]
    results: Any = ()


@dataclass(eq=False)
class Token:
    """A token or a group or, with `result`, a value that its one work will give."""

    works: list[Work]
    result: int | None = None

    @property
    def value(self) -> Any:
        return self.works[0].results[self.result]


def works_of(values: Iterable[Any]) -> list[Work]:
    return [work for value in values if isinstance(value, Token) for work in value.works]


def key_of(value: Any) -> Hashable:
    """A buffer is named by the place of its first element."""
    if isinstance(value, Buffer):
        return value.allocation, value.first_byte
    return value


class Schedule:
    def __init__(self, memory: Memory) -> None:
        self.scopes: tuple[Scope, ...] = ()
        self.started: list[Work] = []
        self._memory = memory
        self._labelled: dict[str, dict[Hashable, list[Work]]] = {}

    def start(
        self, action: Callable[[], Any], after: Iterable[Work] = (), labels: Sequence[Label] = ()
    ) -> Work:
        iterations = [(run, run.iteration) for run in self._memory.parallel_runs]
        work = Work(len(self.started), self._memory.op, action, [*after], self.scopes, iterations)
        self.started.append(work)
        self.label(work, labels)
        return work

    def label(self, work: Work, labels: Sequence[Label]) -> None:
        for kind, key in labels:
            self._labelled.setdefault(kind, {}).setdefault(key, []).append(work)
            for scope in self.scopes:
                scope.started.setdefault(kind, []).append(work)

    def labelled(self, kind: str, key: Hashable = None) -> list[Work]:
        by_key = self._labelled.get(kind, {})
        lists = by_key.values() if key is None else [by_key.get(key, [])]
        return [work for works in lists for work in works]

    def latest(self, kind: str, key: Hashable) -> list[Work]:
        return self._labelled.get(kind, {}).get(key, [])[-1:]

    def latest_of_each(self, kind: str) -> list[Work]:
        return [works[-1] for works in self._labelled.get(kind, {}).values()]

    def wait(self, kind: str, key: Hashable = None) -> None:
        works = self.labelled(kind, key)
        if key is None:
            self._labelled.pop(kind, None)
        elif works:
            del self._labelled[kind][key]
        self.finish(works)

    def wait_for_oldest(self, kind: str, key: Hashable) -> None:
        if works := self._labelled.get(kind, {}).get(key):
            self.finish([works.pop(0)])

    def finish(self, works: Iterable[Work]) -> None:
        """Runs these and what they follow, in the order in which they were started."""
        due: set[Work] = set()
        pending = list(works)
        while pending:
            if (work := pending.pop()).action is not None and work not in due:
                due.add(work)
                pending += work.after
        for work in sorted(due, key=lambda work: work.number):
            self._run(work)

    def join(self, scope: Scope, kind: str) -> None:
        # Work may start more work.
        while works := scope.started.pop(kind, None):
            self.finish(works)

    def finish_all(self) -> None:
        for work in self.started:
            self._run(work)

    @contextmanager
    def scope(self, name: str, joins: Sequence[str] = ()) -> Iterator[None]:
        outer, scope = self.scopes, Scope(name)
        self.scopes = (*outer, scope)
        yield
        for kind in joins:
            self.join(scope, kind)
        self.scopes = outer

    def _run(self, work: Work) -> None:
        action, work.action = work.action, None
        if action is None:
            return
        memory = self._memory
        waiting = memory.op, memory.parallel_runs, self.scopes
        # Its accesses belong to an iteration only if that both started it and waits for it.
        memory.parallel_runs = [
            run for run in memory.parallel_runs if (run, run.iteration) in work.iterations
        ]
        memory.op, self.scopes = work.op, work.scopes
        with memory.stack_scope():
            work.results = action()
        memory.op, memory.parallel_runs, self.scopes = waiting
