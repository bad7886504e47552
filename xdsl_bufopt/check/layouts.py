"""Where the layout of a memref type puts each element."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineDimExpr, AffineMap

from xdsl_bufopt.check.faults import CannotRun

Sizes = tuple[int, ...]
_DIVISIONS = (AffineBinaryOpKind.Mod, AffineBinaryOpKind.FloorDiv, AffineBinaryOpKind.CeilDiv)


def row_major(shape: Sequence[int]) -> Sizes:
    return tuple(prod(shape[dim + 1 :]) for dim in range(len(shape)))


def _map_of(type: Any) -> AffineMap | None:
    """`None` for a layout that is plain or lists its strides."""
    if not isinstance(type, MemRefType) or isinstance(type.layout, NoneAttr | StridedLayoutAttr):
        return None
    try:
        map = type.layout.get_affine_map()
    except NotImplementedError:
        raise CannotRun(f"cannot run on the layout {type.layout}, which has no map") from None
    if map.num_dims != type.get_num_dims():
        raise CannotRun(f"the map of the layout {type.layout} does not have the buffer's rank")
    return None if map == AffineMap.identity(map.num_dims) else map


def _is_linear(map: AffineMap) -> bool:
    return len(map.results) == 1 and not any(
        isinstance(part, AffineBinaryOpExpr) and part.kind in _DIVISIONS
        for part in map.results[0].dfs()
    )


def _permutation(map: AffineMap) -> list[int] | None:
    """The order in which the dimensions lie in memory, if the map only reorders them."""
    order = [dim.position for dim in map.results if isinstance(dim, AffineDimExpr)]
    is_whole = len(order) == len(map.results) and sorted(order) == [*range(map.num_dims)]
    return order if is_whole else None


@lru_cache(maxsize=256)
def _linear_layout(map: AffineMap) -> tuple[int | None, ...]:
    """The offset and the strides. Those that depend on a symbol are `None`."""

    def sample(symbols: Sequence[int]) -> list[int]:
        points = np.eye(map.num_dims + 1, map.num_dims, -1, int).tolist()
        offset, *units = (map.eval(point, symbols)[0] for point in points)
        return [offset, *(unit - offset for unit in units)]

    first, second = (sample([n ** (k + 1) for k in range(map.num_symbols)]) for n in (2, 101))
    return tuple(a if a == b else None for a, b in zip(first, second))


def claimed_layout(type: Any, shape: Sequence[int]) -> tuple[int | None, ...]:
    """The offset, then the strides. Those that the type leaves open are `None`."""
    if isinstance(type, MemRefType) and isinstance(type.layout, StridedLayoutAttr):
        return (type.layout.get_offset(), *type.layout.get_strides())
    if (map := _map_of(type)) is None:
        return (0, *row_major(shape))
    if order := _permutation(map):
        strides = row_major([shape[dim] for dim in order])
        return (0, *(strides[order.index(dim)] for dim in range(len(shape))))
    if not _is_linear(map):
        raise CannotRun(f"it needs strides, which the layout {type.layout} does not have")
    return _linear_layout(map)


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


def position_table(type: Any, shape: Sequence[int]) -> Any:
    """An array with the position of each element, or `None` if the layout has strides."""
    if (map := _map_of(type)) is None or _is_linear(map) or _permutation(map):
        return None
    if map.num_symbols:
        raise CannotRun(f"cannot run on the layout {type.layout}, which has symbols and no strides")
    # Several results index a row-major array that is just large enough for them.
    table: Any = np.zeros(shape, np.int64)
    indices: Any = np.indices(shape, sparse=True)
    for result in map.results if table.size else ():
        values = result.eval(indices, ())
        if np.min(values) < 0:
            raise CannotRun(f"cannot run on the layout {type.layout}, which has negative results")
        table = table * (np.max(values) + 1) + values
    return np.asarray(table)
