"""One walk over a body, which gives each quantity a range and narrows it under conditions."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, reduce
from math import inf
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, MemRefType, TensorType, i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.edges import arms_of
from xdsl_bufopt.analysis.control.quantities import (
    AsSize,
    Compound,
    Definition,
    Quantity,
    definition_of,
    leaves,
    quantities_of,
    same_of,
    size_reading,
    subtrahend,
)
from xdsl_bufopt.analysis.control.ranges import (
    ANY,
    NATURAL,
    Range,
    all_of,
    apply,
    closed,
    compared,
    fits,
    may_wrap,
    wrapped,
)
from xdsl_bufopt.analysis.control.spans import Spans
from xdsl_bufopt.analysis.control.webs import Web, Webs
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.buffers import SelectsOperand
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.control_flow import BranchOperands, ParallelLoop
from xdsl_bufopt.interfaces.extents import Extent
from xdsl_bufopt.interfaces.integers import (
    Asserts,
    Binary,
    CountedLoop,
    Counter,
    Operator,
)
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import shape_of

_REACH = 64
"""How many steps any one search takes, which keeps the whole linear. Giving up loses a bound."""
_VAGUE = 1 << 24
"""From here on, the bound of an integer that becomes an `index` is likely just that of its type."""
_INDEX = IndexType()
_OF_SIZES = (Operator.ADD, Operator.SUB, Operator.MUL, Operator.MIN, Operator.MAX)


_Read = Callable[[Quantity], Range]
Join = tuple[Web, int | type[AsSize] | None]
"""With a dimension, for an extent."""


class _Fact(NamedTuple):
    position: int
    place: Place
    values: Range
    outer: _Fact | None
    """The one before it that holds in a block above."""


class RangeWalk:
    """`guesses` are for what loops carry. Without any, that can be anything."""

    def __init__(
        self,
        body: Body,
        given: dict[Quantity, Range],
        webs: Webs,
        guesses: dict[Join, Range] | None,
    ) -> None:
        self._body, self._webs, self._guesses = body, webs, guesses
        self.assumed: dict[Join, Range] = {}
        self._joined: dict[Join, Range] = {}
        self._ranges = dict(given)
        self._terms: dict[Quantity, Definition] = {}
        self._number: dict[Quantity, int] = {}
        self._facts: dict[Quantity, list[_Fact]] = {}
        self._position = self._carried_until = -1
        """Of the op at hand, and of the end of the loops so far that carry an integer."""
        self._from_carrying_loops: set[Quantity] = set()
        for self._position, op in enumerate(body.ops):
            if op.prev_op is None:
                self._enter(op)
            elif op.prev_op.regions:
                self._join(op.prev_op.results, op)
            self._visit(op)

    def known(self, quantity: Quantity) -> Range:
        """What holds wherever it is defined."""
        if isinstance(quantity, AsSize):
            return self._ranges.get(quantity, ANY)
        if not isinstance(quantity, Extent):
            return self._ranges.get(quantity) or all_of(quantity.type)
        value, dim = quantity
        shape = shape_of(value) if isinstance(value.type, MemRefType | TensorType) else ()
        if 0 <= dim < len(shape) and shape[dim] >= 0:
            return Range(shape[dim], shape[dim])
        return self._ranges.get(quantity, NATURAL)

    def fed(self, join: Join, before: float) -> Range:
        """All that the ops before a position pass to a web."""
        web, part = join

        def of(value: SSAValue) -> Quantity:
            if isinstance(part, int):
                return Extent(value, part)
            return value if part is None else size_reading(value)

        found = [
            self.at(slot.op)(of(slot.value))
            for slot in web.slots
            if self._body.position[slot.op] < before
        ]
        return reduce(Range.hull, found) if found else ANY

    def _enter(self, first: Operation) -> None:
        place = self._body.place_of(first)
        block, entry = place.block, place.entered_by
        self._join(block.args, first)
        if block.prev_block is None and place.parent is not None:
            loop = trait_of(entry, CountedLoop)
            for counter in loop.counters(entry) if loop else ():
                for quantity in (
                    quantities_of(counter.value) if counter.value.owner is block else ()
                ):
                    as_size = isinstance(quantity, AsSize)
                    self._ranges[quantity] = self._counted(counter, self.at(entry), as_size)
            if block.parent in (arms := arms_of(entry)):
                self._assume(entry.operands[0], block.parent is arms[0], first)
        elif (branch := trait_of(entry, BranchOperands)) and place.parent is not None:
            only_way = len(self._body.cfgs[place.scope.region].predecessors[block]) == 1
            if only_way and (condition := branch.condition(entry)) is not None:
                self._assume(condition, block is entry.successors[0], first)

    def _join(self, receivers: tuple[SSAValue, ...], at: Operation) -> None:
        position = self._body.position[at]
        for value in receivers:
            if (web := self._webs.of_value.get(value)) is None or not web.is_complete:
                continue
            if isinstance(value, OpResult) and has(value.op, ParallelLoop):
                continue  # It may be the sum of what is passed.
            for quantity in quantities_of(value):
                part = AsSize if isinstance(quantity, AsSize) else None
                join = web, quantity.dim if isinstance(quantity, Extent) else part
                if join not in self._joined:
                    found = self.fed(join, position)
                    last = max((self._body.position[slot.op] for slot in web.slots), default=-1)
                    if last >= position:
                        if quantity is value:
                            self._carried_until = max(self._carried_until, last, self._end(at))
                        found = ANY if self._guesses is None else self._guesses.get(join, found)
                        self.assumed[join] = found
                    self._joined[join] = found
                self._ranges[quantity] = self.known(quantity).meet(self._joined[join])

    def _end(self, op: Operation) -> int:
        """That of the cycle of branches around the op, whose last block need not lead back."""
        scope = self._body.place_of(op).scope
        return -1 if scope.header is None else self._spans.of_scope(scope).stop - 1

    @cached_property
    def _spans(self) -> Spans:
        return Spans(self._body)

    def _visit(self, op: Operation) -> None:
        if has(op, Asserts):
            self._assume(op.operands[0], True, op)
        for result in op.results:
            for quantity in quantities_of(result):
                if (term := definition_of(result, quantity)) is not None:
                    self._terms[quantity], self._number[quantity] = term, len(self._number)
                    if self._position <= self._carried_until:
                        self._from_carrying_loops.add(quantity)
                    afresh = self._facts and has(op, Allocation)
                    read = self._afresh(quantity, op) if afresh else self.at(op)
                    self._ranges[quantity] = self._computed(quantity, read)
                elif (select := trait_of(op, SelectsOperand)) is not None:
                    self._ranges[quantity] = self._selected(quantity, select, op)

    def _selected(self, quantity: Quantity, select: SelectsOperand, op: Operation) -> Range:
        read, found = self.at(op), list[Range]()
        for n, index in enumerate(select.candidates):
            arm = same_of(op.operands[index], quantity)
            condition = None if select.condition is None else op.operands[select.condition]
            implied = {} if condition is None else self._implied(condition, n == 0, read)
            found.append(implied.get(arm) or read(arm))
        return reduce(Range.hull, found)

    def _counted(self, counter: Counter, read: _Read, as_size: bool) -> Range:
        type = counter.value.type
        start, stop, step = (self._evaluate(term, type, read, as_size) for term in counter[1:])
        low, high = start.low, stop.high - 1
        last = closed(stop).high - 1
        if not fits(Range(last, last + closed(step).high), type):
            low = -inf
        elif start.low == start.high and step.low == step.high > 0 and high < inf:
            high -= (high - low) % step.low
        return all_of(type).meet(Range(low, high))

    def _computed(self, quantity: Quantity, read: _Read) -> Range:
        term = self._terms[quantity]
        if isinstance(quantity, Extent):
            low, high = self._evaluate(term, _INDEX, read, True)
            return Range(max(low, 0), max(high, 0))
        value = quantity.value if isinstance(quantity, AsSize) else quantity
        low, high = found = self._evaluate(term, value.type, read, value is not quantity)
        source = term.left if isinstance(term, Binary) else term
        if value.type == _INDEX and isinstance(source, SSAValue) and source.type != _INDEX:
            if low < high:
                found = Range(low if low > -_VAGUE else -inf, high if high < _VAGUE else inf)
        return found if value is quantity else read(value).meet(found)

    def _evaluate(
        self, term: Definition, type: Attribute, read: _Read, as_size: bool, depth: int = 0
    ) -> Range:
        if isinstance(term, int):
            return wrapped(Range(term, term), type)
        if not isinstance(term, Binary | Compound):
            return wrapped(read(size_reading(term) if as_size else term), type)
        if depth > _REACH or type == i1:
            return all_of(type)
        as_size &= term.operator in _OF_SIZES
        # An operand of another type keeps its signed value.
        left, right = (
            read(size_reading(side) if as_size else side)
            if isinstance(side, SSAValue)
            else self._evaluate(side, type, read, as_size, depth + 1)
            for side in term[1:]
        )
        exact = apply(term.operator, left, right)
        if type != _INDEX:
            return wrapped(exact, type)
        wraps = may_wrap(term.operator, left, right)
        if wraps and not (as_size and self._looks_like_sizes(term.operator, left, right)):
            if not as_size or subtrahend(term) is None:
                return ANY
            exact = ANY
        if (taken := subtrahend(term)) is not None:
            exact = exact.meet(Range(-inf, self._excess(term.left, taken, read, as_size)))
        if not wraps:
            return wrapped(exact, type)
        # It is only assumed not to become positive, and a product can wrap to zero.
        return ANY if exact.high == inf else wrapped(Range(exact.low, max(exact.high, 0)), type)

    def _looks_like_sizes(self, operator: Operator, *sides: Range) -> bool:
        """A hash has large constants, or is scaled up again and again by a loop."""
        if any(_VAGUE <= abs(end) < inf for side in sides for end in side):
            return False
        is_step = operator is not Operator.MUL and any(side == closed(side) for side in sides)
        return is_step or self._position > self._carried_until

    def _excess(
        self, term: Definition, base: SSAValue, read: _Read, as_size: bool, depth: int = 0
    ) -> float:
        """The most by which an `index` exceeds another, as `min(i + 8, n)` does `i` by 8."""
        if term is base:
            return 0
        if isinstance(term, SSAValue) and term.type == _INDEX:
            term = self._terms.get(term, term)
        if not isinstance(term, Binary) or depth > 3:
            return inf
        if term.operator is Operator.MIN:
            return min(self._excess(side, base, read, as_size, depth + 1) for side in term[1:])
        if term.operator is Operator.ADD and base in term[1:]:
            other = term.right if term.left is base else term.left
            if not isinstance(other, Binary):
                added = self._evaluate(other, _INDEX, read, as_size)
                # A sum that wraps at the top only gets smaller.
                if as_size or added.low >= 0 or not may_wrap(Operator.ADD, read(base), added):
                    return added.high
        return inf

    def at(self, op: Operation) -> _Read:
        def read(quantity: Quantity) -> Range:
            if isinstance(quantity, AsSize):
                return read(quantity.value).meet(self.known(quantity))
            fact = self._fact(quantity, op)
            return self.known(quantity) if fact is None else fact.values

        return read

    def _afresh(self, goal: Quantity, op: Operation) -> _Read:
        """Computes again what leads to `goal`, since more may be known by now of its inputs."""
        inputs, seen = [goal], {goal}
        # From here, what such a loop has computed would pass for a size that does not wrap.
        closed_off = self._from_carrying_loops if self._position > self._carried_until else ()
        for quantity in inputs:
            for leaf in leaves(self._terms[quantity]) if len(inputs) < 2 * _REACH else ():
                if leaf in self._terms and leaf not in seen and leaf not in closed_off:
                    seen.add(leaf)
                    inputs.append(leaf)
        before, again = self.at(op), dict[Quantity, Range]()

        def read(quantity: Quantity) -> Range:
            return again.get(quantity) or before(quantity)

        for quantity in sorted(inputs[1:], key=self._number.__getitem__):
            again[quantity] = before(quantity).meet(self._computed(quantity, read))
        return read

    def _fact(self, quantity: Quantity, op: Operation) -> _Fact | None:
        if (facts := self._facts.get(quantity)) is None:
            return None
        count = bisect_right(facts, self._body.position[op], key=lambda fact: fact.position)
        fact, place = facts[count - 1] if count else None, self._body.place_of(op)
        for _ in range(_REACH):
            if fact is None or fact.place.contains(place):
                return fact
            fact = fact.outer
        return None

    def _assume(self, condition: SSAValue, holds: bool, op: Operation) -> None:
        place = self._body.place_of(op)
        for quantity, values in self._implied(condition, holds, self.at(op)).items():
            if (outer := self._fact(quantity, op)) is not None and outer.place is place:
                outer = outer.outer
            fact = _Fact(self._body.position[op], place, values, outer)
            self._facts.setdefault(quantity, []).append(fact)

    def _implied(self, condition: SSAValue, holds: bool, read: _Read) -> dict[Quantity, Range]:
        claims, comparisons = [(condition, holds)], list[tuple[Operator, bool, list[SSAValue]]]()
        for value, truth in claims:
            if not isinstance(term := self._terms.get(value), Binary) or len(claims) > _REACH:
                continue
            if len(sides := [side for side in term[1:] if isinstance(side, SSAValue)]) < 2:
                continue
            if term.operator is (Operator.AND if truth else Operator.OR):
                claims += [(side, truth) for side in sides]
            elif term.operator is Operator.XOR:
                for side, other in (sides, sides[::-1]):
                    if (flips := integer_of(other)) is not None:
                        claims.append((side, truth != bool(flips)))
            else:
                comparisons.append((term.operator, truth, sides))
        found: dict[Quantity, Range] = {}
        # Twice, for `a <= b and b <= 8`.
        for operator, truth, sides in comparisons * 2:
            before = [found.get(side) or read(side) for side in sides]
            for side, old, new in zip(sides, before, compared(operator, truth, *before)):
                if new != old:
                    found[side] = new
                    if isinstance(extent := self._terms.get(side), Extent):
                        found[extent] = read(extent).meet(new)
        return found
