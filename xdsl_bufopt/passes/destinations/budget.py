"""Lets lifetimes change for as long as the function's peak stays what it was."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.buffers.levels import Levels, lifetimes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import has_body


class Budget:
    def __init__(self, program: Program, body: Body, aliases: Aliases) -> None:
        self._program, self._body = program, body
        calls = filter(self._returns_new_buffer, body.calls)
        found = lifetimes(body, aliases, [*filter(is_heap_allocation, body.ops), *calls])
        for life in found:
            if not is_heap_allocation(life.op):
                # While the call runs, the buffer is the callee's.
                life.start = min(body.position[life.op] + 1, life.stop)
        self._levels = Levels(len(body.ops), found)
        self._peak = self._levels.peak
        self._sizes: dict[SSAValue, int] = {life.op.results[0]: life.size for life in found}
        self.lives: dict[SSAValue, Interval] = {
            life.op.results[0]: Interval(life.start, life.stop) for life in found
        }

    def _returns_new_buffer(self, call: Operation) -> bool:
        if not call.results or not is_buffer(call.results[0].type):
            return False
        return 0 not in self._program.summary(call).shared_results

    def admit(self, lives: dict[SSAValue, Interval], call: tuple[int, int] | None = None) -> bool:
        """
        Gives these allocations their new lifetimes, unless that may raise the peak. `call` is the
        position of a call, and all that its callee allocates from now on.
        """
        lives = {buffer: life for buffer, life in lives.items() if buffer in self.lives}
        changes = [
            (life, sign * self._sizes[buffer])
            for buffer, new in lives.items()
            for life, sign in ((self.lives[buffer], -1), (new, 1))
        ]
        calls = self._allocating_calls
        at = bisect_left(calls, call[0]) if call else len(calls)
        known = calls[at : at + 1] if call and call[0] in calls[at : at + 1] else []
        if self._grows_at_a_call(changes, known):
            return False
        if call and known:
            changes.append((Interval(call[0], call[0] + 1), call[1]))
        self._apply(changes, 1)
        if self._levels.peak > self._peak:
            self._apply(changes, -1)
            return False
        self.lives.update(lives)
        # What one copy has saved is not spent on the next.
        self._peak = self._levels.peak
        del calls[at : at + len(known)]
        return True

    def _apply(self, changes: Iterable[tuple[Interval, int]], sign: int) -> None:
        for life, size in changes:
            self._levels.add(*life, sign * size)

    def _grows_at_a_call(self, changes: list[tuple[Interval, int]], known: list[int]) -> bool:
        """What a callee allocates comes on top, so the true peak may be at any such call."""
        steps = [(life.start, size) for life, size in changes if life.start < life.stop]
        steps += [(life.stop, -size) for life, size in changes if life.start < life.stop]
        steps.sort()
        growth, calls = 0, self._allocating_calls
        for (start, size), (stop, _) in zip(steps, steps[1:]):
            growth += size
            count = bisect_left(calls, stop) - bisect_left(calls, start)
            if growth > 0 and count > sum(start <= position < stop for position in known):
                return True
        return False

    @cached_property
    def _allocating_calls(self) -> list[int]:
        body, callees = self._body, map(self._program.callee, self._body.calls)
        pairs = [(call, callee) for call, callee in zip(body.calls, callees) if callee is not None]
        verdicts = {callee: self._may_allocate(callee) for callee in {c: None for _, c in pairs}}
        return [body.position[call] for call, callee in pairs if verdicts[callee]]

    def _may_allocate(self, function: Operation) -> bool:
        if not has_body(function):
            return False
        body = self._program.body(function)
        return bool(body.calls) or any(map(is_heap_allocation, body.ops))
