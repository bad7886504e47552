"""Allocations, the strided views of them that memrefs are, and the layouts that types claim."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AffineMapAttr, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineDimExpr

from xdsl_bufopt.check.faults import CannotRun, describe, undefined_behaviour
from xdsl_bufopt.check.values import Element, check_shape

Sizes = tuple[int, ...]
_DIVISIONS = (AffineBinaryOpKind.Mod, AffineBinaryOpKind.FloorDiv, AffineBinaryOpKind.CeilDiv)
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

    @property
    def bytes(self) -> int:
        return prod(self.shape) * self.element.stored.itemsize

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
        strides = (*(stride * count for stride in self.strides), *row_major(lanes))
        shape = self.shape + lanes
        return Buffer(self.allocation, lane, self.base, self.offset * count, shape, strides)

    def position(self, indices: Sequence[int]) -> int:
        return self.offset + sum(index * stride for index, stride in zip(indices, self.strides))

    def byte_range(self) -> tuple[int, int]:
        """The first byte that it reaches and the one after the last. It must not be empty."""
        low, high = reach(self.shape, self.strides)
        size = self.element.stored.itemsize
        return self.base + (self.offset + low) * size, self.base + (self.offset + high + 1) * size

    def over(self, bytes: Any, dtype: Any) -> Any:
        """This view of an array that is laid out like the allocation."""
        size = self.element.stored.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, dtype, bytes, self.base + self.offset * size, strides)

    def unwritten(self) -> Any:
        """The allocation's marks, as one number for each cell. It is zero once that is written."""
        return self.over(self.allocation.unwritten, _MARKS[self.element.stored.itemsize].dtype)

    def mark(self, unwritten: Any) -> None:
        self.unwritten()[...] = np.where(unwritten, _MARKS[self.element.stored.itemsize], 0)

    def same_cells(self, other: "Buffer") -> bool:
        """Whether each index names the same bytes in both."""
        return (
            self.allocation is other.allocation
            and (self.shape, self.element) == (other.shape, other.element)
            and self.byte_range() == other.byte_range()
            and all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, other.strides))
        )

    def overlaps(self, other: "Buffer") -> bool:
        """Both must lie inside a live allocation."""
        if self.allocation is not other.allocation or 0 in self.shape + other.shape:
            return False
        data = self.allocation.data
        return np.shares_memory(
            self.over(data, self.element.stored), other.over(data, other.element.stored)
        )


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest position, relative to the first element."""
    low = high = 0
    for size, stride in zip(shape, strides):
        if stride < 0:
            low += (size - 1) * stride
        else:
            high += (size - 1) * stride
    return low, high


def row_major(shape: Sequence[int]) -> Sizes:
    return tuple(prod(shape[dim + 1 :]) for dim in range(len(shape)))


@lru_cache(maxsize=256)
def _map_layout(layout: AffineMapAttr) -> tuple[int | None, ...]:
    """The offset and the strides of a linear map. Those that depend on a symbol are `None`."""
    map = layout.data
    if len(map.results) != 1 or any(
        isinstance(part, AffineBinaryOpExpr) and part.kind in _DIVISIONS
        for part in map.results[0].dfs()
    ):
        raise CannotRun(f"cannot run on the layout {layout}, which is not strided")

    def sample(symbols: Sequence[int]) -> list[int]:
        points = np.eye(map.num_dims + 1, map.num_dims, -1, int).tolist()
        offset, *units = (map.eval(point, symbols)[0] for point in points)
        return [offset, *(unit - offset for unit in units)]

    first, second = (sample([n ** (k + 1) for k in range(map.num_symbols)]) for n in (2, 101))
    return tuple(a if a == b else None for a, b in zip(first, second))


def claimed_layout(type: Any, shape: Sequence[int]) -> tuple[int | None, ...]:
    """The offset, then the strides. Those that the type leaves open are `None`."""
    layout = type.layout if isinstance(type, MemRefType) else NoneAttr()
    if isinstance(layout, StridedLayoutAttr):
        return (layout.get_offset(), *layout.get_strides())
    if isinstance(layout, NoneAttr):
        return (0, *row_major(shape))
    if not isinstance(layout, AffineMapAttr):
        raise CannotRun(f"cannot run on the layout {layout}")
    if layout.data == layout.data.identity(len(shape)):
        return (0, *row_major(shape))
    order = [dim.position for dim in layout.data.results if isinstance(dim, AffineDimExpr)]
    if len(order) == len(layout.data.results) and sorted(order) == [*range(len(shape))]:
        # A permutation: the dimensions lie in memory in that order.
        strides = row_major([shape[dim] for dim in order])
        return (0, *(strides[order.index(dim)] for dim in range(len(shape))))
    return _map_layout(layout)


def choose_layout(type: Any, shape: Sequence[int], gap: int) -> tuple[int, Sizes]:
    """A layout that fits the type. Where the type leaves it open, `gap` cells are skipped."""
    offset, *claimed = claimed_layout(type, shape)
    span = 1 + sum(abs(stride or 0) * max(size - 1, 0) for size, stride in zip(shape, claimed))
    strides: list[int] = []
    for size, stride in zip(reversed(shape), reversed(claimed)):
        if stride is None:
            stride = span + gap
            span += stride * max(size - 1, 0)
        strides.insert(0, stride)
    return 3 * gap if offset is None else offset, tuple(strides)


def conform(buffer: Buffer, type: Any) -> Buffer:
    """Traps unless the buffer has the shape and layout that compiled code takes from `type`."""
    check_shape(type, buffer.shape)
    if isinstance(type, MemRefType) and 0 not in buffer.shape:
        offset, *strides = claimed_layout(type, buffer.shape)
        if offset not in (None, buffer.offset) or any(
            size > 1 and claim not in (None, stride)
            for size, claim, stride in zip(buffer.shape, strides, buffer.strides)
        ):
            raise undefined_behaviour(
                f"takes offset {buffer.offset} and strides {list(buffer.strides)} "
                f"of {buffer.allocation} for {type}"
            )
    return buffer
