"""The vector ops that read or write a buffer or a tensor."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.values import (
    Dense,
    all_known,
    check_indices,
    integers,
    known,
)

Point = tuple[int, ...]


def _lanes(
    machine: Machine,
    shape: Point,
    start: Values,
    dims: Sequence[int | None],
    mask: Dense | None = None,
) -> Iterator[tuple[Point, Point]]:
    """Each enabled lane and the element it stands for. `dims` gives the dimension of each axis."""
    # A mask has no broadcast axes, and lists the others in the order of the source.
    moving = sorted((dim, axis) for axis, dim in enumerate(dims) if dim is not None)
    for lane in machine.grid([range(size) for size in shape]):
        machine.spend(1)
        where = list(all_known(start))
        for dim, axis in moving:
            where[dim] += lane[axis]
        position = tuple(lane[axis] for _, axis in moving)
        if mask is None or known(mask.scalar(position or (0,) * len(mask.shape))):
            yield lane, tuple(where)


def _trailing(shape: Point, start: Values) -> Sequence[int | None]:
    return [dim if dim >= 0 else None for dim in range(len(start) - len(shape), len(start))]


def _of_scalars(buffer: Buffer) -> Buffer:
    if buffer.element.lane:
        raise CannotRun("its buffer holds vectors")
    return buffer


def _get(machine: Machine, source: Any, where: Point) -> Any:
    if isinstance(source, Buffer):
        return machine.load(_of_scalars(source), where)
    check_indices(where, source.shape, "a tensor")
    return source.scalar(where)


def _set(machine: Machine, target: Any, where: Point, value: Any) -> None:
    if isinstance(target, Buffer):
        machine.store(_of_scalars(target), where, value)
    else:
        check_indices(where, target.shape, "a tensor")
        target.put(where, value)


def _transferred(
    machine: Machine, op: Any, shape: Point, source: Any, start: Values, mask: Dense | None
) -> Iterator[tuple[Point, Point]]:
    """Skips the lanes that run off the end, but for those that the op claims cannot."""
    results = op.permutation_map.data.results
    dims = [each.position if isinstance(each, AffineDimExpr) else None for each in results]
    promises = integers(op, "in_bounds")
    guarded = [dim for dim, promised in zip(dims, promises) if dim is not None and not promised]
    for lane, where in _lanes(machine, shape, start, dims, mask):
        if all(where[dim] < source.shape[dim] for dim in guarded):
            yield lane, where


def _window(source: Any, shape: Point, start: Values, op: Any = None) -> Any:
    """The cells of a plain access that is wholly in bounds, which then needs no loop over lanes."""
    if op is not None and (op.mask is not None or not _is_minor_identity(op, len(start))):
        return None
    if isinstance(source, Buffer) and source.table is not None:
        return None
    sizes = (1,) * (len(start) - len(shape)) + shape
    if len(sizes) != len(start) or not all(
        0 <= known(first) <= extent - size
        for first, size, extent in zip(start, sizes, known(source).shape)
    ):
        return None
    leading = len(start) - len(shape)
    if isinstance(source, Buffer):
        return _of_scalars(source).view(source.position(start), shape, source.strides[leading:])
    return (*start[:leading], *(slice(n, n + size) for n, size in zip(start[leading:], shape)), ...)


def _is_minor_identity(op: Any, rank: int) -> bool:
    results = op.permutation_map.data.results
    return results == tuple(map(AffineDimExpr, range(rank - len(results), rank)))


@runs("vector.transfer_read")
def _transfer_read(machine: Machine, op: Any, args: Values) -> Values:
    source, type = known(args[0]), op.results[0].type
    rank = len(source.shape)
    if window := _window(source, type.get_shape(), args[1 : 1 + rank], op):
        return (machine.read(window) if isinstance(window, Buffer) else source.at(window),)
    result = machine.tensor(type, type.get_shape(), args[1 + rank])
    mask = None if op.mask is None else args[-1]
    for lane, where in _transferred(machine, op, result.shape, source, args[1 : 1 + rank], mask):
        result.put(lane, _get(machine, source, where))
    return (result,)


@runs("vector.transfer_write")
def _transfer_write(machine: Machine, op: Any, args: Values) -> Values:
    vector, target = args[0], args[1].copy() if op.results else known(args[1])
    start, mask = args[2 : 2 + len(target.shape)], None if op.mask is None else args[-1]
    if window := _window(target, vector.shape, start, op):
        (machine.write if isinstance(window, Buffer) else target.put)(window, vector)
    else:
        for lane, where in _transferred(machine, op, vector.shape, target, start, mask):
            _set(machine, target, where, vector.scalar(lane))
    return (target,) if op.results else ()


def _load(machine: Machine, into: Dense, base: Buffer, start: Values, mask: Any = None) -> Values:
    for lane, where in _lanes(machine, into.shape, start, _trailing(into.shape, start), mask):
        into.put(lane, _get(machine, base, where))
    return (into,)


def _store(machine: Machine, value: Dense, base: Buffer, start: Values, mask: Any = None) -> Values:
    for lane, where in _lanes(machine, value.shape, start, _trailing(value.shape, start), mask):
        _set(machine, base, where, value.scalar(lane))
    return ()


@runs("vector.load")
def load_vector(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    machine.check_alignment(args[0], args[1:])
    if window := _window(args[0], type.get_shape(), args[1:]):
        return (machine.read(window),)
    return _load(machine, machine.tensor(type, type.get_shape()), args[0], args[1:])


@runs("vector.store")
def store_vector(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[1], args[2:])
    if window := _window(args[1], args[0].shape, args[2:]):
        machine.write(window, args[0])
        return ()
    return _store(machine, args[0], args[1], args[2:])


@runs("vector.maskedload")
def _masked_load(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[0], args[1:-2])
    return _load(machine, args[-1].copy(), args[0], args[1:-2], args[-2])


@runs("vector.maskedstore")
def _masked_store(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[0], args[1:-2])
    return _store(machine, args[-1], args[0], args[1:-2], args[-2])


def _enabled(machine: Machine, mask: Dense) -> list[Point]:
    machine.spend(mask.data.size)
    return [lane for lane in np.ndindex(mask.shape) if known(mask.scalar(lane))]


def _advanced(start: Values, distance: int) -> Point:
    return (*start[:-1], known(start[-1]) + distance)


@runs("vector.expandload")
def _expand_load(machine: Machine, op: Any, args: Values) -> Values:
    base, *start, mask, result = *args[:-1], args[-1].copy()
    machine.check_alignment(base, start)
    for distance, lane in enumerate(_enabled(machine, mask)):
        result.put(lane, machine.load(base, _advanced(tuple(start), distance)))
    return (result,)


@runs("vector.compressstore")
def _compress_store(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[0], args[1:-2])
    for distance, lane in enumerate(_enabled(machine, args[-2])):
        machine.store(args[0], _advanced(args[1:-2], distance), args[-1].scalar(lane))
    return ()


def _scattered(machine: Machine, args: Values) -> Iterator[tuple[Point, Point]]:
    """Each enabled lane and its element. An offset may carry over into the outer dimensions."""
    for lane in _enabled(machine, args[-2]):
        where = list(all_known(_advanced(args[1:-3], known(args[-3].scalar(lane)))))
        for dim in range(len(where) - 1, 0, -1):
            carry, where[dim] = divmod(where[dim], args[0].shape[dim] or 1)
            where[dim - 1] += carry
        if isinstance(args[0], Buffer):
            machine.check_alignment(args[0], where)
        yield lane, tuple(where)


@runs("vector.gather")
def _gather(machine: Machine, op: Any, args: Values) -> Values:
    result = args[-1].copy()
    for lane, where in _scattered(machine, args):
        result.put(lane, _get(machine, args[0], where))
    return (result,)


@runs("vector.scatter")
def _scatter(machine: Machine, op: Any, args: Values) -> Values:
    target = args[0].copy() if op.results else args[0]
    for lane, where in _scattered(machine, args):
        _set(machine, target, where, args[-1].scalar(lane))
    return (target,) if op.results else ()
