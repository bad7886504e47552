"""tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops import shapes
from xdsl_bufopt.check.values import (
    Dense,
    check_indices,
    check_same_shape,
    check_shape,
    element_of,
    integers,
    listed,
    merged,
)

_OWNER = "a tensor"


def _result(op: Any, tensor: Dense) -> Values:
    check_shape(op.results[0].type, tensor.shape)
    return (tensor,)


def _copy(machine: Machine, op: Any, tensor: Dense) -> Dense:
    machine.admit(tensor.shape, element_of(op.results[0].type))
    return tensor.copy()


@runs("tensor.empty")
def _empty(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    return (machine.tensor(type, merged(type.get_shape(), args)),)


@runs("tensor.splat")
def _splat(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    return (machine.tensor(type, merged(type.get_shape(), args[1:]), args[0]),)


@runs("tensor.from_elements", "vector.from_elements")
def _from_elements(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    flat = machine.tensor(type, (len(args),))
    for index, value in enumerate(args):
        flat.put(index, value)
    return (flat.reshape(type.get_shape()),)


@runs("tensor.generate")
def _generate(machine: Machine, op: Any, args: Values) -> Values:
    (result,) = _empty(machine, op, args)
    for point in machine.grid([range(size) for size in result.shape]):
        result.put(point, machine.region(op.regions[0], point)[0])
    return (result,)


@runs("tensor.cast")
def _cast(machine: Machine, op: Any, args: Values) -> Values:
    return _result(op, args[0])


@runs("tensor.extract")
def _extract(machine: Machine, op: Any, args: Values) -> Values:
    check_indices(args[1:], args[0].shape, _OWNER)
    return (args[0].scalar(args[1:]),)


@runs("tensor.insert")
def _insert(machine: Machine, op: Any, args: Values) -> Values:
    check_indices(args[2:], args[1].shape, _OWNER)
    result = _copy(machine, op, args[1])
    result.put(args[2:], args[0])
    return (result,)


def _window(op: Any, dynamic: Values, shape: Sequence[int]) -> tuple[Any, tuple[int, ...]]:
    """A NumPy index for the op's slice, and the sizes of the slice."""
    parts = shapes.slice_of(op, dynamic)
    shapes.check_slice(parts, shape, _OWNER)
    where = np.ix_(*(start + step * np.arange(size) for start, size, step in zip(*parts)))
    return where, parts[1]


@runs("tensor.extract_slice")
def _extract_slice(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    where, sizes = _window(op, args[1:], args[0].shape)
    shape = [sizes[dim] for dim in shapes.kept_dims(op, type)]
    machine.admit(shape, element_of(type))
    return (machine.tensor(type, shape) if 0 in sizes else args[0].at(where).reshape(shape),)


def insert_slice(op: Any, args: Values, target: Dense) -> Any:
    """Writes the op's source into `target`, and gives the NumPy index of what was written."""
    where, sizes = _window(op, args[2:], target.shape)
    kept = shapes.kept_dims(op, op.operands[0].type)
    check_same_shape(args[0].shape, [sizes[dim] for dim in kept])
    if 0 in sizes:
        return slice(0)
    target.put(where, args[0].reshape(sizes))
    return where


@runs("tensor.insert_slice")
def _insert_slice(machine: Machine, op: Any, args: Values) -> Values:
    result = _copy(machine, op, args[1])
    insert_slice(op, args, result)
    return (result,)


@runs("tensor.collapse_shape")
def _collapse(machine: Machine, op: Any, args: Values) -> Values:
    return _result(op, args[0].reshape(shapes.collapsed_shape(op, args[0].shape)))


@runs("tensor.expand_shape")
def _expand(machine: Machine, op: Any, args: Values) -> Values:
    return _result(op, args[0].reshape(shapes.expanded_shape(op, args[0].shape, args[1:])))


@runs("tensor.reshape")
def _reshape(machine: Machine, op: Any, args: Values) -> Values:
    shape = listed(args[1])
    shapes.check_reshape(args[0].shape, shape)
    return _result(op, args[0].reshape(shape))


@runs("tensor.concat")
def _concat(machine: Machine, op: Any, args: Values) -> Values:
    dim, shape = op.dim.value.data, list(args[0].shape)
    for part in args:
        shape[dim] = part.shape[dim]
        check_same_shape(shape, part.shape)
    shape[dim] = sum(part.shape[dim] for part in args)
    machine.admit(shape, element_of(op.results[0].type))
    data = np.concatenate([part.data for part in args], dim)
    return _result(op, Dense(data, np.concatenate([part.undefined for part in args], dim)))


@runs("tensor.pad")
def _pad(machine: Machine, op: Any, args: Values) -> Values:
    source, rest = args[0], iter(args[1:])
    low, high = (merged(integers(op, name), rest) for name in ("static_low", "static_high"))
    shape = [sum(parts) for parts in zip(low, source.shape, high)]
    shapes.check_slice([low, source.shape, (1,) * len(shape)], shape, _OWNER)
    result = machine.tensor(op.results[0].type, shape)
    inside = tuple(slice(start, start + size) for start, size in zip(low, source.shape))
    border = np.ones(shape, bool)
    border[inside] = False
    body = op.regions[0]
    if any(index.first_use for index in body.block.args) or not all(
        each.name in ("arith.constant", "tensor.yield") for each in body.block.ops
    ):
        machine.expect(int(border.sum()))
        for point in np.argwhere(border).tolist():
            result.put(tuple(point), machine.region(body, point)[0])
    else:
        result.put(..., machine.region(body, [0] * len(shape))[0])
    result.put(inside, source)
    return _result(op, result)


def _picks(machine: Machine, indices: Dense, dims: Sequence[int], shape: Sequence[int]) -> Any:
    """For each coordinate in `indices`, its own position and the slice that it names."""
    for point in machine.grid([range(size) for size in indices.shape[:-1]]):
        machine.spend(1)
        # A true `i1` is -1 as an index, and NumPy would take it for a mask.
        coordinate = [-n if isinstance(n, bool) else n for n in listed(indices.at(point))]
        check_indices(coordinate, [shape[dim] for dim in dims], _OWNER)
        chosen = dict(zip(dims, coordinate))
        yield point, tuple(chosen.get(dim, slice(None)) for dim in range(len(shape)))


@runs("tensor.gather")
def _gather(machine: Machine, op: Any, args: Values) -> Values:
    (source, indices), dims, type = args, integers(op, "gather_dims"), op.results[0].type
    outer = indices.shape[:-1]
    inner = [size for dim, size in enumerate(source.shape) if dim not in dims]
    result = machine.tensor(type, (*outer, *inner))
    for point, where in _picks(machine, indices, dims, source.shape):
        result.put(point, source.at(where))
    if type.get_num_dims() > len(result.shape):
        inner = [1 if dim in dims else size for dim, size in enumerate(source.shape)]
    return _result(op, result.reshape((*outer, *inner)))


@runs("tensor.scatter")
def _scatter(machine: Machine, op: Any, args: Values) -> Values:
    (source, destination, indices), dims = args, integers(op, "scatter_dims")
    result = _copy(machine, op, destination)
    for point, where in _picks(machine, indices, dims, result.shape):
        part, shape = source.at(point), result.at(where).shape
        shapes.check_reshape(part.shape, shape)
        result.put(where, part.reshape(shape))
    return (result,)
