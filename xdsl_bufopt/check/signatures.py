"""Finds where a function's arguments and results went when it was transformed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IntegerAttr, MemRefType, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, OpResult, SSAValue

from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.values import BUFFER_TYPES, TENSOR_TYPES
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.structured import DestinationStyle

MOST_READINGS = 16


@dataclass(frozen=True)
class Parameter:
    position: int
    name: str
    type: Attribute
    is_arena: bool
    """Scratch space that is unwritten on entry and means nothing afterwards."""
    is_read_only: bool
    max_shape: tuple[int, ...] = ()
    """The most that each extent may be, if the argument says. A negative entry says nothing."""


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
        stated = marks.get("bufopt.max_shape")
        most = tuple(map(int, stated.get_values())) if isinstance(stated, DenseArrayBase) else ()
        is_arena = "bufopt.arena" in marks
        found.append(Parameter(position, name, argument.type, is_arena, read_only, most))
    return found


def inputs_of(function: FuncOp) -> list[Parameter]:
    return [parameter for parameter in parameters(function) if not parameter.is_arena]


def readings(before: FuncOp, after: FuncOp, *, only_updates: bool = False) -> list[Reading]:
    """
    Every way in which the types allow `after` to deliver the results of `before`. With
    `only_updates`, a result may be left only in an argument of which it is an update.
    """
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
            for parameter, original in zip(kept, old):
                if only_updates and original.position != _updated_argument(before, done):
                    continue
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


def _updated_argument(function: FuncOp, result: int) -> int | None:
    """The argument at the start of the chain of destinations that ends in this result."""
    end = function.get_return_op()
    value = first_destination(end.operands[result]) if end else None
    if isinstance(value, BlockArgument) and value.block is function.body.first_block:
        return value.index
    return None


def first_destination(value: SSAValue) -> SSAValue:
    """The start of the chain of destinations that ends in this value."""
    seen: set[SSAValue] = set()
    while isinstance(value, OpResult) and value not in seen:
        seen.add(value)
        value = _destination(value) or value
    return value


def _destination(result: OpResult) -> SSAValue | None:
    op = result.op
    if trait := trait_of(op, DestinationStyle):
        inits = [op.operands[n] for n in trait.inits(op)]
    elif op.name in ("tensor.insert", "tensor.insert_slice", "vector.transfer_write"):
        inits = [op.operands[1]]
    elif op.name in ("scf.for", "scf.forall", "scf.while", "affine.for"):
        inits = list(op.operands[-len(op.results) :])
    else:
        return None
    return inits[result.index] if len(inits) == len(op.results) else None


def ambiguity(before: FuncOp, after: FuncOp) -> str:
    return (
        "the signatures do not say where each result went: "
        f"{before.function_type} became {after.function_type}"
    )


def _may_hold(parameter: Parameter, result: Attribute) -> bool:
    return isinstance(parameter.type, BUFFER_TYPES) and _may_become(result, parameter.type)


def _may_become(old: Attribute, new: Attribute) -> bool:
    arrays = BUFFER_TYPES + TENSOR_TYPES
    if not isinstance(old, arrays) or not isinstance(new, arrays):
        return old == new
    if old.element_type != new.element_type:
        return False
    if isinstance(old, BUFFER_TYPES) and isinstance(new, TENSOR_TYPES):
        return False
    if not isinstance(old, MemRefType | TensorType) or not isinstance(new, MemRefType | TensorType):
        return True
    return old.get_num_dims() == new.get_num_dims() and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(old.get_shape(), new.get_shape())
    )
