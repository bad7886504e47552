"""What the slicing and reshaping ops of tensor and memref have in common."""

from collections.abc import Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX

from xdsl_bufopt.check.faults import FaultKind, Trap, undefined_behaviour
from xdsl_bufopt.check.layouts import Sizes
from xdsl_bufopt.check.machine import Values
from xdsl_bufopt.check.values import integers, merged


def slice_of(op: Any, dynamic: Values) -> list[Sizes]:
    """The offsets, sizes and strides."""
    rest = iter(dynamic)
    return [
        merged(integers(op, f"static_{name}"), rest) for name in ("offsets", "sizes", "strides")
    ]


def check_slice(parts: Sequence[Sizes], shape: Sequence[int], owner: object) -> None:
    offsets, sizes, strides = parts
    if any(size < 0 for size in sizes):
        raise undefined_behaviour(f"has a negative size in {list(sizes)}")
    if 0 not in sizes and not all(
        0 <= offset < extent and 0 <= offset + (size - 1) * stride < extent
        for offset, size, stride, extent in zip(offsets, sizes, strides, shape)
    ):
        taken = f"{list(offsets)} {list(sizes)} {list(strides)}"
        raise Trap(FaultKind.OUT_OF_BOUNDS, f"slices {taken} from shape {list(shape)} of {owner}")


def kept_dims(op: Any, type: Any) -> list[int]:
    """The dimensions of a slice that remain in `type`, which may drop some of size 1."""
    wanted, kept = type.get_shape(), list[int]()
    for dim, size in enumerate(integers(op, "static_sizes")):
        if len(kept) < len(wanted) and (size != 1 or wanted[len(kept)] == 1):
            kept.append(dim)
    if len(kept) < len(wanted) and DYNAMIC_INDEX in wanted:
        return list(range(len(wanted)))
    return kept


def groups_of(op: Any) -> list[list[int]]:
    return [[dim.value.data for dim in group] for group in op.reassociation]


def collapsed_shape(op: Any, shape: Sequence[int]) -> Sizes:
    return tuple(prod(shape[dim] for dim in group) for group in groups_of(op))


def expanded_shape(op: Any, shape: Sequence[int], dynamic: Values) -> Sizes:
    expanded = merged(integers(op, "static_output_shape"), dynamic)
    if collapsed_shape(op, expanded) != tuple(shape) or any(size < 0 for size in expanded):
        raise undefined_behaviour(f"expands shape {list(shape)} to {list(expanded)}")
    return expanded


def check_reshape(shape: Sequence[int], wanted: Sequence[int]) -> None:
    if prod(shape) != prod(wanted) or any(size < 0 for size in wanted):
        raise undefined_behaviour(f"reshapes {list(shape)} to {list(wanted)}")
