"""
Index values as sums of multiples, and the ops that compute them.

An op is put directly after the last of its operands, so it is outside every loop that it does not
depend on, and dominates every place that could want it again. No such op can fail.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufopt.passes.lowering.emitter import wrapped

MOST_TERMS = 16
"""A longer sum counts as one value, which keeps the time linear."""


class Interval(NamedTuple):
    low: int
    high: int


ANY = Interval(-(2**63), 2**63 - 1)


def interval(*corners: int) -> Interval:
    """`ANY` if the value may have wrapped around."""
    low, high = min(corners), max(corners)
    return Interval(low, high) if ANY.low <= low and high <= ANY.high else ANY


@dataclass(frozen=True, slots=True)
class Sum:
    constant: int = 0
    terms: dict[SSAValue, int] = field(default_factory=dict)

    def plus(self, other: "Sum", factor: int = 1) -> "Sum":
        terms = dict(self.terms)
        for value, count in other.terms.items():
            terms[value] = wrapped(terms.get(value, 0) + factor * count)
        constant = wrapped(self.constant + factor * other.constant)
        return Sum(constant, {value: count for value, count in terms.items() if count})

    def times(self, factor: int) -> "Sum":
        return Sum().plus(self, factor)


def just(value: SSAValue) -> Sum:
    return Sum(0, {value: 1})


@dataclass(slots=True)
class _Anchor:
    """The place after an op, or at the start of a block, where new ops gather."""

    number: int
    block: Block
    last: Operation | None


class Sums:
    def __init__(self, entry: Block) -> None:
        self.bounds: dict[SSAValue, Interval] = {}
        self.made: list[Operation] = []
        self._start = _Anchor(-1, entry, None)
        self._anchors: dict[SSAValue, _Anchor] = {}
        self._order: dict[SSAValue, tuple[int, int]] = {}
        self._known: dict[object, SSAValue] = {}

    def define(self, owner: Block | Operation) -> None:
        """Must be called in an order in which definitions come first."""
        if isinstance(owner, Block):
            values, anchor = owner.args, _Anchor(len(self._order), owner, None)
            anchor = self._start if owner is self._start.block else anchor
        else:
            assert owner.parent is not None
            values, anchor = owner.results, _Anchor(len(self._order), owner.parent, owner)
        for value in values:
            self._note(value, anchor)

    def range_of(self, sum: Sum) -> Interval:
        low = high = sum.constant
        for value, count in sum.terms.items():
            ends = [count * end for end in self.bounds.get(value, ANY)]
            low, high = low + min(ends), high + max(ends)
        return interval(low, high)

    def shortened(self, sum: Sum) -> Sum:
        return sum if len(sum.terms) <= MOST_TERMS else self._whole(sum)

    def multiply(self, a: Sum, b: Sum) -> Sum:
        if not a.terms or not b.terms:
            return a.times(b.constant) if a.terms else b.times(a.constant)
        corners = [x * y for x in self.range_of(a) for y in self.range_of(b)]
        operands = sorted((self.value(a), self.value(b)), key=self._order.__getitem__)
        return self._bounded(self._op(arith.MuliOp, *operands), interval(*corners))

    def divide(self, a: Sum, divisor: int) -> Sum:
        """Rounds towards zero. Here and below, the divisor is positive."""
        return self.floor_divide(a, divisor) if self.range_of(a).low >= 0 else self._div(a, divisor)

    def floor_divide(self, a: Sum, divisor: int) -> Sum:
        if self.range_of(a) != ANY:
            whole = {value: n // divisor for value, n in a.terms.items() if n % divisor == 0}
            outside = Sum(a.constant // divisor, whole)
            low, high = self.range_of(rest := a.plus(outside, -divisor))
            if (low, high) != ANY and low // divisor == high // divisor:
                return outside.plus(Sum(low // divisor))
            if low >= 0:
                return outside.plus(self._div(rest, divisor))
        quotient = self._div(a, divisor)
        if self.range_of(a).low >= 0:
            return quotient
        return quotient.plus(self.sign(a.plus(quotient, -divisor), divisor))

    def sign(self, a: Sum, limit: int) -> Sum:
        """-1 if the sum is negative, and else 0. Its magnitude must be less than `limit`."""
        return self._div(a.plus(Sum(1 - limit)), limit)

    def value(self, sum: Sum) -> SSAValue:
        """Adds the terms from the outermost in, so that partial sums leave the inner loops."""
        total = self._constant(sum.constant) if sum.constant or not sum.terms else None
        for value in sorted(sum.terms, key=self._order.__getitem__):
            count = sum.terms[value]
            if total is not None and count == -1:
                total = self._op(arith.SubiOp, total, value)
                continue
            term = value if count == 1 else self._op(arith.MuliOp, value, self._constant(count))
            total = term if total is None else self._op(arith.AddiOp, total, term)
        assert total is not None
        return total

    def _whole(self, sum: Sum) -> Sum:
        return self._bounded(self.value(sum), self.range_of(sum))

    def _div(self, a: Sum, divisor: int) -> Sum:
        if divisor == 1:
            return a
        low, high = (end // divisor if end >= 0 else -(-end // divisor) for end in self.range_of(a))
        if low == high:
            return Sum(low)
        quotient = self._op(arith.DivSIOp, self.value(a), self._constant(divisor))
        return self._bounded(quotient, Interval(low, high))

    def _bounded(self, value: SSAValue, bounds: Interval) -> Sum:
        self.bounds.setdefault(value, bounds)
        return just(value)

    def _constant(self, number: int) -> SSAValue:
        if number not in self._known:
            op = arith.ConstantOp(IntegerAttr(number, IndexType()))
            op.result.name_hint = f"c{number}".replace("-", "m")
            self._known[number] = self._place(op, self._start)
        return self._known[number]

    def _op(
        self, kind: Callable[[SSAValue, SSAValue], Operation], a: SSAValue, b: SSAValue
    ) -> SSAValue:
        if (key := (kind, a, b)) not in self._known:
            last = max(a, b, key=self._order.__getitem__)
            self._known[key] = self._place(kind(a, b), self._anchors[last])
        return self._known[key]

    def _place(self, op: Operation, anchor: _Anchor) -> SSAValue:
        if anchor.last is not None:
            anchor.block.insert_op_after(op, anchor.last)
        else:
            assert anchor.block.first_op is not None
            anchor.block.insert_op_before(op, anchor.block.first_op)
        anchor.last = op
        self.made.append(op)
        self._note(op.results[0], anchor)
        return op.results[0]

    def _note(self, value: SSAValue, anchor: _Anchor) -> None:
        self._anchors[value], self._order[value] = anchor, (anchor.number, len(self._order))
