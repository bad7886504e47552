"""
Buffers at fixed addresses. Each keeps its own contents, and its memory space records who wrote each
byte last, so that an overlap is found at the read that it would spoil, whatever the values.
"""

from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerAttr, NoneAttr
from xdsl.ir import Attribute, Operation

from xdsl_bufopt.check.buffers import Allocation, Buffer
from xdsl_bufopt.check.faults import CannotRun, FaultKind, Trap

OFFSET = "bufopt.offset"


def stated(op: Operation | None, name: str) -> int | None:
    attribute = None if op is None else op.get_attr_or_prop(name)
    return attribute.value.data if isinstance(attribute, IntegerAttr) else None


def space_key(space: Attribute) -> object:
    """The default space is number 0, and the type of a number does not count."""
    if isinstance(space, NoneAttr):
        return 0
    return space.value.data if isinstance(space, IntegerAttr) else space


class Space:
    def __init__(self, start: int, most_bytes: int) -> None:
        self._start, self._most_bytes = start, most_bytes
        self._writers = np.zeros(0, np.int32)
        """For each byte from `_start` on, the number of its last writer, or 0."""
        self._numbers: dict[Allocation, int] = {}

    def add(self, allocation: Allocation) -> None:
        low = allocation.place - self._start
        before, after = max(0, -low), max(0, low + allocation.size - len(self._writers))
        if before or after:
            if (span := before + len(self._writers) + after) > self._most_bytes:
                limit = self._most_bytes
                raise CannotRun(f"its memory space spans {span} bytes, over the limit of {limit}")
            self._writers = np.pad(self._writers, (before, after))
            self._start -= before
        self._numbers[allocation] = len(self._numbers) + 1

    def _writers_of(self, buffer: Buffer) -> tuple[Any, Any]:
        return buffer.each_byte(self._writers[buffer.allocation.place - self._start :])

    def take(self, buffer: Buffer) -> None:
        writers, where = self._writers_of(buffer)
        writers[where] = self._numbers[buffer.allocation]

    def reserve(self, buffer: Buffer) -> None:
        """Takes the cells without writing them, so those that were overwritten stay lost."""
        writers, where = self._writers_of(buffer)
        lost = (writers[where] != self._numbers[buffer.allocation]).any(axis=-1)
        buffer.mark(buffer.unwritten() | lost)
        self.take(buffer)

    def require_kept(self, buffer: Buffer, verb: str, needed: Any = True) -> None:
        """Traps if another buffer was the last to write one of the `needed` cells."""
        allocation = buffer.allocation
        writers, where = self._writers_of(buffer)
        found = writers[where]
        lost = (found != self._numbers[allocation]) & np.asarray(needed)[..., None]
        if lost.any():
            other = list(self._numbers)[found[lost][0] - 1]
            raise Trap(
                FaultKind.OVERLAP,
                f"{verb} a cell of {allocation} at address {allocation.place} "
                f"that {other} at address {other.place} has overwritten",
            )
