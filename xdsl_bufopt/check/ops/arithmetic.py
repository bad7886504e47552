"""
arith, math, complex, index and ub.

An op on scalars also takes `Dense` operands that broadcast, which is how the body of a structured
op runs many iterations at once.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ShapedType

from xdsl_bufopt.check.constants import constant
from xdsl_bufopt.check.faults import CannotRun, name_of, undefined_behaviour
from xdsl_bufopt.check.machine import HANDLERS, Machine, Values, runs
from xdsl_bufopt.check.ops import formulas
from xdsl_bufopt.check.ops.formulas import FORMULAS, Formula, Operand, Partial
from xdsl_bufopt.check.values import (
    DENSE_TYPES,
    UNDEFINED,
    Dense,
    Element,
    as_dense,
    check_same_shape,
    element_of,
    known,
)

_INTEGER_PREDICATES = list(formulas.INTEGER_PREDICATES.values())
_BEFORE = set(HANDLERS)


def apply(formula: Formula, values: Values, elements: Sequence[Element], result: Element) -> Any:
    """Gives a `Dense` if any of the values is one, and else a scalar."""
    operands: list[Operand] = []
    undefined: Any = np.False_
    is_dense = False
    for value, element in zip(values, elements):
        is_dense |= isinstance(value, Dense)
        dense = as_dense(value, element)
        operands.append(Operand(dense.data, dense.undefined, element))
        undefined = undefined | dense.undefined
    data = formula(*operands)
    if isinstance(data, Partial):
        data, undefined = data.data, undefined | data.poison
    if is_dense:
        return Dense(result.fit(data), undefined)
    return UNDEFINED if undefined else result.fit(data).item()


def combine(name: str, element: Element, *values: Any) -> Any:
    """Applies the op of this name to values of one type."""
    return apply(FORMULAS[name], values, [element] * len(values), element)


def _check_shapes(machine: Machine, op: Any, args: Values) -> None:
    if isinstance(op.results[0].type, DENSE_TYPES):
        first, *others = (arg for arg in args if isinstance(arg, Dense))
        machine.admit(first.shape, element_of(op.results[0].type))
        for other in others:
            check_same_shape(first.shape, other.shape)


def _elementwise(machine: Machine, op: Any, args: Values, *per_result: Formula) -> Values:
    _check_shapes(machine, op, args)
    elements = [element_of(operand.type) for operand in op.operands]
    return tuple(
        apply(formula, args, elements, element_of(result.type))
        for formula, result in zip(per_result, op.results)
    )


@runs(*FORMULAS)
def _formula(machine: Machine, op: Any, args: Values) -> Values:
    if (mode := op.properties.get("roundingmode")) is not None and mode.value.data != 0:
        raise CannotRun("it rounds only to the nearest even")
    name = name_of(op)
    if second := formulas.SECOND_RESULTS.get(name):
        return _elementwise(machine, op, args, FORMULAS[name], second)
    return _elementwise(machine, op, args, FORMULAS[name])


@runs("arith.cmpi", "arith.cmpf")
def _compare(machine: Machine, op: Any, args: Values) -> Values:
    table = _INTEGER_PREDICATES if op.name == "arith.cmpi" else formulas.FLOAT_PREDICATES
    return _elementwise(machine, op, args, table[op.predicate.value.data])


@runs("index.cmp")
def _compare_indices(machine: Machine, op: Any, args: Values) -> Values:
    return _elementwise(machine, op, args, formulas.INTEGER_PREDICATES[op.pred.data.value])


@runs("arith.fptosi", "arith.fptoui")
def _to_integer(machine: Machine, op: Any, args: Values) -> Values:
    width, signed = element_of(op.results[0].type).width, op.name == "arith.fptosi"
    return _elementwise(machine, op, args, partial(formulas.to_integer, width=width, signed=signed))


@runs("arith.bitcast", "tensor.bitcast", "complex.bitcast")
def _bitcast(machine: Machine, op: Any, args: Values) -> Values:
    target = element_of(op.results[0].type)
    return _elementwise(machine, op, args, partial(formulas.reinterpret, target=target))


@runs("arith.select")
def _select(machine: Machine, op: Any, args: Values) -> Values:
    condition, chosen, other = args
    type = op.results[0].type
    if not isinstance(condition, Dense):
        if condition is not UNDEFINED:
            return (chosen if condition else other,)
        if isinstance(type, DENSE_TYPES):
            return (machine.tensor(type, chosen.shape),)
        return (known(condition) if isinstance(type, ShapedType) else UNDEFINED,)
    _check_shapes(machine, op, args)
    chosen, other = as_dense(chosen, element_of(type)), as_dense(other, element_of(type))
    undefined = np.where(condition.data, chosen.undefined, other.undefined) | condition.undefined
    return (Dense(np.where(condition.data, chosen.data, other.data), undefined),)


@runs("arith.constant", "index.constant", "index.bool.constant")
def _constant(machine: Machine, op: Any, args: Values) -> Values:
    if op not in machine.constants:
        if isinstance(type := op.results[0].type, ShapedType):
            machine.admit(type.get_shape(), element_of(type))
        machine.constants[op] = constant(op.value)
    return (machine.constants[op],)


@runs("complex.constant")
def _complex_constant(machine: Machine, op: Any, args: Values) -> Values:
    return (complex(*map(constant, op.get_attr_or_prop("value"))),)


@runs("index.sizeof")
def _index_width(machine: Machine, op: Any, args: Values) -> Values:
    return (64,)


LANEWISE = frozenset(HANDLERS.keys() - _BEFORE)
"""The ops above, which take a `Dense` wherever they take a scalar."""


@runs("ub.poison")
def _poison(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    if not isinstance(type, DENSE_TYPES):
        return (UNDEFINED,)
    if not isinstance(type, ShapedType) or not type.has_static_shape():
        raise CannotRun(f"poison of type {type} has no shape")
    return (machine.tensor(type, type.get_shape()),)


@runs("ub.unreachable", "llvm.unreachable")
def _unreachable(machine: Machine, op: Any, args: Values) -> Values:
    raise undefined_behaviour("is reached")


_ATOMIC_KINDS = (
    "addf addi andi assign maximumf maxnumf maxsi maxui minimumf minnumf minsi minui "
    "mulf muli ori xori"
).split()


def atomic_kind(number: int) -> str:
    """The arith op that `memref.atomic_rmw` and `affine.parallel` mean by this number."""
    return f"arith.{_ATOMIC_KINDS[number]}"
