"""The linalg ops that are not loop nests."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import undefined_behaviour
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.arithmetic import combine
from xdsl_bufopt.check.values import (
    UNDEFINED,
    Dense,
    check_same_shape,
    element_of,
    integers,
    merged,
)


def _contents(machine: Machine, value: Any) -> Dense:
    return machine.read(value) if isinstance(value, Buffer) else value


def _deliver(machine: Machine, result: Dense, destination: Any) -> Values:
    check_same_shape(result.shape, destination.shape)
    if isinstance(destination, Buffer):
        machine.write(destination, result)
        return ()
    return (result,)


@runs("linalg.softmax")
def _softmax(machine: Machine, op: Any, args: Values) -> Values:
    source, axis = _contents(machine, args[0]), op.dimension.value.data
    element = element_of(op.operands[0].type)
    machine.admit(source.shape, element)
    if 0 in source.shape:
        return _deliver(machine, source, args[1])
    unknown = source.undefined.any(axis, keepdims=True)
    peak = Dense(np.fmax.reduce(source.data, axis, keepdims=True), unknown)
    powers = combine("math.exp", element, combine("arith.subf", element, source, peak))
    # `cumsum` adds in order, as a loop would.
    total = Dense(element.fit(np.cumsum(powers.data, axis).take([-1], axis)), unknown)
    return _deliver(machine, combine("arith.divf", element, powers, total), args[1])


def _tiling(
    op: Any, dynamic: Values, plain: Sequence[int], packed: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The padded shape, and the order of the packed axes that puts each tile after its loop."""
    rank, tiled = len(plain), integers(op, "inner_dims_pos")
    outer = integers(op, "outer_dims_perm") or tuple(range(rank))
    check_same_shape(merged(integers(op, "static_inner_tiles"), dynamic), packed[rank:])
    padded, axes = [], []
    for dim in range(rank):
        axes.append(outer.index(dim))
        padded.append(packed[axes[-1]])
        if dim in tiled:
            axes.append(rank + tiled.index(dim))
            padded[-1] *= packed[axes[-1]]
        if padded[-1] < plain[dim] or (dim not in tiled and padded[-1] != plain[dim]):
            raise undefined_behaviour(f"cannot hold shape {list(plain)} in {list(packed)}")
    return padded, axes


@runs("linalg.pack")
def _pack(machine: Machine, op: Any, args: Values) -> Values:
    source, packed = _contents(machine, args[0]), args[1].shape
    padding, tiles = (UNDEFINED, args[2:]) if op.padding_value is None else (args[2], args[3:])
    padded, axes = _tiling(op, tiles, source.shape, packed)
    whole = machine.tensor(op.operands[0].type, padded, padding)
    whole.put(tuple(map(slice, source.shape)), source)
    split = whole.reshape([packed[axis] for axis in axes])
    return _deliver(machine, split.map(lambda array: array.transpose(np.argsort(axes))), args[1])


@runs("linalg.unpack")
def _unpack(machine: Machine, op: Any, args: Values) -> Values:
    source, plain = _contents(machine, args[0]), args[1].shape
    machine.admit(source.shape, element_of(op.operands[0].type))
    padded, axes = _tiling(op, args[2:], plain, source.shape)
    whole = source.map(lambda array: array.transpose(axes)).reshape(padded)
    return _deliver(machine, whole.at(tuple(map(slice, plain))), args[1])
