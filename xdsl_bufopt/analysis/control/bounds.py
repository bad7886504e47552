"""
The most that a dynamic size can be.

One walk over the body gives each integer, and each dimension of each buffer, a range. An
assertion or a condition narrows ranges in the code that it dominates. What loops carry is
guessed, and the walk is repeated a few times until the guesses hold.

Ranges hold although integers wrap. An `index` has a second range, `AsSize`, which may rest on
sizes not overflowing. Only sizes, and the sums, products and extremes that lead to them, read it.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from math import inf

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import SSAValue

from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.max_shapes import max_shapes
from xdsl_bufopt.analysis.control.quantities import (
    is_dynamic,
    quantities_of,
    same_of,
)
from xdsl_bufopt.analysis.control.range_walk import Join, RangeWalk
from xdsl_bufopt.analysis.control.ranges import (
    ANY,
    Range,
)
from xdsl_bufopt.analysis.control.webs import Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.extents import Extent
from xdsl_bufopt.interfaces.functions import has_body, is_parameter, is_private, parameters_of
from xdsl_bufopt.interfaces.integers import is_integer
from xdsl_bufopt.interfaces.slices import shape_of

_GUESSES = 7


class Bounds:
    def __init__(self, program: Program, body: Body) -> None:
        self.program, self.body = program, body
        max_shapes(body.root)  # Refuses a malformed one, also if no bound is asked for.

    def extents(self, buffer: SSAValue) -> list[int] | None:
        """The most that each dimension of the buffer can be, if all of them have a bound."""
        if not isinstance(buffer.type, MemRefType | TensorType):
            return None
        found = [
            size if size >= 0 else self._walk.known(Extent(buffer, dim)).high
            for dim, size in enumerate(shape_of(buffer))
        ]
        return None if inf in found else [int(size) for size in found]

    @cached_property
    def _walk(self) -> RangeWalk:
        if not is_private(self.body.root):
            return _settled(self.body, {})
        if self.program.passed_bounds is None:
            self.program.passed_bounds = _passed_bounds(self.program)
        return _settled(self.body, self.program.passed_bounds)


def _passed_bounds(program: Program) -> dict[Hashable, Range]:
    """For the arguments of the functions whose every call is in sight."""
    callers, recursive = Callers(program), program.recursive_functions()
    passed: dict[Hashable, Range] = {}
    for root in (root for group in reversed(program.callees_first()) for root in group):
        walk, body = None, program.body(root)
        for call in body.calls:
            if (callee := program.callee(call)) is None or not has_body(callee):
                continue
            if not is_private(callee) or callee in callers.named_by or callee in recursive:
                continue
            walk = walk or _settled(body, passed)
            for argument, value in zip(parameters_of(callee), call.operands):
                for quantity in quantities_of(argument):
                    found = walk.at(call)(same_of(value, quantity))
                    passed[quantity] = passed.get(quantity, found).hull(found)
    return passed


def _settled(body: Body, passed: dict[Hashable, Range]) -> RangeWalk:
    arguments = [value for block in body.places for value in block.args if is_parameter(value)]
    given = {q: passed[q] for value in arguments for q in quantities_of(value) if q in passed}
    for value, shape in max_shapes(body.root).items():
        for dim, most in enumerate(shape):
            given[Extent(value, dim)] = Range(0, most).meet(given.get(Extent(value, dim), ANY))
    webs = Webs(body, lambda type: is_integer(type) or is_dynamic(type))

    def walk(guesses: dict[Join, Range] | None) -> RangeWalk:
        return RangeWalk(body, given, webs, guesses)

    guesses: dict[Join, Range] = {}
    for attempt in range(_GUESSES):
        last = walk(guesses)
        actual = {join: last.fed(join, inf) for join in last.assumed}
        wider = {join: last.assumed[join].hull(actual[join]) for join in actual}
        if wider == last.assumed:
            # Guesses that hold prove `actual`, which may be tighter.
            return last if actual == wider else walk(actual)
        guesses = {
            join: _widened(last.assumed[join], new) if attempt else new
            for join, new in wider.items()
        }
    return walk(None)


def _widened(old: Range, new: Range) -> Range:
    low = old.low if new.low == old.low else 0 if new.low >= 0 else -inf
    return Range(low, old.high if new.high == old.high else inf)
