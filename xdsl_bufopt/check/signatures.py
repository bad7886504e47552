"""Finds where a function's arguments and results went when it was transformed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerAttr,
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from xdsl_bufopt.check.faults import CannotRun

MEMREFS = (MemRefType, UnrankedMemRefType)
TENSORS = (TensorType, UnrankedTensorType)
MOST_READINGS = 16


@dataclass(frozen=True)
class Parameter:
    position: int
    name: str
    type: Attribute
    is_arena: bool
    """Scratch space that is unwritten on entry and means nothing afterwards."""
    is_read_only: bool


class Place(NamedTuple):
    """Where the new function leaves a result of the original."""

    kind: Literal["returned", "out-parameter", "argument"]
    position: int


Reading = tuple[Place, ...]
"""One place for each result of the original."""


def parameters(function: FuncOp) -> list[Parameter]:
    found: list[Parameter] = []
    for position, argument in enumerate(function.body.blocks[0].args):
        marks = function.arg_attrs.data[position].data if function.arg_attrs else {}
        writable = marks.get("bufferization.writable")
        read_only = isinstance(writable, IntegerAttr) and not writable.value.data
        name = f"%{argument.name_hint or f'arg{position}'}"
        found.append(Parameter(position, name, argument.type, "bufopt.arena" in marks, read_only))
    return found


def inputs_of(function: FuncOp) -> list[Parameter]:
    return [parameter for parameter in parameters(function) if not parameter.is_arena]


def readings(before: FuncOp, after: FuncOp) -> list[Reading]:
    """Every way in which the types allow `after` to deliver the results of `before`."""
    old, new = inputs_of(before), inputs_of(after)
    mismatch = CannotRun(
        f"the signatures do not match: {before.function_type} became {after.function_type}"
    )
    if len(new) < len(old) or not all(_may_become(a.type, b.type) for a, b in zip(old, new)):
        raise mismatch
    kept, appended = new[: len(old)], new[len(old) :]
    results, returned = before.function_type.outputs.data, after.function_type.outputs.data
    absent = len(results) - len(returned) - len(appended)

    def steps(done: int, returns: int, outs: int) -> Iterator[tuple[Place, int, int]]:
        result = results[done]
        if returns < len(returned) and _may_become(result, returned[returns]):
            yield Place("returned", returns), returns + 1, outs
        if outs < len(appended) and _may_hold(appended[outs], result):
            yield Place("out-parameter", appended[outs].position), returns, outs + 1
        if done - returns - outs < absent:
            for parameter in kept:
                if _may_hold(parameter, result):
                    yield Place("argument", parameter.position), returns, outs

    # Results keep their order, so a partial reading is known by how many of each kind it used.
    partial: dict[tuple[int, int], list[Reading]] = {(0, 0): [()]}
    for done in range(len(results)):
        longer: dict[tuple[int, int], list[Reading]] = {}
        for used, starts in partial.items():
            for place, returns, outs in steps(done, *used):
                ways = longer.setdefault((returns, outs), [])
                ways += [(*start, place) for start in starts[: MOST_READINGS + 1 - len(ways)]]
        partial = longer
    found = partial.get((len(returned), len(appended)))
    if not found:
        raise mismatch
    if len(found) > MOST_READINGS:
        raise CannotRun(ambiguity(before, after))
    return found


def ambiguity(before: FuncOp, after: FuncOp) -> str:
    return (
        "the signatures do not say where each result went: "
        f"{before.function_type} became {after.function_type}"
    )


def _may_hold(parameter: Parameter, result: Attribute) -> bool:
    return isinstance(parameter.type, MEMREFS) and _may_become(result, parameter.type)


def _may_become(old: Attribute, new: Attribute) -> bool:
    if not isinstance(old, MEMREFS + TENSORS) or not isinstance(new, MEMREFS + TENSORS):
        return old == new
    if old.element_type != new.element_type:
        return False
    if isinstance(old, MEMREFS) and isinstance(new, TENSORS):
        return False
    if not isinstance(old, MemRefType | TensorType) or not isinstance(new, MemRefType | TensorType):
        return True
    return old.get_num_dims() == new.get_num_dims() and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(old.get_shape(), new.get_shape())
    )
