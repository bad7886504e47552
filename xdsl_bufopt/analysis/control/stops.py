"""Where a function may stop, so that an op which may fail does not move above its guard."""

from functools import cached_property
from itertools import accumulate

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program


class Stops:
    def __init__(self, program: Program, body: Body) -> None:
        self._program, self._body = program, body

    def between(self, start: int, stop: int) -> bool:
        """Whether one of these `Body.ops` may keep what follows from running."""
        return start < stop and self._counts[start] != self._counts[stop]

    @cached_property
    def _counts(self) -> list[int]:
        return list(accumulate(map(self._program.may_stop, self._body.ops), initial=0))
