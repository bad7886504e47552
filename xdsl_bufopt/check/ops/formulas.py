"""
The arithmetic of arith, math, complex and index, on arrays.

A formula takes an `Operand` for each operand and gives an array, which the caller wraps or rounds
to the result's type. Integers are computed in 64 bits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xdsl_bufopt.check.faults import undefined_behaviour
from xdsl_bufopt.check.values import Element


@dataclass(slots=True)
class Operand:
    data: Any
    undefined: Any
    element: Element

    @property
    def width(self) -> int:
        return self.element.width

    @property
    def signed(self) -> Any:
        wide = self.data.astype(np.int64)
        return -wide if self.width == 1 else wide

    @property
    def unsigned(self) -> Any:
        return self.data.astype(np.uint64) & np.uint64(2**self.width - 1)

    @property
    def double(self) -> Any:
        return self.data.astype(np.float64)


class Partial(NamedTuple):
    """A result that is poison in places."""

    data: Any
    poison: Any


Formula = Callable[..., Any]


def _plain(function: Formula) -> Formula:
    return lambda *operands: function(*[operand.data for operand in operands])


def _signed(function: Formula) -> Formula:
    return lambda *operands: function(*[operand.signed for operand in operands])


def _unsigned(function: Formula) -> Formula:
    return lambda *operands: function(*[operand.unsigned for operand in operands])


def _double(function: Formula) -> Formula:
    return lambda *operands: function(*[operand.double for operand in operands])


def _each(function: Formula, dtype: Any) -> Formula:
    """Applies a function of Python numbers, whose integers do not overflow."""
    return lambda *arrays: np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype)


def _division(function: Formula, *, signed: bool, overflows: bool = False) -> Formula:
    def divide(a: Operand, b: Operand) -> Any:
        x, y = (a.signed, b.signed) if signed else (a.unsigned, b.unsigned)
        if ((y == 0) & ~b.undefined).any():
            raise undefined_behaviour("divides by zero")
        lowest = -(2 ** (a.width - 1))
        if overflows and ((x == lowest) & (y == -1) & ~a.undefined & ~b.undefined).any():
            raise undefined_behaviour("overflows in a signed division")
        return function(x, y)

    return divide


def _ceiling(x: Any, y: Any) -> Any:
    return x // y + (x % y != 0)


def _shift(function: Formula) -> Formula:
    return lambda a, b: Partial(function(a, b.unsigned & 63), b.unsigned >= a.width)


def _extreme(larger: bool, *, skips_nan: bool) -> Formula:
    pick = ((np.minimum, np.maximum), (np.fmin, np.fmax))[skips_nan][larger]
    # NumPy does not order the two zeros.
    return _plain(
        lambda x, y: np.where(x == y, np.where(np.signbit(x) == larger, y, x), pick(x, y))
    )


def _integer_power(base: int, power: int) -> int:
    if power < 0:
        return pow(base, -power, 2**64) if abs(base) == 1 else 0
    return pow(base, power, 2**64)


def _round(x: Any) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _fused(x: Any, y: Any, z: Any) -> Any:
    return x.astype(np.longdouble) * y + z


def _high_product(a: Operand, x: Any, y: Any) -> Any:
    return _each(lambda p, q: (int(p) * int(q) >> a.width) % 2**64, np.uint64)(x, y)


def _count(function: Callable[[int, int], int]) -> Formula:
    return lambda a: _each(lambda bits: function(int(bits), a.width), np.int64)(a.unsigned)


def to_integer(a: Operand, width: int, *, signed: bool) -> Partial:
    whole = np.trunc(a.double)
    low, high = (-(2.0 ** (width - 1)), 2.0 ** (width - 1)) if signed else (0.0, 2.0**width)
    fits = (whole >= low) & (whole < high)
    return Partial(np.where(fits, whole, 0).astype(np.int64 if signed else np.uint64), ~fits)


def reinterpret(a: Operand, target: Element) -> Any:
    return target.decode(np.array(a.element.encode(a.data), a.element.stored).view(target.stored))


_INTEGER: dict[tuple[str, str], Formula] = {
    ("addi", "add"): _signed(np.add),
    ("subi", "sub"): _signed(np.subtract),
    ("muli", "mul"): _signed(np.multiply),
    ("andi", "and"): _plain(np.bitwise_and),
    ("ori", "or"): _plain(np.bitwise_or),
    ("xori", "xor"): _plain(np.bitwise_xor),
    ("maxsi", "maxs"): _signed(np.maximum),
    ("minsi", "mins"): _signed(np.minimum),
    ("maxui", "maxu"): _unsigned(np.maximum),
    ("minui", "minu"): _unsigned(np.minimum),
    ("divsi", "divs"): _division(
        lambda x, y: (x - np.fmod(x, y)) // y, signed=True, overflows=True
    ),
    ("floordivsi", "floordivs"): _division(np.floor_divide, signed=True, overflows=True),
    ("ceildivsi", "ceildivs"): _division(_ceiling, signed=True, overflows=True),
    ("remsi", "rems"): _division(np.fmod, signed=True),
    ("divui", "divu"): _division(np.floor_divide, signed=False),
    ("ceildivui", "ceildivu"): _division(_ceiling, signed=False),
    ("remui", "remu"): _division(np.remainder, signed=False),
    ("shli", "shl"): _shift(lambda a, by: a.unsigned << by),
    ("shrui", "shru"): _shift(lambda a, by: a.unsigned >> by),
    ("shrsi", "shrs"): _shift(lambda a, by: a.signed >> by.astype(np.int64)),
    ("index_cast", "casts"): lambda a: a.signed,
    ("index_castui", "castu"): lambda a: a.unsigned,
}
_ARITH: dict[str, Formula] = {
    "addf": _plain(np.add),
    "subf": _plain(np.subtract),
    "mulf": _plain(np.multiply),
    "divf": _plain(np.divide),
    "remf": _plain(np.fmod),
    "negf": _plain(np.negative),
    "maximumf": _extreme(True, skips_nan=False),
    "minimumf": _extreme(False, skips_nan=False),
    "maxnumf": _extreme(True, skips_nan=True),
    "minnumf": _extreme(False, skips_nan=True),
    **dict.fromkeys(("extsi", "trunci", "sitofp"), lambda a: a.signed),
    **dict.fromkeys(("extui", "uitofp"), lambda a: a.unsigned),
    **dict.fromkeys(("extf", "truncf"), lambda a: a.data),
    "addui_extended": _unsigned(np.add),
    "mului_extended": _unsigned(np.multiply),
    "mulsi_extended": _signed(np.multiply),
}
_SAME_IN_NUMPY = (
    "cbrt ceil copysign cos cosh exp exp2 expm1 floor isfinite isinf isnan log log10 log1p log2 "
    "sin sinh sqrt tan tanh trunc"
).split()
_INVERSES = ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")
_MATH: dict[str, Formula] = {
    **{name: _double(getattr(np, name)) for name in _SAME_IN_NUMPY},
    **{f"a{name}": _double(getattr(np, f"arc{name}")) for name in _INVERSES},
    "absf": _plain(np.abs),
    "absi": _signed(np.abs),
    "clampf": _plain(np.clip),
    "ctlz": _count(lambda bits, width: width - bits.bit_length()),
    "cttz": _count(lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width),
    "ctpop": _unsigned(np.bitwise_count),
    "erf": _double(_each(math.erf, np.float64)),
    "erfc": _double(_each(math.erfc, np.float64)),
    "fma": _plain(_fused),
    "fpowi": _double(np.power),
    "ipowi": _signed(_each(lambda x, y: _integer_power(int(x), int(y)), np.uint64)),
    "isnormal": _plain(lambda x: np.isfinite(x) & (np.abs(x) >= np.finfo(x.dtype).tiny)),
    "powf": _double(np.power),
    "round": _double(_round),
    "roundeven": _double(np.rint),
    "rsqrt": lambda a: 1 / a.element.fit(np.sqrt(a.data)),
    "sincos": _double(np.sin),
}


def _from_parts(real: Any, imaginary: Any) -> Any:
    result = np.empty(np.broadcast(real, imaginary).shape, np.complex128)
    result.real, result.imag = real, imaginary
    return result


def _complex(function: Formula) -> Formula:
    return lambda *operands: function(*[each.data.astype(np.complex128) for each in operands])


def _product(x: Any, y: Any) -> Any:
    # NumPy's own product is fused for some layouts only, so it would depend on them.
    return _from_parts(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)


_COMPLEX: dict[str, Formula] = {
    **{
        name: _complex(getattr(np, name))
        for name in "add angle conj cos exp expm1 log log1p sign sin sqrt tan tanh".split()
    },
    "abs": _complex(lambda z: np.hypot(z.real, z.imag)),
    "create": _plain(_from_parts),
    "div": _complex(np.divide),
    "eq": _plain(np.equal),
    "im": _plain(np.imag),
    "mul": _plain(_product),
    "neg": _plain(np.negative),
    "neq": _plain(np.not_equal),
    "pow": _complex(np.power),
    "powi": _complex(np.power),
    "re": _plain(np.real),
    "rsqrt": _complex(lambda z: 1 / np.sqrt(z)),
    "sub": _plain(np.subtract),
}
FORMULAS: dict[str, Formula] = {
    **{f"complex.{name}": formula for name, formula in _COMPLEX.items()},
    **{f"arith.{name}": formula for (name, _), formula in _INTEGER.items()},
    **{f"index.{name}": formula for (_, name), formula in _INTEGER.items()},
    **{f"arith.{name}": formula for name, formula in _ARITH.items()},
    **{f"math.{name}": formula for name, formula in _MATH.items()},
    "vector.fma": _MATH["fma"],
}
SECOND_RESULTS: dict[str, Formula] = {
    "arith.addui_extended": lambda a, b: b.unsigned > np.uint64(2**a.width - 1) - a.unsigned,
    "arith.mului_extended": lambda a, b: _high_product(a, a.unsigned, b.unsigned),
    "arith.mulsi_extended": lambda a, b: _high_product(a, a.signed, b.signed),
    "math.sincos": _double(np.cos),
}

_ORDERS = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
INTEGER_PREDICATES: dict[str, Formula] = {
    "eq": _plain(np.equal),
    "ne": _plain(np.not_equal),
    **{f"s{name}": _signed(order) for name, order in _ORDERS.items()},
    **{f"u{name}": _unsigned(order) for name, order in _ORDERS.items()},
}
"""In the order in which `arith.cmpi` numbers them."""

_ORDERED: list[Formula] = [
    np.equal,
    np.greater,
    np.greater_equal,
    np.less,
    np.less_equal,
    lambda x, y: (x < y) | (x > y),
]


def _or_unordered(test: Formula) -> Formula:
    return lambda x, y: test(x, y) | np.isnan(x) | np.isnan(y)


def _never(x: Any, y: Any) -> Any:
    return (x < y) & False


FLOAT_PREDICATES: list[Formula] = [
    _plain(test)
    for test in (
        _never,
        *_ORDERED,
        lambda x, y: (x == x) & (y == y),
        *map(_or_unordered, _ORDERED),
        _or_unordered(_never),
        lambda x, y: ~_never(x, y),
    )
]
"""In the order in which `arith.cmpf` numbers them."""
