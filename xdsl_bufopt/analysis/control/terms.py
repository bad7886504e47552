"""Sums of unknown integers, such as `2*k + 1 - n`, and what follows from inequalities on them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from math import gcd

from xdsl_bufopt.interfaces.integers import Operator

_MOST_FACTS = 16
_SIGNED = {
    Operator.DIV: Operator.FLOORDIV,
    Operator.UDIV: Operator.FLOORDIV,
    Operator.REM: Operator.MOD,
    Operator.UREM: Operator.MOD,
    Operator.UMIN: Operator.MIN,
    Operator.ULESS: Operator.LESS,
    Operator.UAT_MOST: Operator.AT_MOST,
}
"""What each operator equals where no operand is negative."""


@dataclass(frozen=True)
class Unknown:
    name: Hashable
    low: int = field(compare=False)
    high: int = field(compare=False)

    def most(self, factor: int) -> int:
        return factor * (self.high if factor > 0 else self.low)


@dataclass(frozen=True)
class Term:
    constant: int = 0
    parts: frozenset[tuple[Unknown, int]] = frozenset()
    """Each with its factor."""

    @staticmethod
    def unknown(name: Hashable, low: int, high: int) -> Term:
        return Term(0, frozenset([(Unknown(name, low, high), 1)]))

    def __add__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            return Term(self.constant + other, self.parts)
        factors = dict(self.parts)
        for unknown, factor in other.parts:
            factors[unknown] = factors.get(unknown, 0) + factor
        return Term(self.constant + other.constant, frozenset(p for p in factors.items() if p[1]))

    def __sub__(self, other: Term | int) -> Term:
        return self + other * -1

    def __mul__(self, by: int) -> Term:
        return Term(self.constant * by, frozenset((u, n * by) for u, n in self.parts if by))

    def unknowns_over(self, divisor: int) -> Term:
        return Term(0, frozenset((unknown, n // divisor) for unknown, n in self.parts))

    def common_factor(self) -> int:
        return gcd(*(factor for _, factor in self.parts))

    def most(self) -> int:
        return self.constant + sum(unknown.most(factor) for unknown, factor in self.parts)


class Facts:
    """Upper limits on sums. Each conclusion uses one of them at a time."""

    def __init__(self, limits: Mapping[Term, int] | None = None) -> None:
        self._limits = limits or {}
        self._ranges: dict[Term, tuple[int, int]] = {}

    def with_order(self, less: Term, more: Term) -> Facts | None:
        """These facts and `less <= more`, or `None` if that cannot be."""
        low, high = self.range(excess := less - more)
        if low > 0:
            return None
        if high <= 0 or len(self._limits) >= _MOST_FACTS:
            return self
        factor = excess.common_factor()
        return Facts({**self._limits, excess.unknowns_over(factor): -excess.constant // factor})

    def with_comparison(
        self, operator: Operator, left: Term, right: Term, holds: bool
    ) -> Facts | None:
        operator = self._signed(operator, left, right)
        if operator in (Operator.LESS, Operator.AT_MOST):
            left += int(operator is Operator.LESS)
            return self.with_order(left, right) if holds else self.with_order(right + 1, left)
        if operator not in (Operator.EQUAL, Operator.UNEQUAL):
            return self
        if holds == (operator is Operator.EQUAL):
            facts = self.with_order(left, right)
            return facts and facts.with_order(right, left)
        below, above = self.with_order(left + 1, right), self.with_order(right + 1, left)
        return self if below and above else below or above

    def range(self, term: Term) -> tuple[int, int]:
        if not term.parts:
            return term.constant, term.constant
        if term not in self._ranges:
            self._ranges[term] = -self._most(term * -1), self._most(term)
        return self._ranges[term]

    def number(self, term: Term) -> int | None:
        low, high = self.range(term)
        return low if low == high else None

    def apply(self, operator: Operator, left: Term, right: Term) -> Term | None:
        """The result without wrapping, if anything is known about it."""
        operator = self._signed(operator, left, right)
        name, first, second = (operator, left, right), self.number(left), self.number(right)
        match operator:
            case Operator.ADD:
                return left + right
            case Operator.SUB:
                return left - right
            case Operator.MUL | Operator.AND | Operator.XOR if second is None:
                return None if first is None else self.apply(operator, right, left)
            case Operator.MUL if second is not None:
                return left * second
            case Operator.AND | Operator.XOR if first is not None and second is not None:
                return Term(first & second if operator is Operator.AND else first ^ second)
            case Operator.AND if second is not None and second >= 0 and not second & second + 1:
                return self.apply(Operator.MOD, left, Term(second + 1))
            case Operator.XOR if second == 1:
                parity = self.apply(Operator.MOD, left, Term(2))
                return parity and left + 1 - parity * 2
            case Operator.CEILDIV if second is not None and second > 0:
                return self._quotient(left + (second - 1), second)
            case Operator.FLOORDIV if second is not None and second > 0:
                return self._quotient(left, second)
            case Operator.MOD if second is not None and second > 0:
                number = self.number(left - self._quotient(left, second) * second)
                return Term.unknown(name, 0, second - 1) if number is None else Term(number)
            case Operator.MIN | Operator.MAX:
                pick = min if operator is Operator.MIN else max
                return Term.unknown(name, *map(pick, self.range(left), self.range(right)))
            case _:
                may_hold, may_fail = (self.with_comparison(*name, holds) for holds in (True, False))
                return None if may_hold and may_fail else Term(int(not may_fail))

    def _signed(self, operator: Operator, *operands: Term) -> Operator:
        if operator in _SIGNED and all(self.range(term)[0] >= 0 for term in operands):
            return _SIGNED[operator]
        return operator

    def _most(self, term: Term) -> int:
        plain, own, scales = term.most(), dict(term.parts), {1, term.common_factor()}
        most = plain
        for limited, limit in self._limits.items():
            for scale in scales:
                # The term is `scale * limited` and a rest, which differs only in these unknowns.
                through_fact = plain + limit * scale
                for unknown, factor in limited.parts:
                    had = own.get(unknown, 0)
                    through_fact += unknown.most(had - factor * scale) - unknown.most(had)
                most = min(most, through_fact)
        return most

    def _quotient(self, term: Term, divisor: int) -> Term:
        """Splits the term into a multiple of the divisor and a rest that has just one quotient."""
        if divisor == 1:
            return term
        for rest in (Term(), *self._limits):
            if (multiple := term - rest).common_factor() % divisor == 0:
                low, high = self.range(rest + term.constant)
                if low // divisor == high // divisor:
                    return multiple.unknowns_over(divisor) + low // divisor
        low, high = self.range(term)
        return Term.unknown((term, divisor), low // divisor, high // divisor)
