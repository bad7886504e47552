"""The math ops and types that xDSL lacks."""

from typing import ClassVar

from xdsl.dialects import math
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from xdsl_bufopt.compat.arith.syntax import TEST, use_syntax
from xdsl_bufopt.compat.arith.types import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_OR_INDEX_LIKE,
    allow_one_type,
    bool_like,
    verify_bool_result,
)
from xdsl_bufopt.compat.editing import allow_types
from xdsl_bufopt.compat.extension import extended

_ON_FLOATS = (
    math.FloatingPointLikeUnaryMathOperation,
    math.FloatingPointLikeBinaryMathOperation,
    math.FmaOp,
)
_ON_INTEGERS = (
    math.SignlessIntegerLikeUnaryMathOperation,
    math.SignlessIntegerLikeBinaryMathOperation,
)
_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict"


@irdl_op_definition
class ErfcOp(math.FloatingPointLikeUnaryMathOperation):
    """The complementary error function."""

    name = "math.erfc"

    traits = traits_def(Pure())


allow_one_type(ErfcOp, FLOAT_LIKE)


class _FloatOp(IRDLOperation):
    T: ClassVar = VarConstraint("T", FLOAT_LIKE)

    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))

    traits = traits_def(Pure())


@irdl_op_definition
class ClampFOp(_FloatOp):
    """The value, or the bound that it exceeds."""

    name = "math.clampf"

    value = operand_def(_FloatOp.T)
    min = operand_def(_FloatOp.T)
    max = operand_def(_FloatOp.T)
    result = result_def(_FloatOp.T)

    assembly_format = f"$value `to` ` ` `[` $min `,` $max `]` {_FLAGS} `:` type($result)"

    def __init__(
        self,
        value: SSAValue | Operation,
        min: SSAValue | Operation,
        max: SSAValue | Operation,
        fastmath: FastMathFlagsAttr | None = None,
    ) -> None:
        super().__init__(
            operands=(value, min, max),
            result_types=(SSAValue.get(value).type,),
            properties={"fastmath": fastmath},
        )


@irdl_op_definition
class SincosOp(_FloatOp):
    """The sine and the cosine."""

    name = "math.sincos"

    operand = operand_def(_FloatOp.T)
    sin = result_def(_FloatOp.T)
    cos = result_def(_FloatOp.T)

    assembly_format = f"$operand {_FLAGS} `:` type($operand)"

    def __init__(
        self, operand: SSAValue | Operation, fastmath: FastMathFlagsAttr | None = None
    ) -> None:
        type = SSAValue.get(operand).type
        super().__init__(
            operands=(operand,), result_types=(type, type), properties={"fastmath": fastmath}
        )


class Classification(_FloatOp):
    """Whether a float is of the kind that the op is named after."""

    operand = operand_def(FLOAT_LIKE)
    result = result_def(BOOL_LIKE)

    def __init__(
        self, operand: SSAValue | Operation, fastmath: FastMathFlagsAttr | None = None
    ) -> None:
        super().__init__(
            operands=(operand,),
            result_types=(bool_like(SSAValue.get(operand).type),),
            properties={"fastmath": fastmath},
        )

    def verify_(self) -> None:
        verify_bool_result(self)


def _classification(kind: str) -> type[Classification]:
    fields = {"name": f"math.is{kind.lower()}", "__module__": __name__}
    op = irdl_op_definition(type(f"Is{kind}Op", (Classification,), fields))
    use_syntax(op, TEST)
    return op


IsFiniteOp = _classification("Finite")
IsInfOp = _classification("Inf")
IsNaNOp = _classification("NaN")
IsNormalOp = _classification("Normal")


DIALECT = extended(
    math.Math, (ClampFOp, ErfcOp, IsFiniteOp, IsInfOp, IsNaNOp, IsNormalOp, SincosOp)
)


def unranked_math() -> None:
    """xDSL's ops refuse unranked tensors."""
    for op in math.Math.operations:
        if issubclass(op, _ON_FLOATS):
            allow_one_type(op, FLOAT_LIKE)
        elif issubclass(op, _ON_INTEGERS):
            allow_one_type(op, INTEGER_OR_INDEX_LIKE)
    allow_one_type(math.FPowIOp, FLOAT_LIKE, but="rhs")
    allow_types(math.FPowIOp, rhs=INTEGER_OR_INDEX_LIKE)
