"""The vector ops that work on values alone. A scalable vector has its least size."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.arithmetic import combine
from xdsl_bufopt.check.values import (
    Dense,
    all_known,
    as_dense,
    check_indices,
    element_of,
    integers,
    merged,
)


@runs("vector.broadcast")
def _broadcast(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    machine.admit(type.get_shape(), element_of(type))
    source = as_dense(args[0], element_of(type))
    return (source.map(lambda array: np.broadcast_to(array, type.get_shape())),)


@runs("vector.create_mask", "vector.constant_mask")
def _mask(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    sizes = all_known(args) or integers(op, "mask_dim_sizes")
    mask = machine.tensor(type, type.get_shape() or (1,), False)
    mask.put(tuple(slice(max(size, 0)) for size in sizes), True)
    return (mask.reshape(type.get_shape()),)


def _position(op: Any, dynamic: Values, vector: Dense) -> tuple[int, ...]:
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
    return (args[0].reshape(op.results[0].type.get_shape()),)


@runs("vector.transpose")
def _transpose(machine: Machine, op: Any, args: Values) -> Values:
    return (args[0].map(lambda array: array.transpose(integers(op, "permutation"))),)


def _combiner(op: Any, kind: str | None = None) -> Callable[[Any, Any], Any]:
    element = element_of(op.results[0].type)
    name: str = kind or op.kind.data.value
    if name in ("add", "mul", "and", "or", "xor"):
        name += "f" if element.dtype.kind == "f" else "i"
    return partial(combine, f"arith.{name}", element)


@runs("vector.reduction")
def _reduction(machine: Machine, op: Any, args: Values) -> Values:
    lanes = [args[0].scalar(lane) for lane in np.ndindex(args[0].shape)]
    machine.spend(len(lanes))
    return (reduce(_combiner(op), [*args[1:], *lanes]),)


@runs("vector.multi_reduction")
def _multi_reduction(machine: Machine, op: Any, args: Values) -> Values:
    """The dimensions that remain run at once, and the others in row-major order."""
    source, reduced = args[0], sorted(integers(op, "reduction_dims"))
    total, accumulate = args[1], _combiner(op)
    for point in machine.grid([range(source.shape[dim]) for dim in reduced]):
        at = dict(zip(reduced, point))
        where = tuple(at.get(dim, slice(None)) for dim in range(len(source.shape)))
        part = source.at(where)
        machine.spend(1 + machine.cost(part.shape))
        total = accumulate(total, part if isinstance(total, Dense) else part.scalar())
    return (total,)


@runs("vector.contract")
def _contract(machine: Machine, op: Any, args: Values) -> Values:
    """The loops that index the result run at once, and the others in order."""
    element = element_of(op.results[0].type)
    *inputs, kept = ([dim.position for dim in map.data.results] for map in op.indexing_maps)
    extents = {dim: n for dims, arg in zip(inputs, args) for dim, n in zip(dims, arg.shape)}
    summed = sorted(extents.keys() - kept)
    total = as_dense(args[2], element)
    lanes = dict(zip(kept, np.indices(total.shape, sparse=True)))
    factors = [Dense(element.fit(arg.data), arg.undefined) for arg in args[:2]]
    multiply, accumulate = _combiner(op, "mul"), _combiner(op)
    for point in machine.grid([range(extents[dim]) for dim in summed]):
        machine.spend(1 + machine.cost(total.shape))
        at = lanes | dict(zip(summed, point))
        pair = (each.at(tuple(at[dim] for dim in dims)) for each, dims in zip(factors, inputs))
        total = accumulate(total, multiply(*pair))
    return (total if kept else total.scalar(),)


@runs("vector.vscale")
def _vscale(machine: Machine, op: Any, args: Values) -> Values:
    return (1,)


@runs("vector.print")
def _print(machine: Machine, op: Any, args: Values) -> Values:
    machine.printed += args
    if (text := op.properties.get("stringLiteral")) is not None:
        machine.printed.append(text.data)
    return ()
