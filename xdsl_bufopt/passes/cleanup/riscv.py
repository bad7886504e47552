"""Where xDSL's patterns for RISC-V constants are right. Elsewhere they are left out."""

import operator
from collections.abc import Callable

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from xdsl_bufopt.analysis.walk import defining_op

_MODULES = tuple(f"xdsl.transforms.canonicalization_patterns.{n}" for n in ("riscv", "riscv_cf"))
_IMMEDIATES = range(-(1 << 11), 1 << 11)
_SIGNED_WORDS = range(-(1 << 31), 1 << 31)
_WORDS = range(-(1 << 31), 1 << 32)
_IN_32_BITS: dict[str, Callable[[int, int], int]] = {
    "AddImmediateConstant": operator.add,
    "AddImmediates": operator.add,
    "AndiImmediate": operator.and_,
    "ElideConstantBranches": lambda a, b: max(a, ~a, b, ~b),
    "MultiplyImmediates": operator.mul,
    "OriImmediate": operator.or_,
    "SubImmediates": operator.sub,
    "XoriImmediate": operator.xor,
}
"""Each with the number that must fit."""
_SIGN_OF_IMMEDIATE = {"AddImmediates": 1, "SubImmediates": -1}


def is_misapplied(pattern: RewritePattern, op: Operation, is_64_bit: bool) -> bool:
    """Whether the pattern may wrap a constant too early, or fail on this op."""
    if type(pattern).__module__ not in _MODULES:
        return False
    name = type(pattern).__name__
    if name.endswith("WithKnownOffset"):
        return _immediate(op) + _immediate(defining_op(op.operands[0])) not in _IMMEDIATES
    sources = op.operands[:2]
    known = [number for number in map(_constant, sources) if number is not None]
    if name in ("BitwiseAndByZero", "BitwiseXorByZero"):
        # It would replace the op twice.
        return known == [0, 0]
    if name not in _IN_32_BITS:
        return False
    if len(known) < len(sources):
        sign = _SIGN_OF_IMMEDIATE.get(name, 0)
        return any(sign * number not in _IMMEDIATES for number in known)
    left, right = [*known, _immediate(op)][:2]
    return _IN_32_BITS[name](left, right) not in (_SIGNED_WORDS if is_64_bit else _WORDS)


def _immediate(op: Operation) -> int:
    immediate = op.get_attr_or_prop("immediate")
    return immediate.value.data if isinstance(immediate, IntegerAttr) else 0


def _constant(value: SSAValue) -> int | None:
    from xdsl.transforms.canonicalization_patterns.riscv import get_constant_value

    return None if (known := get_constant_value(value)) is None else known.value.data
