"""Rectangular parts of tensors and buffers."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple, Self, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IntegerType, ShapedType
from xdsl.ir import Attribute, Operation, SSAValue

Index = SSAValue | int


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """The shape of a ranked tensor or buffer."""
    return cast(ShapedType, value.type).get_shape()


def integers(array: Attribute) -> tuple[int, ...]:
    """The elements of an `array<i64: ...>` or the like."""
    return cast("DenseArrayBase[IntegerType]", array).get_values()


@lru_cache(maxsize=1024)
def integer_array(width: int, *elements: int) -> Attribute:
    """The reverse of `integers`. xDSL takes longer to make one than to make an op."""
    return DenseArrayBase.from_list(IntegerType(width), elements)


class WholeView(Enum):
    """How a view relates to all of its source."""

    SAME = auto()
    RESHAPED = auto()
    """The same elements in the same row-major order."""


class Slice(NamedTuple):
    offsets: Sequence[Index]
    sizes: Sequence[Index]
    strides: Sequence[Index]
    shape: Sequence[int]
    """The shape of the part, which may leave out dimensions of size 1."""

    @classmethod
    def of(cls, op: Operation, part: SSAValue) -> Self:
        """Reads an op that, like `tensor.extract_slice`, ends in offsets, sizes and strides."""
        lists = [
            integers(op.properties[f"static_{name}"]) for name in ("offsets", "sizes", "strides")
        ]
        count = sum(static.count(DYNAMIC_INDEX) for static in lists)
        dynamic = iter(op.operands[len(op.operands) - count :])
        offsets, sizes, strides = (
            [next(dynamic) if n == DYNAMIC_INDEX else n for n in static] for static in lists
        )
        return cls(offsets, sizes, strides, shape_of(part))

    def may_fit(self, shape: Sequence[int]) -> bool:
        """False if the numbers alone put the part out of bounds, which MLIR's verifier rejects."""
        for offset, size, stride, whole in zip(self.offsets, self.sizes, self.strides, shape):
            if whole != DYNAMIC_INDEX and isinstance(offset, int):
                reach = 0
                if isinstance(size, int) and isinstance(stride, int):
                    reach = (size - 1) * stride
                if offset >= whole or not 0 <= offset + reach < whole:
                    return False
        return True

    def kept_dims(self) -> tuple[int, ...]:
        kept: list[int] = []
        for dim, size in enumerate(self.sizes):
            if size != 1 or len(kept) < len(self.shape) and self.shape[len(kept)] == 1:
                kept.append(dim)
        return tuple(kept)
