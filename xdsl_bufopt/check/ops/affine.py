"""affine."""

from collections.abc import Sequence
from itertools import islice
from math import inf, prod
from typing import Any

from xdsl.ir.affine import AffineConstraintKind, AffineMap

from xdsl_bufopt.check.faults import CannotRun, undefined_behaviour
from xdsl_bufopt.check.machine import Machine, Values, loop_range, runs
from xdsl_bufopt.check.ops.arithmetic import atomic_kind, combine
from xdsl_bufopt.check.ops.vector_access import load_vector, store_vector
from xdsl_bufopt.check.values import UNDEFINED, Element, all_known, element_of, integers, merged


def _evaluate(map: AffineMap, operands: Sequence[Any]) -> Values:
    if any(operand is UNDEFINED for operand in operands):
        return (UNDEFINED,) * len(map.results)
    dims, symbols = operands[: map.num_dims], operands[map.num_dims :]
    try:
        return tuple(_wrap(result.eval(dims, symbols)) for result in map.results)
    except ZeroDivisionError:
        raise undefined_behaviour("divides by zero") from None


def _wrap(index: int) -> int:
    return (index + 2**63) % 2**64 - 2**63


def _subscripts(op: Any, operands: Values) -> Values:
    return operands if op.map is None else _evaluate(op.map.data, operands)


@runs("affine.apply")
def _apply(machine: Machine, op: Any, args: Values) -> Values:
    return _evaluate(op.map.data, args)


@runs("affine.min", "affine.max")
def _extreme(machine: Machine, op: Any, args: Values) -> Values:
    values = _evaluate(op.map.data, args)
    pick = min if op.name == "affine.min" else max
    return (UNDEFINED if values[0] is UNDEFINED else pick(values),)


@runs("affine.load")
def _load(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[0], indices := _subscripts(op, args[1:]))
    return (machine.load(args[0], indices),)


@runs("affine.store")
def _store(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[1], indices := _subscripts(op, args[2:]))
    machine.store(args[1], indices, args[0])
    return ()


@runs("affine.vector_load")
def _load_vector(machine: Machine, op: Any, args: Values) -> Values:
    return load_vector(machine, op, (args[0], *_subscripts(op, args[1:])))


@runs("affine.vector_store")
def _store_vector(machine: Machine, op: Any, args: Values) -> Values:
    return store_vector(machine, op, (*args[:2], *_subscripts(op, args[2:])))


@runs("affine.if")
def _if(machine: Machine, op: Any, args: Values) -> Values:
    condition = op.condition.data
    differences = tuple(each.lhs - each.rhs for each in condition.constraints)
    map = AffineMap(condition.num_dims, condition.num_symbols, differences)
    holds = all(
        value == 0
        or each.kind is (AffineConstraintKind.ge if value > 0 else AffineConstraintKind.le)
        for each, value in zip(condition.constraints, all_known(_evaluate(map, args)))
    )
    return machine.region(op.regions[0 if holds else 1])


def apply_maps(maps: Sequence[AffineMap], args: Values) -> list[Values]:
    """The results of each map, which take the leading operands in turn."""
    rest = iter(args)
    return [
        all_known(_evaluate(map, tuple(islice(rest, map.num_dims + map.num_symbols))))
        for map in maps
    ]


@runs("affine.for")
def _for(machine: Machine, op: Any, args: Values) -> Values:
    lower, upper = apply_maps([op.lowerBoundMap.data, op.upperBoundMap.data], args)
    carried = args[len(args) - len(op.results) :]
    for point in machine.grid([loop_range(max(lower), min(upper), op.step.value.data)]):
        carried = machine.region(op.body, (*point, *carried))
    return carried


def _neutral(kind: str, element: Element) -> Any:
    half = 2 ** (element.width - 1)
    neutral = {
        **dict.fromkeys(("addf", "addi", "ori", "xori", "maxui"), 0),
        **dict.fromkeys(("mulf", "muli"), 1),
        **dict.fromkeys(("andi", "minui"), -1),
        **dict.fromkeys(("maxnumf", "minnumf"), float("nan")),
        **{"maximumf": -inf, "minimumf": inf, "maxsi": -half, "minsi": half - 1},
    }.get(kind.removeprefix("arith."))
    if neutral is None:
        raise CannotRun(f"cannot reduce with {kind}")
    return element.dtype.type(neutral).item()


@runs("affine.parallel")
def _parallel(machine: Machine, op: Any, args: Values) -> Values:
    lower, upper = map(iter, apply_maps([op.lowerBoundsMap.data, op.upperBoundsMap.data], args))
    groups = (integers(op, name) for name in ("lowerBoundsGroups", "upperBoundsGroups", "steps"))
    ranges = [
        loop_range(max(islice(lower, lows)), min(islice(upper, highs)), step)
        for lows, highs, step in zip(*groups)
    ]
    kinds = [atomic_kind(number) for number in integers(op, "reductions")]
    elements = [element_of(type) for type in op.result_types]
    totals = tuple(map(_neutral, kinds, elements))
    for point in machine.in_parallel(op, ranges):
        totals = tuple(map(combine, kinds, elements, totals, machine.region(op.body, point)))
    return totals


def _inner_basis(op: Any, dynamic: Values, rank: int) -> tuple[int, ...]:
    """The sizes of all dimensions but the outermost, which is optional and has no effect."""
    basis = merged(integers(op, "static_basis"), dynamic)
    if any(size <= 0 for size in basis):
        raise undefined_behaviour(f"has the basis {list(basis)}")
    return basis[len(basis) - rank + 1 :]


@runs("affine.delinearize_index")
def _delinearize(machine: Machine, op: Any, args: Values) -> Values:
    rest, indices = args[0], []
    if rest is UNDEFINED:
        return (UNDEFINED,) * len(op.results)
    for size in reversed(_inner_basis(op, args[1:], len(op.results))):
        rest, index = divmod(rest, size)
        indices.append(index)
    return (rest, *reversed(indices))


@runs("affine.linearize_index")
def _linearize(machine: Machine, op: Any, args: Values) -> Values:
    rank = len(op.multi_index)
    if any(index is UNDEFINED for index in args[:rank]):
        return (UNDEFINED,)
    basis = _inner_basis(op, args[rank:], rank)
    return (_wrap(sum(args[dim] * prod(basis[dim:]) for dim in range(rank))),)
