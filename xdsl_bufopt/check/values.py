"""
Values that are not buffers.

A scalar is a Python `int` (signed, unless its type is unsigned), `bool`, `float`, `complex` or
`UNDEFINED`. A tensor or a vector is a `Dense`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation

from xdsl_bufopt.check.faults import CannotRun, FaultKind, Trap, undefined_behaviour

UNDEFINED: Any = np.ma.masked
BUFFER_TYPES = (builtin.MemRefType, builtin.UnrankedMemRefType)
TENSOR_TYPES = (builtin.TensorType, builtin.UnrankedTensorType)
DENSE_TYPES = (*TENSOR_TYPES, builtin.VectorType)
SHAPED_TYPES = BUFFER_TYPES + DENSE_TYPES
_FLOATS = {"f16": np.float16, "bf16": np.float32, "f32": np.float32, "f64": np.float64}
_COMPLEX = {"f32": np.complex64, "f64": np.complex128}


@dataclass(frozen=True, slots=True)
class Element:
    """How a scalar type is computed with and stored."""

    dtype: np.dtype
    width: int
    stored: np.dtype
    is_buffer: bool = False
    lanes: tuple[int, ...] = ()
    lane: "Element | None" = None
    """Set, with `lanes`, if this is a vector. Only a buffer has such elements."""

    @property
    def is_bfloat(self) -> bool:
        return self.dtype.kind == "f" and self.width < 8 * self.dtype.itemsize

    def fit(self, data: Any) -> Any:
        """Rounds or wraps an array to this type."""
        if self.is_bfloat:
            single = data.astype(np.float32)
            bits = single.view(np.uint32)
            rounded = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
            return np.where(np.isnan(single), np.float32("nan"), rounded.view(np.float32))
        spare = 8 * self.dtype.itemsize - self.width
        if self.width == 1:
            return data if data.dtype.kind == "b" else (data & 1).astype(bool)
        data = data.astype(self.dtype, copy=False)
        return data << spare >> spare if spare else data

    def encode(self, data: Any) -> Any:
        """The array as it lies in memory."""
        if self.is_bfloat:
            return (np.asarray(data, np.float32).view(np.uint32) >> 16).astype(np.uint16)
        return data

    def decode(self, stored: Any) -> Any:
        """A fresh array with the values that these cells of memory hold."""
        if self.is_bfloat:
            return (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(self.dtype)


@cache
def scalar_element(type: Attribute) -> Element:
    if isinstance(type, (builtin.IndexType, *BUFFER_TYPES)):
        # A buffer in memory is a number in the heap's table of stored buffers.
        return Element(np.dtype(np.int64), 64, np.dtype(np.int64), isinstance(type, BUFFER_TYPES))
    if isinstance(type, builtin.IntegerType) and 0 < type.bitwidth <= 64:
        if type.bitwidth == 1:
            return Element(np.dtype(bool), 1, np.dtype(np.uint8))
        kind = "u" if type.signedness.data is builtin.Signedness.UNSIGNED else "i"
        size = next(size for size in (1, 2, 4, 8) if 8 * size >= type.bitwidth)
        return Element(np.dtype(f"{kind}{size}"), type.bitwidth, np.dtype(f"{kind}{size}"))
    if type.name in _FLOATS:
        dtype = np.dtype(_FLOATS[type.name])
        stored = np.dtype(np.uint16) if type.name == "bf16" else dtype
        return Element(dtype, 8 * stored.itemsize, stored)
    if isinstance(type, builtin.ComplexType) and type.element_type.name in _COMPLEX:
        dtype = np.dtype(_COMPLEX[type.element_type.name])
        return Element(dtype, 8 * dtype.itemsize, dtype)
    raise CannotRun(f"cannot compute with elements of type {type}")


def buffer_element(type: Any) -> Element:
    """The element of a memref type."""
    if not isinstance(vector := type.element_type, builtin.VectorType):
        return scalar_element(vector)
    lane, lanes = element_of(vector), vector.get_shape()
    stored = np.dtype(f"V{prod(lanes) * lane.stored.itemsize}")
    return Element(lane.dtype, lane.width, stored, lanes=lanes, lane=lane)


def element_of(type: Any) -> Element:
    """The element of a shaped type, or a scalar type itself."""
    element = scalar_element(type.element_type if isinstance(type, SHAPED_TYPES) else type)
    if element.is_buffer and isinstance(type, TENSOR_TYPES):
        raise CannotRun(f"cannot keep buffers in a {type}")
    return element


@dataclass(frozen=True, slots=True, eq=False)
class Dense:
    """A tensor or a vector. Its two arrays have one shape and never change once it is in use."""

    data: Any
    undefined: Any

    @staticmethod
    def of(data: Any) -> "Dense":
        return Dense(data, np.zeros(data.shape, bool))

    @staticmethod
    def full(shape: Sequence[int], scalar: Any, element: Element) -> "Dense":
        unknown = scalar is UNDEFINED
        data = np.full(shape, 0 if unknown else scalar, element.dtype)
        return Dense(data, np.full(shape, unknown))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    def map(self, rearrange: Callable[[Any], Any]) -> "Dense":
        return Dense(rearrange(self.data), rearrange(self.undefined))

    def copy(self) -> "Dense":
        return self.map(np.array)

    def reshape(self, shape: Sequence[int]) -> "Dense":
        return self.map(lambda array: array.reshape(shape))

    def at(self, where: Any) -> "Dense":
        return Dense(self.data[where], self.undefined[where])

    def scalar(self, where: Any = ()) -> Any:
        return UNDEFINED if self.undefined[where] else self.data[where].item()

    def differences(self, other: "Dense") -> Any:
        """The cells that are defined here, and not the same in `other`. NaN equals NaN."""
        old, new = self.data, other.data
        equal = (old == new) | ((old != old) & (new != new))
        return ~self.undefined & (other.undefined | ~equal)

    def put(self, where: Any, value: Any) -> None:
        """Fills in a `Dense` that is still being built, from a scalar or another `Dense`."""
        if isinstance(value, Dense):
            self.data[where], self.undefined[where] = value.data, value.undefined
        else:
            self.data[where] = 0 if value is UNDEFINED else value
            self.undefined[where] = value is UNDEFINED


def as_dense(value: Any, element: Element) -> Dense:
    if isinstance(value, Dense):
        return value
    if value is UNDEFINED:
        return Dense(np.zeros((), element.dtype), np.True_)
    return Dense(np.array(value, element.dtype), np.False_)


def known(value: Any) -> Any:
    """A scalar that decides a branch, a size or an address, and so has to be defined."""
    if value is UNDEFINED:
        raise Trap(FaultKind.UNWRITTEN, "depends on a value that was never written")
    return value


def all_known(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(map(known, values))


def listed(dense: Dense) -> list[Any]:
    """The elements of an operand that gives sizes or positions."""
    if dense.undefined.any():
        known(UNDEFINED)
    return dense.data.tolist()


def integers(op: Operation, name: str) -> tuple[int, ...]:
    """A property that lists integers. It is empty if it is absent."""
    attribute: Any = op.get_attr_or_prop(name)
    if isinstance(attribute, builtin.ArrayAttr):
        return tuple(item.value.data for item in attribute)
    return () if attribute is None else tuple(attribute.get_values())


def merged(static: Sequence[int], dynamic: Any) -> tuple[int, ...]:
    """`static`, with its dynamic entries drawn from `dynamic`, which may be a shared iterator."""
    rest = iter(dynamic)
    return tuple(known(next(rest)) if n == builtin.DYNAMIC_INDEX else n for n in static)


def check_shape(type: Any, shape: Sequence[int]) -> None:
    """Traps unless a value of this shape can have this type."""
    if isinstance(type, builtin.ShapedType):
        claimed = type.get_shape()
        if len(claimed) != len(shape) or any(
            a not in (b, builtin.DYNAMIC_INDEX) or b < 0 for a, b in zip(claimed, shape)
        ):
            raise undefined_behaviour(f"takes shape {list(shape)} for {type}")


def check_same_shape(first: Sequence[int], second: Sequence[int]) -> None:
    if tuple(first) != tuple(second):
        raise undefined_behaviour(f"has operands of shapes {list(first)} and {list(second)}")


def check_indices(indices: Sequence[Any], shape: Sequence[int], owner: object) -> None:
    if not all(0 <= known(index) < size for index, size in zip(indices, shape)):
        detail = f"reaches {list(indices)} in shape {list(shape)} of {owner}"
        raise Trap(FaultKind.OUT_OF_BOUNDS, detail)
