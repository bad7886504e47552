"""Sets of small numbers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Bits(NamedTuple):
    """A bit set that starts at `low`, so that a few numbers late in a function stay small."""

    low: int
    bits: int

    @staticmethod
    def span(start: int, stop: int) -> Bits:
        return Bits(start, (1 << stop - start) - 1) if stop > start else NO_BITS

    @staticmethod
    def only(number: int) -> Bits:
        return Bits(number, 1)

    def __bool__(self) -> bool:
        return self.bits != 0

    def __or__(self, other: Bits) -> Bits:
        if not other.bits:
            return self
        if not self.bits:
            return other
        if self.low <= other.low:
            return Bits(self.low, self.bits | other.bits << other.low - self.low)
        return Bits(other.low, other.bits | self.bits << self.low - other.low)

    def __and__(self, other: Bits) -> Bits:
        if self.low <= other.low:
            return Bits(other.low, self.bits >> other.low - self.low & other.bits)
        return Bits(self.low, other.bits >> self.low - other.low & self.bits)

    def __sub__(self, other: Bits) -> Bits:
        if not self.bits or not other.bits:
            return self
        common = self & other
        if not common.bits:
            return self
        return Bits(self.low, self.bits ^ common.bits << common.low - self.low)

    def below(self, limit: int) -> Bits:
        if self.low + self.bits.bit_length() <= limit:
            return self
        return (
            Bits(self.low, self.bits & (1 << limit - self.low) - 1) if limit > self.low else NO_BITS
        )

    def at_least(self, limit: int) -> Bits:
        return self if limit <= self.low else Bits(limit, self.bits >> limit - self.low)

    def has(self, number: int) -> bool:
        return number >= self.low and bool(self.bits >> number - self.low & 1)

    def first(self) -> int:
        return self.low + (self.bits & -self.bits).bit_length() - 1

    def members(self) -> Iterator[int]:
        low, bits = self
        while bits:
            skipped = (bits & -bits).bit_length()
            low, bits = low + skipped, bits >> skipped
            yield low - 1


NO_BITS = Bits(0, 0)
