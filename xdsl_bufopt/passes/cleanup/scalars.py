"""Rules for integers, floats and selections."""

import operator
from collections.abc import Callable
from itertools import product
from math import copysign, isfinite

from xdsl.dialects.builtin import ArrayAttr, FloatAttr, f16, f32, f64, i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from xdsl_bufopt.interfaces.buffers import selection_of
from xdsl_bufopt.interfaces.constants import constant_of, integer_of
from xdsl_bufopt.interfaces.integers import (
    INDEX_WIDTH,
    Binary,
    Formula,
    Operator,
    formula_of,
    width_of,
    wrap,
)
from xdsl_bufopt.passes.cleanup.sweep import Sweep, replace

_O = Operator


def _towards_zero(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_SIGNED: dict[Operator, Callable[[int, int], int]] = {
    _O.ADD: operator.add,
    _O.SUB: operator.sub,
    _O.MUL: operator.mul,
    _O.MIN: min,
    _O.MAX: max,
    _O.FLOORDIV: operator.floordiv,
    _O.CEILDIV: lambda a, b: -(-a // b),
    _O.MOD: operator.mod,
    _O.DIV: _towards_zero,
    _O.REM: lambda a, b: a - b * _towards_zero(a, b),
    _O.SHL: operator.lshift,
    _O.SHR: operator.rshift,
    _O.AND: operator.and_,
    _O.OR: operator.or_,
    _O.XOR: operator.xor,
    _O.EQUAL: operator.eq,
    _O.UNEQUAL: operator.ne,
    _O.LESS: operator.lt,
    _O.AT_MOST: operator.le,
}
_UNSIGNED = {
    _O.UMIN: _O.MIN,
    _O.UMAX: _O.MAX,
    _O.UDIV: _O.FLOORDIV,
    _O.UCEILDIV: _O.CEILDIV,
    _O.UREM: _O.MOD,
    _O.USHR: _O.SHR,
    _O.ULESS: _O.LESS,
    _O.UAT_MOST: _O.AT_MOST,
}
_QUOTIENTS = (_O.FLOORDIV, _O.CEILDIV, _O.DIV)
_COMMUTATIVE = (_O.ADD, _O.MUL, _O.AND, _O.OR, _O.XOR)
_NEUTRAL = {
    **dict.fromkeys((_O.ADD, _O.SUB, _O.OR, _O.XOR, _O.SHL, _O.SHR), 0),
    **dict.fromkeys((_O.MUL, *_QUOTIENTS), 1),
    _O.AND: -1,
}
_ABSORBED = {(_O.MUL, 0): 0, (_O.AND, 0): 0, (_O.OR, -1): -1, (_O.REM, 1): 0, (_O.MOD, 1): 0}
_IDEMPOTENT = (_O.AND, _O.OR, _O.MIN, _O.MAX)
_WITH_ITSELF = {_O.SUB: 0, _O.XOR: 0, _O.EQUAL: 1, _O.UNEQUAL: 0, _O.LESS: 0, _O.AT_MOST: 1}

# A double has over twice the digits of the narrower types, so rounding twice does no harm.
_FLOAT_TYPES = (f16, f32, f64)
_FLOAT_OPS: dict[str, tuple[Callable[[float, float], float], float]] = {
    "arith.addf": (operator.add, -0.0),
    "arith.subf": (operator.sub, 0.0),
    "arith.mulf": (operator.mul, 1.0),
    "arith.divf": (operator.truediv, 1.0),
}
"""Each with the right operand that changes nothing."""


def fold_integers(op: Operation, sweep: Sweep) -> bool:
    if (formula := formula_of(op)) is None:
        return False
    width = width_of(op.operands[0].type) if op.operands else INDEX_WIDTH
    value = _evaluate(formula, width)
    return replace(op, [_simplified(formula, width) if value is None else value])


def fold_floats(op: Operation, sweep: Sweep) -> bool:
    if op.name not in _FLOAT_OPS or op.properties.keys() - {"fastmath"}:
        return False
    function, neutral = _FLOAT_OPS[op.name]
    left, right = map(_float_of, op.operands)
    if left is not None and right is not None:
        return replace(op, [_rounded(function, left, right, op.results[0].type)])
    if _is_same_float(right, neutral):
        return replace(op, op.operands[:1])
    commutes = function in (operator.add, operator.mul)
    return commutes and _is_same_float(left, neutral) and replace(op, op.operands[1:])


def is_misfolded(op: Operation) -> bool:
    """
    Whether xDSL's folder may give another number than the op. It computes on complex numbers in
    doubles and rounds only at the end, and its quotient is wrong for large, small and zero parts.
    """
    if op.dialect_name() != "complex":
        return False
    pairs = [_parts_of(value) for value in op.operands]
    if op.name not in ("complex.add", "complex.sub", "complex.mul") or not all(pairs):
        return True
    for left, right in product(*pairs) if op.name == "complex.mul" else ():
        a, b = left.value.data, right.value.data
        rounded = _rounded(operator.mul, a, b, left.type)
        if rounded is None or rounded.value.data != a * b:
            return True
    return False


def fold_selection(op: Operation, sweep: Sweep) -> bool:
    if not op.results or not (selection := selection_of(op.results[0])):
        return False
    return replace(op, [selected(*selection)])


def selected(condition: SSAValue, first: SSAValue, second: SSAValue) -> SSAValue | None:
    """A value that equals `first` if the condition holds, and else `second`."""
    if (truth := integer_of(condition)) is not None:
        return first if truth else second
    if first is second:
        return first
    is_itself = first.type == i1 and integer_of(first) and integer_of(second) == 0
    return condition if is_itself else None


def _evaluate(formula: Formula, width: int) -> int | None:
    """The signed value before it is wrapped. `None` if it is unknown or undefined."""
    if not isinstance(formula, Binary):
        number = integer_of(formula)
        return number if number is None or isinstance(formula, int) else wrap(number, width)
    numbers: list[int] = []
    for part in (formula.left, formula.right):
        number = _evaluate(part, width)
        if number is None or isinstance(part, Binary) and number != wrap(number, width):
            return None
        numbers.append(number % (1 << width) if formula.operator in _UNSIGNED else number)
    kind, (left, right) = _UNSIGNED.get(formula.operator, formula.operator), numbers
    if kind in (*_QUOTIENTS, _O.REM) and (right == 0 or right == -1 and -left == 1 << width >> 1):
        return None
    if kind is _O.MOD and right <= 0 or kind in (_O.SHL, _O.SHR) and not 0 <= right < width:
        return None
    return int(_SIGNED[kind](left, right))


def _simplified(formula: Formula, width: int) -> SSAValue | int | None:
    """What the formula is whatever its unknown operand may be."""
    if not isinstance(formula, Binary):
        return formula
    kind, left, right = formula
    if kind in _COMMUTATIVE and _evaluate(left, width) is not None:
        left, right = right, left
    if not isinstance(left, SSAValue):
        return None
    kind = _UNSIGNED.get(kind, kind)
    if left is right:
        return left if kind in _IDEMPOTENT else _WITH_ITSELF.get(kind)
    if (number := _evaluate(right, width)) is None:
        return None
    if _NEUTRAL.get(kind) == number:
        return left
    inner = formula_of(left.op) if kind is _O.XOR and isinstance(left, OpResult) else None
    if isinstance(inner, Binary) and inner.operator is kind and isinstance(inner.left, SSAValue):
        return inner.left if _evaluate(inner.right, width) == number else None
    return _ABSORBED.get((kind, number))


def _float_of(value: SSAValue) -> float | None:
    """Python may not keep the bits of a NaN, so only a finite number counts."""
    known = constant_of(value) if value.type in _FLOAT_TYPES else None
    return known.value.data if isinstance(known, FloatAttr) and isfinite(known.value.data) else None


def _parts_of(value: SSAValue) -> list[FloatAttr]:
    """Those of a finite complex constant of one of `_FLOAT_TYPES`, or else none."""
    known = constant_of(value)
    parts = list(known.data) if isa(known, ArrayAttr[FloatAttr]) else []
    return parts if all(p.type in _FLOAT_TYPES and isfinite(p.value.data) for p in parts) else []


def _is_same_float(number: float | None, other: float) -> bool:
    return number is not None and number == other and copysign(1, number) == copysign(1, other)


def _rounded(
    function: Callable[[float, float], float], left: float, right: float, type: Attribute
) -> FloatAttr | None:
    known = next(each for each in _FLOAT_TYPES if each == type)
    try:
        (number,) = known.unpack(known.pack((function(left, right),)), 1)
    except ArithmeticError:
        return None
    return FloatAttr(number, known) if isfinite(number) else None
