"""
The most that a dynamic size can be.

One walk over the body gives each integer, and each dimension of each buffer, a range. An
assertion or a condition narrows ranges in the code that it dominates. What loops carry is
guessed, and the walk is repeated a few times until the guesses hold.

Ranges hold although integers wrap. An `index` has a second range, `_AsSize`, which may rest on
sizes not overflowing. Only sizes, and the sums, products and extremes that lead to them, read it.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, reduce
from math import inf
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType, TensorType, i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.edges import arms_of
from xdsl_bufopt.analysis.control.max_shapes import max_shapes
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
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import Allocation, extents_of
from xdsl_bufopt.interfaces.buffers import SelectsOperand, YieldsExtent
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.control_flow import BranchOperands, ParallelLoop
from xdsl_bufopt.interfaces.extents import Extent, ResultExtents
from xdsl_bufopt.interfaces.functions import has_body, is_parameter, is_private
from xdsl_bufopt.interfaces.integers import (
    Asserts,
    Binary,
    CountedLoop,
    Counter,
    Formula,
    IntegerFormula,
    Operator,
)
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.views import shown_part, viewed

_REACH = 64
"""How many steps any one search takes, which keeps the whole linear. Giving up loses a bound."""
_GUESSES = 7
_VAGUE = 1 << 24
"""From here on, the bound of an integer that becomes an `index` is likely just that of its type."""
_INDEX = IndexType()
_OF_SIZES = (Operator.ADD, Operator.SUB, Operator.MUL, Operator.MIN, Operator.MAX)


class _AsSize(NamedTuple):
    """An `index`, where it is used as a size."""

    value: SSAValue


_Quantity = SSAValue | Extent | _AsSize
_Read = Callable[[_Quantity], Range]
_Join = tuple[Web, int | type[_AsSize] | None]
"""With a dimension, for an extent."""


class _Operation(NamedTuple):
    """A `Binary` that may also speak of extents."""

    operator: Operator
    left: _Term
    right: _Term


_Term = Formula | Extent | _Operation


class _Fact(NamedTuple):
    position: int
    place: Place
    values: Range
    outer: _Fact | None
    """The one before it that holds in a block above."""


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
    def _walk(self) -> _Walk:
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
            for argument, value in zip(callee.regions[0].blocks[0].args, call.operands):
                for quantity in _quantities(argument):
                    found = walk.at(call)(_same_of(value, quantity))
                    passed[quantity] = passed.get(quantity, found).hull(found)
    return passed


def _settled(body: Body, passed: dict[Hashable, Range]) -> _Walk:
    arguments = [value for block in body.places for value in block.args if is_parameter(value)]
    given = {q: passed[q] for value in arguments for q in _quantities(value) if q in passed}
    for value, shape in max_shapes(body.root).items():
        for dim, most in enumerate(shape):
            given[Extent(value, dim)] = Range(0, most).meet(given.get(Extent(value, dim), ANY))
    webs = Webs(body, lambda type: _is_integer(type) or _is_dynamic(type))

    def walk(guesses: dict[_Join, Range] | None) -> _Walk:
        return _Walk(body, given, webs, guesses)

    guesses: dict[_Join, Range] = {}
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


class _Walk:
    """`guesses` are for what loops carry. Without any, that can be anything."""

    def __init__(
        self,
        body: Body,
        given: dict[_Quantity, Range],
        webs: Webs,
        guesses: dict[_Join, Range] | None,
    ) -> None:
        self._body, self._webs, self._guesses = body, webs, guesses
        self.assumed: dict[_Join, Range] = {}
        self._joined: dict[_Join, Range] = {}
        self._ranges = dict(given)
        self._terms: dict[_Quantity, _Term] = {}
        self._number: dict[_Quantity, int] = {}
        self._facts: dict[_Quantity, list[_Fact]] = {}
        self._position = self._carried_until = -1
        """Of the op at hand, and of the end of the loops so far that carry an integer."""
        self._from_carrying_loops: set[_Quantity] = set()
        for self._position, op in enumerate(body.ops):
            if op.prev_op is None:
                self._enter(op)
            elif op.prev_op.regions:
                self._join(op.prev_op.results, op)
            self._visit(op)

    def known(self, quantity: _Quantity) -> Range:
        """What holds wherever it is defined."""
        if isinstance(quantity, _AsSize):
            return self._ranges.get(quantity, ANY)
        if not isinstance(quantity, Extent):
            return self._ranges.get(quantity) or all_of(quantity.type)
        value, dim = quantity
        shape = shape_of(value) if isinstance(value.type, MemRefType | TensorType) else ()
        if 0 <= dim < len(shape) and shape[dim] >= 0:
            return Range(shape[dim], shape[dim])
        return self._ranges.get(quantity, NATURAL)

    def fed(self, join: _Join, before: float) -> Range:
        """All that the ops before a position pass to a web."""
        web, part = join

        def of(value: SSAValue) -> _Quantity:
            if isinstance(part, int):
                return Extent(value, part)
            return value if part is None else _as_size(value)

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
                for quantity in _quantities(counter.value) if counter.value.owner is block else ():
                    as_size = isinstance(quantity, _AsSize)
                    self._ranges[quantity] = self._counted(counter, self.at(entry), as_size)
            if block.parent in (arms := arms_of(entry)) and arms[0] is not arms[1]:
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
            for quantity in _quantities(value):
                part = _AsSize if isinstance(quantity, _AsSize) else None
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
            for quantity in _quantities(result):
                if (term := _definition(result, quantity)) is not None:
                    self._terms[quantity], self._number[quantity] = term, len(self._number)
                    if self._position <= self._carried_until:
                        self._from_carrying_loops.add(quantity)
                    afresh = self._facts and has(op, Allocation)
                    read = self._afresh(quantity, op) if afresh else self.at(op)
                    self._ranges[quantity] = self._computed(quantity, read)
                elif (select := trait_of(op, SelectsOperand)) is not None:
                    self._ranges[quantity] = self._selected(quantity, select, op)

    def _selected(self, quantity: _Quantity, select: SelectsOperand, op: Operation) -> Range:
        read, found = self.at(op), list[Range]()
        for n, index in enumerate(select.candidates):
            arm = _same_of(op.operands[index], quantity)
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

    def _computed(self, quantity: _Quantity, read: _Read) -> Range:
        term = self._terms[quantity]
        if isinstance(quantity, Extent):
            low, high = self._evaluate(term, _INDEX, read, True)
            return Range(max(low, 0), max(high, 0))
        value = quantity.value if isinstance(quantity, _AsSize) else quantity
        low, high = found = self._evaluate(term, value.type, read, value is not quantity)
        source = term.left if isinstance(term, Binary) else term
        if value.type == _INDEX and isinstance(source, SSAValue) and source.type != _INDEX:
            if low < high:
                found = Range(low if low > -_VAGUE else -inf, high if high < _VAGUE else inf)
        return found if value is quantity else read(value).meet(found)

    def _evaluate(
        self, term: _Term, type: Attribute, read: _Read, as_size: bool, depth: int = 0
    ) -> Range:
        if isinstance(term, int):
            return wrapped(Range(term, term), type)
        if not isinstance(term, Binary | _Operation):
            return wrapped(read(_as_size(term) if as_size else term), type)
        if depth > _REACH or type == i1:
            return all_of(type)
        as_size &= term.operator in _OF_SIZES
        # An operand of another type keeps its signed value.
        left, right = (
            read(_as_size(side) if as_size else side)
            if isinstance(side, SSAValue)
            else self._evaluate(side, type, read, as_size, depth + 1)
            for side in term[1:]
        )
        exact = apply(term.operator, left, right)
        if type != _INDEX:
            return wrapped(exact, type)
        wraps = may_wrap(term.operator, left, right)
        if wraps and not (as_size and self._looks_like_sizes(term.operator, left, right)):
            if not as_size or _subtrahend(term) is None:
                return ANY
            exact = ANY
        if (taken := _subtrahend(term)) is not None:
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
        self, term: _Term, base: SSAValue, read: _Read, as_size: bool, depth: int = 0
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
        def read(quantity: _Quantity) -> Range:
            if isinstance(quantity, _AsSize):
                return read(quantity.value).meet(self.known(quantity))
            fact = self._fact(quantity, op)
            return self.known(quantity) if fact is None else fact.values

        return read

    def _afresh(self, goal: _Quantity, op: Operation) -> _Read:
        """Computes again what leads to `goal`, since more may be known by now of its inputs."""
        inputs, seen = [goal], {goal}
        # From here, what such a loop has computed would pass for a size that does not wrap.
        closed_off = self._from_carrying_loops if self._position > self._carried_until else ()
        for quantity in inputs:
            for leaf in _leaves(self._terms[quantity]) if len(inputs) < 2 * _REACH else ():
                if leaf in self._terms and leaf not in seen and leaf not in closed_off:
                    seen.add(leaf)
                    inputs.append(leaf)
        before, again = self.at(op), dict[_Quantity, Range]()

        def read(quantity: _Quantity) -> Range:
            return again.get(quantity) or before(quantity)

        for quantity in sorted(inputs[1:], key=self._number.__getitem__):
            again[quantity] = before(quantity).meet(self._computed(quantity, read))
        return read

    def _fact(self, quantity: _Quantity, op: Operation) -> _Fact | None:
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

    def _implied(self, condition: SSAValue, holds: bool, read: _Read) -> dict[_Quantity, Range]:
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
        found: dict[_Quantity, Range] = {}
        # Twice, for `a <= b and b <= 8`.
        for operator, truth, sides in comparisons * 2:
            before = [found.get(side) or read(side) for side in sides]
            for side, old, new in zip(sides, before, compared(operator, truth, *before)):
                if new != old:
                    found[side] = new
                    if isinstance(extent := self._terms.get(side), Extent):
                        found[extent] = read(extent).meet(new)
        return found


def _definition(result: OpResult, quantity: _Quantity) -> _Term | None:
    op = result.op
    if isinstance(quantity, Extent):
        return _extent_definition(result, quantity.dim)
    if (constant := integer_of(result)) is not None:
        return constant
    if (formula := trait_of(op, IntegerFormula)) is not None:
        return formula.formula(op)
    if (extent := trait_of(op, YieldsExtent)) and (asked := extent.dimension(op)):
        return None if (dim := integer_of(asked[1])) is None else Extent(asked[0], dim)
    return None


def _extent_definition(result: OpResult, dim: int) -> _Term | None:
    if (sizes := extents_of(result)) is not None:
        return sizes[dim]
    if (trait := trait_of(result.op, ResultExtents)) is not None:
        product: _Term = 1
        for factor in trait.factors(result, dim):
            product = _Operation(Operator.MUL, product, factor)
        return product
    part = shown_part(result)
    if isinstance(part, Slice) and len(kept := part.kept_dims()) == len(part.shape):
        return part.sizes[kept[dim]]
    if part is WholeView.SAME and (source := viewed(result)) is not None:
        return Extent(source, dim)
    return None


def _subtrahend(term: Binary | _Operation) -> SSAValue | None:
    match term:
        case (Operator.SUB, _, SSAValue() as taken):
            return taken
        case (Operator.ADD, _, (Operator.MUL, SSAValue() as taken, -1)):
            return taken
        case _:
            return None


def _leaves(term: _Term) -> Iterator[_Quantity]:
    pending = [term]
    while pending:
        if isinstance(term := pending.pop(), Binary | _Operation):
            pending += term[1:]
        elif not isinstance(term, int):
            yield from (term, _as_size(term))


def _widened(old: Range, new: Range) -> Range:
    low = old.low if new.low == old.low else 0 if new.low >= 0 else -inf
    return Range(low, old.high if new.high == old.high else inf)


def _is_integer(type: Attribute) -> bool:
    return isinstance(type, IndexType | IntegerType)


def _is_dynamic(type: Attribute) -> bool:
    return isinstance(type, MemRefType | TensorType) and not type.has_static_shape()


def _same_of(value: SSAValue, like: _Quantity) -> _Quantity:
    if isinstance(like, _AsSize):
        return _as_size(value)
    return Extent(value, like.dim) if isinstance(like, Extent) else value


def _as_size(of: SSAValue | Extent) -> _Quantity:
    return _AsSize(of) if isinstance(of, SSAValue) and isinstance(of.type, IndexType) else of


def _quantities(value: SSAValue) -> list[_Quantity]:
    if _is_dynamic(value.type):
        return [Extent(value, dim) for dim, size in enumerate(shape_of(value)) if size < 0]
    if isinstance(value.type, IndexType):
        return [value, _AsSize(value)]
    return [value] if _is_integer(value.type) else []
