"""Where a function may stop, so that an op which may fail does not move above its guard."""

from bisect import bisect_left
from functools import cached_property
from itertools import accumulate

from xdsl.ir import Operation

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program


class Stops:
    def __init__(self, program: Program, body: Body) -> None:
        self._program, self._body = program, body

    def between(self, start: int, stop: int) -> bool:
        """Whether one of these `Body.ops` may keep what follows from running."""
        return start < stop and self._counts[start] != self._counts[stop]

    def last_before(self, position: int) -> int:
        """The position of the last such op before this one, or -1."""
        return bisect_left(self._counts, self._counts[position]) - 1

    @cached_property
    def _counts(self) -> list[int]:
        return list(accumulate(map(self._may_stop, self._body.ops), initial=0))

    def _may_stop(self, op: Operation) -> bool:
        """A branch that goes back closes a cycle, which may never end."""
        position = self._body.position
        # A pass may have put new ops at the start of a block by now, but not at its end.
        lasts = (block.last_op for block in op.successors)
        goes_back = any(last and position[last] <= position[op] for last in lasts)
        return goes_back or self._program.may_stop(op)
