"""The vector ops that move data in and out of memory, and the simplest of the others."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.arithmetic import combine
from xdsl_bufopt.check.values import (
    Dense,
    all_known,
    as_dense,
    check_indices,
    element_of,
    integers,
    known,
    merged,
)

Point = tuple[int, ...]


def _shape(type: Any) -> Point:
    if type.get_num_scalable_dims():
        raise CannotRun(f"{type} is scalable")
    return type.get_shape()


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


def _get(machine: Machine, source: Any, where: Point) -> Any:
    if isinstance(source, Buffer):
        return machine.load(source, where)
    check_indices(where, source.shape, "a tensor")
    return source.scalar(where)


def _set(machine: Machine, target: Any, where: Point, value: Any) -> None:
    if isinstance(target, Buffer):
        machine.store(target, where, value)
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


@runs("vector.transfer_read")
def _transfer_read(machine: Machine, op: Any, args: Values) -> Values:
    source, type = known(args[0]), op.results[0].type
    rank = len(source.shape)
    result = machine.tensor(type, _shape(type), args[1 + rank])
    mask = None if op.mask is None else args[-1]
    for lane, where in _transferred(machine, op, result.shape, source, args[1 : 1 + rank], mask):
        result.put(lane, _get(machine, source, where))
    return (result,)


@runs("vector.transfer_write")
def _transfer_write(machine: Machine, op: Any, args: Values) -> Values:
    vector, target = args[0], args[1].copy() if op.results else known(args[1])
    start, mask = args[2 : 2 + len(target.shape)], None if op.mask is None else args[-1]
    for lane, where in _transferred(machine, op, vector.shape, target, start, mask):
        _set(machine, target, where, vector.scalar(lane))
    return (target,) if op.results else ()


def _load(machine: Machine, into: Dense, base: Buffer, start: Values, mask: Any = None) -> Values:
    for lane, where in _lanes(machine, into.shape, start, _trailing(into.shape, start), mask):
        into.put(lane, machine.load(base, where))
    return (into,)


def _store(machine: Machine, value: Dense, base: Buffer, start: Values, mask: Any = None) -> Values:
    for lane, where in _lanes(machine, value.shape, start, _trailing(value.shape, start), mask):
        machine.store(base, where, value.scalar(lane))
    return ()


@runs("vector.load")
def load_vector(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    return _load(machine, machine.tensor(type, _shape(type)), args[0], args[1:])


@runs("vector.store")
def store_vector(machine: Machine, op: Any, args: Values) -> Values:
    return _store(machine, args[0], args[1], args[2:])


@runs("vector.maskedload")
def _masked_load(machine: Machine, op: Any, args: Values) -> Values:
    return _load(machine, args[-1].copy(), args[0], args[1:-2], args[-2])


@runs("vector.maskedstore")
def _masked_store(machine: Machine, op: Any, args: Values) -> Values:
    return _store(machine, args[-1], args[0], args[1:-2], args[-2])


@runs("vector.broadcast")
def _broadcast(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    machine.admit(_shape(type), element_of(type))
    source = as_dense(args[0], element_of(type))
    return (source.map(lambda array: np.broadcast_to(array, _shape(type))),)


@runs("vector.create_mask", "vector.constant_mask")
def _mask(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    sizes = all_known(args) or integers(op, "mask_dim_sizes")
    mask = machine.tensor(type, _shape(type) or (1,), False)
    mask.put(tuple(slice(max(size, 0)) for size in sizes), True)
    return (mask.reshape(_shape(type)),)


def _position(op: Any, dynamic: Values, vector: Dense) -> Point:
    where = merged(integers(op, "static_position"), dynamic)
    check_indices(where, vector.shape, "a vector")
    return where


@runs("vector.extract")
def _extract(machine: Machine, op: Any, args: Values) -> Values:
    part = args[0].at(_position(op, args[1:], args[0]))
    return (part if op.results[0].type.name == "vector" else part.scalar(),)


@runs("vector.insert")
def _insert(machine: Machine, op: Any, args: Values) -> Values:
    result = args[1].copy()
    result.put(_position(op, args[2:], result), args[0])
    return (result,)


@runs("vector.shape_cast")
def _shape_cast(machine: Machine, op: Any, args: Values) -> Values:
    return (args[0].reshape(_shape(op.results[0].type)),)


@runs("vector.transpose")
def _transpose(machine: Machine, op: Any, args: Values) -> Values:
    return (args[0].map(lambda array: array.transpose(integers(op, "permutation"))),)


@runs("vector.reduction")
def _reduction(machine: Machine, op: Any, args: Values) -> Values:
    element, kind = element_of(op.results[0].type), op.kind.data.value
    if kind in ("add", "mul", "and", "or", "xor"):
        kind += "f" if element.dtype.kind == "f" else "i"
    lanes = [args[0].scalar(lane) for lane in np.ndindex(args[0].shape)]
    machine.spend(len(lanes))
    return (reduce(partial(combine, f"arith.{kind}", element), [*args[1:], *lanes]),)


@runs("vector.print")
def _print(machine: Machine, op: Any, args: Values) -> Values:
    machine.printed += args
    if (text := op.properties.get("stringLiteral")) is not None:
        machine.printed.append(text.data)
    return ()
