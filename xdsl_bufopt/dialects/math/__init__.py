from xdsl.dialects import math

from xdsl_bufopt.dialects.arith.types import FLOAT_LIKE, INTEGER_OR_INDEX_LIKE, allow_one_type
from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.dialects.math.ops import (
    ClampFOp,
    ErfcOp,
    IsFiniteOp,
    IsInfOp,
    IsNaNOp,
    IsNormalOp,
    SincosOp,
)
from xdsl_bufopt.dialects.redefinition import allow_types
from xdsl_bufopt.interfaces.buffers import Elementwise

__all__ = [
    "DIALECT",
    "ClampFOp",
    "ErfcOp",
    "IsFiniteOp",
    "IsInfOp",
    "IsNaNOp",
    "IsNormalOp",
    "SincosOp",
]

DIALECT = extended(
    math.Math, (ClampFOp, ErfcOp, IsFiniteOp, IsInfOp, IsNaNOp, IsNormalOp, SincosOp)
)

_ON_FLOATS = (
    math.FloatingPointLikeUnaryMathOperation,
    math.FloatingPointLikeBinaryMathOperation,
    math.FmaOp,
)
_ON_INTEGERS = (
    math.SignlessIntegerLikeUnaryMathOperation,
    math.SignlessIntegerLikeBinaryMathOperation,
)

# xDSL's ops refuse unranked tensors.
for _op in DIALECT.operations:
    add_traits(_op, Elementwise())
    if issubclass(_op, _ON_FLOATS):
        allow_one_type(_op, FLOAT_LIKE)
    elif issubclass(_op, _ON_INTEGERS):
        allow_one_type(_op, INTEGER_OR_INDEX_LIKE)
allow_one_type(math.FPowIOp, FLOAT_LIKE, but="rhs")
allow_types(math.FPowIOp, rhs=INTEGER_OR_INDEX_LIKE)
