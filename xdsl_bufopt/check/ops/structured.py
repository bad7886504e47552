"""
Structured ops, from their trait and their body.

Loops that index every output directly touch a different cell in each iteration, so they run at
once, as the lanes of arrays. The other loops run in order, and so each sum is rounded as a loop
nest would round it. Where the body has other ops than arithmetic, or the buffers overlap, all
loops run in order on the buffers themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from xdsl.ir.affine import AffineDimExpr, AffineMap

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import CannotRun, FaultKind, Trap, name_of, undefined_behaviour
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.arithmetic import LANEWISE
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.values import BUFFER_TYPES, SHAPED_TYPES, Dense, check_indices, element_of
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.structured import Structured

_LANEWISE = LANEWISE | {"linalg.index", "linalg.yield"}


@dataclass
class _Nest:
    op: Any
    maps: Sequence[AffineMap]
    inits: range
    extents: list[int]
    arguments: list[int]
    """The operand for each argument of the body."""
    read: list[int]
    """The operands whose elements the body uses."""

    def run_body(self, machine: Machine, indices: Sequence[Any], values: dict[int, Any]) -> Values:
        outer, machine.loop_indices = machine.loop_indices, indices
        results = machine.region(self.op.regions[0], map(values.get, self.arguments))
        machine.loop_indices = outer
        return results


@runs("linalg.index")
def _index(machine: Machine, op: Any, args: Values) -> Values:
    return (machine.loop_indices[op.dim.value.data],)


def run_structured(machine: Machine, op: Any, args: Values) -> Values:
    trait = trait_of(op, Structured)
    assert trait is not None
    maps, inits = trait.indexing_maps(op), trait.inits(op)
    body = [(n, each) for n, each in enumerate(trait.body_arguments(op)) if each is not None]
    body.sort(key=lambda pair: pair[1].index)
    read = [n for n, each in body if each.first_use]
    nest = _Nest(op, maps, inits, _extents(maps, args), [n for n, _ in body], read)
    operands = list(args)
    for n in inits:
        if isinstance(args[n], Dense):
            operands[n] = args[n].copy()
    if 0 not in nest.extents:
        for n, operand in enumerate(args):
            # An undefined buffer is no `Buffer`, so only its type tells.
            if isinstance(op.operands[n].type, BUFFER_TYPES) and (n in read or n in inits):
                machine.check(operand, Access.WRITE if n in inits else Access.READ)
        (_run_in_lanes if _fits_lanes(nest, args) else _run_in_order)(machine, nest, operands)
    if op.name == "linalg.copy" and isinstance(args[-1], Buffer):
        machine.count_copy(args[-1])
    return tuple(operands[n] for n in inits if isinstance(operands[n], Dense))


def _extents(maps: Sequence[AffineMap], args: Values) -> list[int]:
    found: dict[int, int] = {}
    for map, operand in zip(maps, args):
        for result, size in zip(map.results, getattr(operand, "shape", ())):
            if isinstance(result, AffineDimExpr):
                if (extent := found.setdefault(result.position, size)) != size:
                    detail = f"has operands of sizes {extent} and {size} along loop {result}"
                    raise undefined_behaviour(detail)
    if len(found) < maps[0].num_dims:
        raise CannotRun("no operand gives the extent of one of its loops")
    return [found[loop] for loop in range(len(found))]


def _direct_loops(map: AffineMap) -> set[int]:
    return {result.position for result in map.results if isinstance(result, AffineDimExpr)}


def _fits_lanes(nest: _Nest, args: Values) -> bool:
    if not nest.inits or any(
        name_of(each) not in _LANEWISE
        or any(isinstance(t, SHAPED_TYPES) for t in each.result_types)
        for each in nest.op.regions[0].block.ops
    ):
        return False
    # Only a load and a store convert between a stored buffer and its number.
    if any(isinstance(each, Buffer) and each.element.is_buffer for each in args):
        return False
    for init in nest.inits:
        output, map = args[init], nest.maps[init]
        if not isinstance(output, Buffer):
            continue
        # The whole buffer is written back, so the op has to write each cell of it.
        if len(_direct_loops(map)) < len(map.results) or output.repeats_cells:
            return False
        for n in (*nest.read, *nest.inits):
            if n != init and isinstance(args[n], Buffer) and output.overlaps(args[n]):
                in_step = output.same_cells(args[n]) and nest.maps[n] == map
                if n in nest.inits or not in_step or len(map.results) < len(nest.extents):
                    return False
    return True


def _run_in_order(machine: Machine, nest: _Nest, operands: list[Any]) -> None:
    def place(n: int, point: Sequence[int]) -> Any:
        where = tuple(result.eval(point, ()) for result in nest.maps[n].results)
        if isinstance(operands[n], Dense):
            check_indices(where, operands[n].shape, f"operand {n}")
        return where

    def load(n: int, point: Sequence[int]) -> Any:
        if isinstance(operands[n], Buffer):
            return machine.load(operands[n], place(n, point))
        return operands[n].scalar(place(n, point)) if _is_array(nest, n) else operands[n]

    for point in machine.grid([range(extent) for extent in nest.extents]):
        results = nest.run_body(machine, point, {n: load(n, point) for n in nest.read})
        for n, result in zip(nest.inits, results):
            if isinstance(operands[n], Buffer):
                machine.store(operands[n], place(n, point), result)
            else:
                operands[n].put(place(n, point), result)


def _is_array(nest: _Nest, n: int) -> bool:
    return nest.op.operands[n].type.name in ("tensor", "memref")


def _run_in_lanes(machine: Machine, nest: _Nest, operands: list[Any]) -> None:
    loops = range(len(nest.extents))
    wide = [d for d in loops if all(d in _direct_loops(nest.maps[n]) for n in nest.inits)]
    narrow = [d for d in loops if d not in wide]
    shape = [nest.extents[d] for d in wide]
    element = element_of(nest.op.operands[nest.inits[0]].type)
    arrays = list(operands)
    for n, operand in enumerate(operands):
        if isinstance(operand, Buffer) and n in nest.read:
            arrays[n] = machine.read(operand)
        elif isinstance(operand, Buffer) and n in nest.inits:
            arrays[n] = machine.tensor(nest.op.operands[n].type, operand.shape)
    lanes = dict(zip(wide, np.indices(shape, sparse=True)))
    lane_values = {d: Dense.of(lane) for d, lane in lanes.items()}
    machine.expect(prod(nest.extents[d] for d in narrow) * machine.cost(shape))

    def place(n: int, indices: Sequence[Any]) -> Any:
        results = nest.maps[n].results
        where = tuple(result.eval(indices, ()) for result in results)
        for result, index, size in zip(results, where, arrays[n].shape):
            if not isinstance(result, AffineDimExpr) and np.any((index < 0) | (index >= size)):
                owner = operands[n].allocation if isinstance(operands[n], Buffer) else "a tensor"
                detail = f"reaches outside shape {list(arrays[n].shape)} of {owner}"
                raise Trap(FaultKind.OUT_OF_BOUNDS, detail)
        return where

    for point in machine.grid([range(nest.extents[d]) for d in narrow]):
        machine.admit(shape, element)
        fixed = dict(zip(narrow, point))
        indices = [lanes[d] if d in lanes else fixed[d] for d in loops]
        values = {
            n: arrays[n].at(place(n, indices)) if _is_array(nest, n) else arrays[n]
            for n in nest.read
        }
        index_values = [lane_values[d] if d in lanes else fixed[d] for d in loops]
        for n, result in zip(nest.inits, nest.run_body(machine, index_values, values)):
            arrays[n].put(place(n, indices), result)
    for n in nest.inits:
        if isinstance(operands[n], Buffer):
            machine.write(operands[n], arrays[n])
