"""Allocations, and the views of them that memrefs are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation

from xdsl_bufopt.check.faults import CannotRun, describe, undefined_behaviour
from xdsl_bufopt.check.layouts import Sizes, claimed_layout, position_table, row_major
from xdsl_bufopt.check.values import Element, check_shape

# For each size of cell, a number with no zero byte.
_MARKS = {
    size: np.ones(size, np.uint8).view(f"u{size}" if size <= 8 else np.complex128)[0]
    for size in (1, 2, 4, 8, 16)
}


class Storage(Enum):
    HEAP = "heap buffer"
    STACK = "stack buffer"
    GLOBAL = "global"
    ARGUMENT = "argument"
    TENSOR = "buffer of a tensor"


@dataclass(eq=False, slots=True)
class Allocation:
    storage: Storage
    origin: Operation | str | None
    address: int
    """Never reused, so it also orders allocations in time."""
    size: int
    data: Any
    unwritten: Any
    """One byte for each byte of `data`, non-zero until that is written."""
    live: bool = True
    ended_by: Operation | None = None
    constant: bool = False
    holds_buffers: bool = False
    on_device: bool = False
    given_up: bool = False
    """It is an argument that the function may free."""
    place: int = 0
    """Its fixed address if it has one, and else one with the alignment that it is sure of."""
    space: Any = None
    """The `Space` in which it has a fixed address."""

    def __str__(self) -> str:
        origin = self.origin if isinstance(self.origin, str) else f"({describe(self.origin)})"
        return f"the {self.storage.value} {origin}"


@dataclass(frozen=True, slots=True, eq=False)
class Buffer:
    """A memref, ranked or not. `base` counts bytes; `offset` and `strides` count elements."""

    allocation: Allocation
    element: Element
    base: int
    offset: int
    shape: Sizes
    strides: Sizes
    table: Any = None
    """For a layout without strides, the position of each element. `strides` is then empty."""

    @property
    def bytes(self) -> int:
        return prod(self.shape) * self.element.stored.itemsize

    @property
    def first_byte(self) -> int:
        """That of the element whose indices are all 0."""
        first = self.offset if self.table is None or not self.bytes else int(self.table.flat[0])
        return self.base + first * self.element.stored.itemsize

    @property
    def repeats_cells(self) -> bool:
        if self.table is None:
            return 0 in self.strides
        return len(np.unique(self.table)) < self.table.size

    def strided(self) -> "Buffer":
        if self.table is not None:
            raise CannotRun("it needs strides, which the layout of its buffer does not have")
        return self

    def view(self, offset: int, shape: Iterable[int], strides: Iterable[int]) -> "Buffer":
        return Buffer(
            self.allocation, self.element, self.base, offset, tuple(shape), tuple(strides)
        )

    def in_scalars(self) -> "Buffer":
        """The same cells. If they are vectors, their dimensions follow the buffer's own."""
        if (lane := self.element.lane) is None:
            return self
        lanes = self.element.lanes
        count = prod(lanes)
        if self.table is not None:
            table = np.add.outer(self.table * count, np.arange(count).reshape(lanes))
            return replace(self, element=lane, shape=table.shape, table=table)
        strides = (*(stride * count for stride in self.strides), *row_major(lanes))
        shape = self.shape + lanes
        return Buffer(self.allocation, lane, self.base, self.offset * count, shape, strides)

    def position(self, indices: Sequence[int]) -> int:
        if self.table is not None:
            return int(self.table[tuple(indices)])
        return self.offset + sum(index * stride for index, stride in zip(indices, self.strides))

    def byte_range(self) -> tuple[int, int]:
        """The first byte that it reaches and the one after the last. It must not be empty."""
        if self.table is None:
            low, high = reach(self.shape, self.strides)
        else:
            low, high = int(self.table.min()), int(self.table.max())
        size = self.element.stored.itemsize
        return self.base + (self.offset + low) * size, self.base + (self.offset + high + 1) * size

    def over(self, bytes: Any, dtype: Any) -> tuple[Any, Any]:
        """A view of an array that is laid out like the allocation, and the index of these cells."""
        size = self.element.stored.itemsize
        if self.table is not None:
            return np.ndarray((len(bytes) - self.base) // size, dtype, bytes, self.base), self.table
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, dtype, bytes, self.base + self.offset * size, strides), ...

    def each_byte(self, records: Any) -> tuple[Any, Any]:
        """Like `over`, for an array with a number for each byte. The bytes are a last axis."""
        size, step = self.element.stored.itemsize, records.itemsize
        if self.table is not None:
            return records, np.add.outer(self.base + self.table * size, np.arange(size))
        strides = [step * size * stride for stride in self.strides] + [step]
        start = step * self.first_byte
        return np.ndarray((*self.shape, size), records.dtype, records, start, strides), ...

    def stored(self) -> Any:
        cells, where = self.over(self.allocation.data, self.element.stored)
        return np.asarray(cells[where])

    def put(self, stored: Any) -> None:
        cells, where = self.over(self.allocation.data, self.element.stored)
        cells[where] = stored

    def unwritten(self) -> Any:
        mark = _MARKS[self.element.stored.itemsize]
        marks, where = self.over(self.allocation.unwritten, mark.dtype)
        return np.asarray(marks[where]).astype(bool)

    def mark(self, unwritten: Any) -> None:
        mark = _MARKS[self.element.stored.itemsize]
        marks, where = self.over(self.allocation.unwritten, mark.dtype)
        marks[where] = np.where(unwritten, mark, 0)

    def same_cells(self, other: "Buffer") -> bool:
        """Whether each index names the same bytes in both."""
        return (
            self.allocation is other.allocation
            and (self.shape, self.element) == (other.shape, other.element)
            and self.byte_range() == other.byte_range()
            and np.array_equal(self.table, other.table)
            and all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, other.strides))
        )

    def overlaps(self, other: "Buffer") -> bool:
        """Both must lie inside a live allocation."""
        if self.allocation is not other.allocation or 0 in self.shape + other.shape:
            return False
        if self.table is None and other.table is None:
            return np.shares_memory(self.stored(), other.stored())
        taken = np.zeros(self.allocation.size, bool)
        (mine, here), (theirs, there) = self.each_byte(taken), other.each_byte(taken)
        mine[here] = True
        return bool(theirs[there].any())


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest position, relative to the first element."""
    low = high = 0
    for size, stride in zip(shape, strides):
        if stride < 0:
            low += (size - 1) * stride
        else:
            high += (size - 1) * stride
    return low, high


def conform(buffer: Buffer, type: Any) -> Buffer:
    """Traps unless the buffer has the shape and layout that compiled code takes from `type`."""
    check_shape(type, buffer.shape)
    if isinstance(type, MemRefType) and 0 not in buffer.shape:
        if (table := position_table(type, buffer.shape)) is not None:
            if buffer.table is None:
                raise CannotRun(f"cannot take a buffer with strides for {type}")
            if not np.array_equal(table, buffer.table):
                raise undefined_behaviour(f"takes the layout of {buffer.allocation} for {type}")
            return buffer
        offset, *strides = claimed_layout(type, buffer.strided().shape)
        if offset not in (None, buffer.offset) or any(
            size > 1 and claim not in (None, stride)
            for size, claim, stride in zip(buffer.shape, strides, buffer.strides)
        ):
            raise undefined_behaviour(
                f"takes offset {buffer.offset} and strides {list(buffer.strides)} "
                f"of {buffer.allocation} for {type}"
            )
    return buffer
