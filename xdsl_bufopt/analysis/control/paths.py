"""
What the values are on one path through structured control flow.

    scf.for %i = %c0 to %n step %c4 {      // with a period of 2, %i is 8*k or else 8*k + 4
      %tile = arith.divui %i, %c4          // 2*k, or 2*k + 1
      %slot = arith.remui %tile, %c2       // 0, or 1
      scf.if %more { ... }                 // if this says %i + 4 < %n, the loop goes on

Values are worked out when they are asked for. One that may wrap is an unknown of its own.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from xdsl_bufopt.analysis.control.edges import Edge, arms_of, edges_from, states_sequence
from xdsl_bufopt.analysis.control.terms import Facts, Term
from xdsl_bufopt.analysis.walk import defining_block
from xdsl_bufopt.interfaces.buffers import is_buffer, selection_of
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.integers import (
    Binary,
    CountedLoop,
    Counter,
    Formula,
    Operator,
    fits_index,
    formula_of,
    is_integer,
    width_of,
    wrap,
)
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import Slice
from xdsl_bufopt.interfaces.views import is_cast, shown_part, viewed

_DEEPEST_FORMULA = 24
_MOST_ANCESTORS = 6
_MOST_ROUNDS = 2**48
"""No run of a loop gets further, so a counter that starts small does not wrap."""


class Instance(NamedTuple):
    """A value as it was in one visit to its block."""

    value: SSAValue
    visit: int


class Part(NamedTuple):
    """A slice of a buffer, with a meaning in place of each value."""

    whole: Hashable
    offsets: tuple[Hashable, ...]
    sizes: tuple[Hashable, ...]
    strides: tuple[Hashable, ...]
    kept_dims: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Path:
    facts: Facts = field(default_factory=Facts)
    _visits: Mapping[Block | None, int] = field(default_factory=dict[Block | None, int])
    _bound: Mapping[Instance, Hashable] = field(default_factory=dict[Instance, Hashable])
    _known: dict[SSAValue, Hashable] = field(default_factory=dict[SSAValue, Hashable], init=False)

    def meaning(self, item: Hashable, depth: int = _DEEPEST_FORMULA) -> Hashable:
        """A `Term`, a `Part` or an `Instance` for a value, which stays true further on the path."""
        if isinstance(item, SSAValue):
            if item not in self._known:
                self._known[item] = self._work_out(item, depth - 1)
            return self._known[item]
        if isinstance(item, int | Binary) and (term := self._term(item, depth)):
            return term
        if isinstance(item, tuple):
            return tuple(self.meaning(part, depth) for part in cast(tuple[Hashable, ...], item))
        return item

    def are_same(self, first: Hashable, second: Hashable) -> bool:
        if isinstance(first, Term) and isinstance(second, Term):
            return self.facts.number(first - second) == 0
        return first == second

    def are_unequal(self, first: Hashable, second: Hashable) -> bool:
        if not (isinstance(first, Term) and isinstance(second, Term)):
            return False
        return self.facts.with_comparison(Operator.EQUAL, first, second, True) is None

    def assuming(self, condition: SSAValue, holds: bool) -> Path | None:
        """`None` if the condition cannot be so."""
        term, formula = cast(Term, self.meaning(condition)), _formula_of(condition)
        facts = self.facts.with_comparison(Operator.UNEQUAL, term, Term(), holds)
        if facts and isinstance(formula, Binary):
            left, right = self._term(formula.left), self._term(formula.right)
            if left and right:
                facts = facts.with_comparison(formula.operator, left, right, holds)
        return facts and replace(self, facts=facts)

    def along(self, edge: Edge) -> Path | None:
        """The path beyond an edge of a region op, or `None` if it cannot take that edge."""
        op = edge.origin
        owner = edge.target.parent if isinstance(edge.target, Region) else edge.target
        assert isinstance(owner, Operation)
        if op is owner and (arms := arms_of(op)):
            path = self.assuming(op.operands[0], edge.target is arms[0])
            return path and path._receiving(edge, self._sent(edge))
        if (counter := self._counter(owner)) is None:
            return self._receiving(edge, self._sent(edge))
        count = counter.start if op is owner else counter.value
        step = Term() if op is owner else self._term(counter.step)
        first = self._term(count)
        return self._counting(edge, counter, first and step and first + step, self._sent(edge))

    def into(self, op: Operation, period: int) -> list[Path]:
        """Paths that stand for every way to reach the op, by the iteration of the nearest loop."""
        regions: list[Region] = []
        while len(regions) < _MOST_ANCESTORS and (region := op.parent_region()) and region.parent:
            regions.append(region)
            op = region.parent
        loop = next((r for r in regions if self._counter(cast(Operation, r.parent))), None)
        paths: list[Path] = [self]
        for region in reversed(regions):
            owner = cast(Operation, region.parent)
            if region is loop:
                paths = [inner for path in paths for inner in path._iterations(owner, period)]
            elif region in (arms := arms_of(owner)):
                inside = (path.assuming(owner.operands[0], region is arms[0]) for path in paths)
                paths = [path for path in inside if path]
        return paths

    def _iterations(self, loop: Operation, period: int) -> list[Path]:
        """
        The iterations `period*k + r`. By induction, a carried value is the initial one at `r = 0`
        if it is that again after a period.
        """
        counter, last = self._counter(loop), loop.regions[0].block.last_op
        entry, back = (
            next((e for e in edges_from(op) if e.target is loop.regions[0]), None) if op else None
            for op in (loop, last)
        )
        if not (counter and entry and back):
            return [self]
        start, step = self._term(counter.start), self._term(counter.step)
        if not (start and step and (stride := self.facts.number(step))):
            return [self]
        count = start + Term.unknown(loop, 0, _MOST_ROUNDS) * (stride * period)
        periodic = self._sent(entry)
        for attempts_left in (2, 1, 0):
            paths, path, carried = list[Path](), self, periodic if attempts_left else {}
            for n in range(period):
                if (path := path._counting(entry, counter, count + stride * n, carried)) is None:
                    return paths
                paths.append(path)
                carried = path._sent(back)
            again = {v: old for v, old in periodic.items() if path.are_same(old, carried.get(v))}
            if len(again) == len(periodic) or not attempts_left:
                return paths
            periodic = again
        return [self]

    def _counter(self, op: Operation) -> Counter | None:
        trait = trait_of(op, CountedLoop)
        counters: Sequence[Counter] = trait.counters(op) if trait and states_sequence(op) else ()
        if len(counters) != 1 or len(op.regions) != 1 or len(op.regions[0].blocks) != 1:
            return None
        step = self._term(counters[0].step)
        return counters[0] if step and self.facts.range(step)[0] > 0 else None

    def _counting(
        self, edge: Edge, counter: Counter, count: Term | None, sent: Mapping[SSAValue, Hashable]
    ) -> Path | None:
        if count is None or (stop := self._term(counter.stop)) is None:
            return self._receiving(edge, sent)
        goes_on = isinstance(edge.target, Region)
        facts = self.facts.with_comparison(Operator.LESS, count, stop, goes_on)
        sent = {**sent, counter.value: count} if goes_on else sent
        return facts and replace(self, facts=facts)._receiving(edge, sent)

    def _sent(self, edge: Edge) -> dict[SSAValue, Hashable]:
        pairs = zip(edge.inputs, edge.operands or ())
        return {value: self.meaning(edge.origin.operands[index]) for value, index in pairs}

    def _receiving(self, edge: Edge, sent: Mapping[SSAValue, Hashable]) -> Path:
        path = self
        if isinstance(edge.target, Region):
            visit = self._visits.get(block := edge.target.first_block, 0) + 1
            path = replace(self, _visits={**self._visits, block: visit})
        bound = {path._instance(value): meaning for value, meaning in sent.items()}
        return replace(path, _bound={**self._bound, **bound})

    def _instance(self, value: SSAValue) -> Instance:
        return Instance(value, self._visits.get(defining_block(value), 0))

    def _work_out(self, value: SSAValue, depth: int) -> Hashable:
        instance = self._instance(value)
        found = self._bound.get(instance)
        if found is None and depth > 0:
            found = next(self._derived(value, depth), None)
        if not is_integer(value.type):
            return instance if found is None else found
        bits = max(width_of(value.type), 1)
        half = 1 << bits - 1
        if isinstance(found, Term):
            low, high = self.facts.range(found)
            if low == high:
                return Term(wrap(low, bits))
            if -half <= low and high < half:
                return found
        return Term.unknown(instance, -half, half - 1)

    def _derived(self, value: SSAValue, depth: int) -> Iterator[Hashable]:
        if (number := integer_of(value)) is not None:
            yield Term(number)
        elif (formula := _formula_of(value)) is not None:
            yield self._term(formula, depth)
        elif (selection := selection_of(value)) and selection[0].type == i1:
            truth = self.facts.number(cast(Term, self.meaning(selection[0], depth)))
            if truth is not None:
                yield self.meaning(selection[1 if truth else 2], depth)
        elif is_buffer(value.type) and (source := viewed(value)) and is_buffer(source.type):
            if is_cast(value):
                yield self.meaning(source, depth)
            elif isinstance(part := shown_part(value), Slice):
                offsets, sizes, strides = (
                    tuple(self.meaning(index, depth) for index in indices) for indices in part[:3]
                )
                yield Part(self.meaning(source, depth), offsets, sizes, strides, part.kept_dims())

    def _term(self, formula: Formula, depth: int = _DEEPEST_FORMULA) -> Term | None:
        if isinstance(formula, int):
            return Term(formula)
        if isinstance(formula, SSAValue):
            return found if isinstance(found := self.meaning(formula, depth), Term) else None
        if depth <= 0:
            return None
        left, right = self._term(formula.left, depth - 1), self._term(formula.right, depth - 1)
        if not (term := left and right and self.facts.apply(formula.operator, left, right)):
            return None
        low, high = self.facts.range(term)
        return term if fits_index(low) and fits_index(high) else None


def _formula_of(value: SSAValue) -> Formula | None:
    return formula_of(value.op) if isinstance(value, OpResult) else None
