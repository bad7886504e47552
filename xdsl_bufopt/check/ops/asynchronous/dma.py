"""Transfers that are started, and waited for by a tag."""

from itertools import islice
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerAttr

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import FaultKind, Trap, undefined_behaviour
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.affine import apply_maps
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.values import UNDEFINED, all_known
from xdsl_bufopt.check.work import key_of

_Address = tuple[Buffer, Values]


def _addresses(op: Any, args: Values) -> tuple[list[_Address], Values]:
    """Each buffer with its indices, and the other operands."""
    maps = [op.get_attr_or_prop(f"{name}_map") for name in ("src", "dst", "tag")]
    maps = [each.data for each in maps if each is not None]
    addresses: list[_Address] = []
    sizes: list[int] = []
    rest = iter(all_known(args))
    for value in rest:
        if not isinstance(value, Buffer):
            sizes.append(value)
        elif maps:
            map = maps.pop(0)
            (indices,) = apply_maps([map], tuple(islice(rest, map.num_dims + map.num_symbols)))
            addresses.append((value, indices))
        else:
            addresses.append((value, tuple(islice(rest, len(value.shape)))))
    return addresses, tuple(sizes)


def _cells(machine: Machine, address: _Address, count: int, stride: int, chunk: int) -> Any:
    """The indices of `count` elements in row-major order, `chunk` of them every `stride`."""
    buffer, start = address
    machine.cell(buffer, start)
    first = sum(index * prod(buffer.shape[dim + 1 :]) for dim, index in enumerate(start))
    steps = np.arange(count)
    flat = first + steps // chunk * stride + steps % chunk
    if flat.min() < 0 or flat.max() >= prod(buffer.shape):
        raise Trap(FaultKind.OUT_OF_BOUNDS, f"transfers past the end of {buffer.allocation}")
    if not buffer.shape:
        return [()] * count
    return np.transpose(np.unravel_index(flat, buffer.shape)).tolist()


def _memory_space(type: Any) -> int:
    return type.memory_space.value.data if isinstance(type.memory_space, IntegerAttr) else 0


@runs("memref.dma_start", "affine.dma_start")
def _dma_start(machine: Machine, op: Any, args: Values) -> Values:
    (source, target, tag), (count, *strided) = _addresses(op, args)
    if count < 0 or (strided and strided[1] <= 0):
        raise undefined_behaviour(f"has the sizes {[count, *strided]}")
    spaces = [_memory_space(type) for type in op.operand_types if type.name == "memref"]
    # The stride is that of the slower memory, which has the lower number.
    patterns = [strided or (1, 1), (1, 1)][:: 1 if spaces[0] <= spaces[1] else -1]

    # The engine may write from now on, so no other buffer may have these addresses meanwhile.
    space, reserved = target[0].allocation.space, []
    if space and count:
        machine.spend(count)
        places = _cells(machine, target, count, *patterns[1])
        reserved = [machine.cell(target[0], where) for where in places]
    for cell in reserved:
        space.take(cell)

    def transfer() -> None:
        machine.spend(count)
        for cell in reserved:
            space.require_kept(cell, "is still filling")
        if count:
            reads = _cells(machine, source, count, *patterns[0])
            values = [machine.load(source[0], where) for where in reads]
            for where, value in zip(_cells(machine, target, count, *patterns[1]), values):
                machine.store(target[0], where, value)
        # What the engine leaves in the tag is its own affair.
        machine.store(*tag, UNDEFINED, Access.ATOMIC)

    machine.schedule.start(transfer, labels=[("dma", key_of(machine.cell(*tag)))])
    return ()


@runs("memref.dma_wait", "affine.dma_wait")
def _dma_wait(machine: Machine, op: Any, args: Values) -> Values:
    (tag,), _ = _addresses(op, args)
    machine.check(cell := machine.cell(*tag), Access.READ)
    machine.schedule.wait_for_oldest("dma", key_of(cell))
    return ()
