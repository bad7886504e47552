"""Arithmetic on ranges of signed integers."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from xdsl_bufopt.interfaces.integers import INDEX_WIDTH, Operator

_INDEX_LIMIT = 1 << INDEX_WIDTH - 1


class Range(NamedTuple):
    """Each end is an `int` or infinite, and is included."""

    low: float
    high: float

    def hull(self, other: Range) -> Range:
        return Range(min(self.low, other.low), max(self.high, other.high))

    def meet(self, other: Range) -> Range:
        """Where nothing is in both, the code does not run, and any answer is right."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(low, high) if low <= high else self


ANY = Range(-inf, inf)
NATURAL = Range(0, inf)


def all_of(type: Attribute) -> Range:
    if not isinstance(type, IntegerType):
        return ANY
    half = (1 << type.bitwidth) >> 1
    return Range(-half, max(half - 1, 0))


def fits(exact: Range, type: Attribute) -> bool:
    """For an `index`, an infinite end stands for the end of the type."""
    if isinstance(type, IntegerType):
        return (whole := all_of(type)).hull(exact) == whole
    return all(abs(end) == inf or -_INDEX_LIMIT <= end < _INDEX_LIMIT for end in exact)


def may_wrap(operator: Operator, a: Range, b: Range) -> bool:
    """Whether the result may not fit an `index`."""
    low, high = apply(operator, closed(a), closed(b))
    return low < -_INDEX_LIMIT or high >= _INDEX_LIMIT


def closed(index: Range) -> Range:
    """With the ends of the type for those that are infinite."""
    low, high = index
    return Range(-_INDEX_LIMIT if low == -inf else low, _INDEX_LIMIT - 1 if high == inf else high)


def wrapped(exact: Range, type: Attribute) -> Range:
    if fits(exact, type):
        return exact
    if exact.low == exact.high and isinstance(type, IntegerType):
        least = all_of(type).low
        return Range(*[(exact.low - least) % (1 << type.bitwidth) + least] * 2)
    return all_of(type)


def apply(operator: Operator, a: Range, b: Range) -> Range:
    """What the result can be before it wraps."""
    naturals = [side.high for side in (a, b) if side.low >= 0]
    match operator:
        case Operator.ADD:
            return Range(a.low + b.low, a.high + b.high)
        case Operator.SUB:
            return Range(a.low - b.high, a.high - b.low)
        case Operator.MUL:
            return _around([x * y if x and y else 0 for x in a for y in b])
        case Operator.MIN:
            return Range(min(a.low, b.low), min(a.high, b.high))
        case Operator.MAX:
            return Range(max(a.low, b.low), max(a.high, b.high))
        case Operator.UMIN | Operator.UMAX if len(naturals) == 2:
            return apply(Operator.MIN if operator is Operator.UMIN else Operator.MAX, a, b)
        case Operator.UMIN | Operator.AND if naturals:
            return Range(0, min(naturals))
        case Operator.OR | Operator.XOR if len(naturals) == 2:
            return Range(0, a.high + b.high)
        case Operator.UDIV | Operator.UCEILDIV if len(naturals) == 2:
            return apply(Operator.DIV if operator is Operator.UDIV else Operator.CEILDIV, a, b)
        case Operator.UDIV | Operator.UCEILDIV if a.low >= 0:
            return Range(0, a.high)
        case Operator.FLOORDIV | Operator.CEILDIV | Operator.DIV:
            if b.low < 0 or b.high == 0:
                return Range(-(most := max(map(abs, a))), most)
            divisors = (max(b.low, 1), b.high)
            return _around([_quotient(operator, x, y) for x in a for y in divisors])
        case Operator.MOD | Operator.UREM if b.low >= 0 and b.high > 0:
            return Range(0, min(b.high - 1, a.high if a.low >= 0 else inf))
        case Operator.UREM if a.low >= 0:
            return Range(0, a.high)
        case Operator.REM:
            most = max(abs(b.low), abs(b.high), 1) - 1
            return Range(max(min(a.low, 0), -most), min(max(a.high, 0), most))
        case Operator.SHL | Operator.SHR | Operator.USHR if b.low >= 0 and b.high < 64:
            if operator is Operator.USHR and a.low < 0:
                return ANY
            scale = Operator.MUL if operator is Operator.SHL else Operator.FLOORDIV
            return apply(scale, a, Range(2**b.low, 2**b.high))
        case _:
            return ANY


def compared(operator: Operator, holds: bool, a: Range, b: Range) -> list[Range]:
    """What the two sides can be, given whether a comparison holds."""
    if operator in (Operator.EQUAL, Operator.UNEQUAL):
        return [a.meet(b), b.meet(a)] if holds == (operator is Operator.EQUAL) else [a, b]
    if operator not in _OPPOSITE:
        return [a, b]
    if not holds:
        return compared(_OPPOSITE[operator], True, b, a)[::-1]
    if operator in (Operator.ULESS, Operator.UAT_MOST):
        if b.low < 0:
            return [a, b]
        a = a.meet(NATURAL)
    gap = int(operator in (Operator.LESS, Operator.ULESS))
    return [a.meet(Range(-inf, b.high - gap)), b.meet(Range(a.low + gap, inf))]


_OPPOSITE = {
    Operator.LESS: Operator.AT_MOST,
    Operator.AT_MOST: Operator.LESS,
    Operator.ULESS: Operator.UAT_MOST,
    Operator.UAT_MOST: Operator.ULESS,
}


def _around(ends: list[float]) -> Range:
    return Range(min(ends), max(ends))


def _quotient(operator: Operator, x: float, y: float) -> float:
    if abs(x) == inf:
        return x
    y = min(y, abs(x) + 1)
    rounds_up = operator is Operator.CEILDIV or operator is Operator.DIV and x < 0
    return -(-x // y) if rounds_up else x // y
