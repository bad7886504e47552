"""Casts of vectors and tensors, their flags, and the casts that xDSL lacks."""

from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import I32, IndexType, IntegerAttr, IntegerType, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyOf,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.compat.arith.syntax import CAST, ROUNDING_MODES, use_syntax
from xdsl_bufopt.compat.arith.types import (
    FLOAT_LIKE,
    INTEGER_LIKE,
    INTEGER_OR_INDEX_LIKE,
    verify_same_shape,
)
from xdsl_bufopt.compat.editing import allow_types, optional_property, verifier_of

_INDEX_CASTABLE = AnyOf.get(INTEGER_OR_INDEX_LIKE, MemRefType.constr(IntegerType | IndexType))


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    """Casts between `index` and an integer, extending with zeros."""

    name = "arith.index_castui"

    input = operand_def(_INDEX_CASTABLE)
    result = result_def(_INDEX_CASTABLE)

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def __init__(self, input: SSAValue | Operation, target_type: Attribute) -> None:
        super().__init__(operands=(input,), result_types=(target_type,))


class _ScalingCast(IRDLOperation):
    input = operand_def(FLOAT_LIKE)
    scale = operand_def(FLOAT_LIKE)
    result = result_def(FLOAT_LIKE)
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)

    traits = traits_def(Pure())

    def __init__(
        self,
        input: SSAValue | Operation,
        scale: SSAValue | Operation,
        target_type: Attribute,
        fastmath: arith.FastMathFlagsAttr | None = None,
    ) -> None:
        super().__init__(
            operands=(input, scale), result_types=(target_type,), properties={"fastmath": fastmath}
        )


@irdl_op_definition
class ScalingExtFOp(_ScalingCast):
    """Widens a float and multiplies it by a scale."""

    name = "arith.scaling_extf"


@irdl_op_definition
class ScalingTruncFOp(_ScalingCast):
    """Divides a float by a scale and narrows it."""

    name = "arith.scaling_truncf"

    roundingmode = opt_prop_def(IntegerAttr[I32])


def _verify_shape(op: IRDLOperation) -> None:
    verify_same_shape(op.operand_types[0], op.result_types[0])


def _verify_rounding(op: IRDLOperation) -> None:
    _verify_shape(op)
    mode = op.properties.get("roundingmode")
    if isinstance(mode, IntegerAttr) and mode.value.data not in range(len(ROUNDING_MODES)):
        raise VerifyException(f"unknown rounding mode {mode.value.data}")


def _element_types(op: Operation) -> list[Attribute]:
    return [get_element_type_or_self(type) for type in (*op.operand_types, *op.result_types)]


def _verify_index_cast(op: IRDLOperation) -> None:
    _verify_shape(op)
    if _element_types(op).count(IndexType()) != 1:
        raise VerifyException(
            f"'{op.name}' op operand type '{op.operand_types[0]}' and result "
            f"type '{op.result_types[0]}' are cast incompatible"
        )


def _added_bits(op: Operation) -> int:
    before, after = cast(list[IntegerType], _element_types(op))
    return after.bitwidth - before.bitwidth


def _verify_widening(op: IRDLOperation) -> None:
    _verify_shape(op)
    if _added_bits(op) <= 0:
        raise VerifyException("Destination bit-width must be larger than the input bit-width")


def _verify_narrowing(op: IRDLOperation) -> None:
    _verify_shape(op)
    if _added_bits(op) >= 0:
        raise VerifyException("Destination bit-width must be smaller than the input bit-width")


use_syntax(ScalingExtFOp, CAST, "fastmath")
use_syntax(ScalingTruncFOp, CAST, "roundingmode", "fastmath")
verifier_of(ScalingExtFOp)(_verify_shape)
verifier_of(ScalingTruncFOp)(_verify_rounding)
verifier_of(IndexCastUIOp)(_verify_index_cast)


def shaped_casts() -> None:
    """Most of xDSL's casts take only scalars."""
    for op, input, result in (
        (arith.ExtFOp, FLOAT_LIKE, FLOAT_LIKE),
        (arith.ExtSIOp, INTEGER_LIKE, INTEGER_LIKE),
        (arith.ExtUIOp, INTEGER_LIKE, INTEGER_LIKE),
        (arith.FPToSIOp, FLOAT_LIKE, INTEGER_LIKE),
        (arith.FPToUIOp, FLOAT_LIKE, INTEGER_LIKE),
        (arith.IndexCastOp, _INDEX_CASTABLE, _INDEX_CASTABLE),
        (arith.SIToFPOp, INTEGER_LIKE, FLOAT_LIKE),
        (arith.TruncFOp, FLOAT_LIKE, FLOAT_LIKE),
        (arith.TruncIOp, INTEGER_LIKE, INTEGER_LIKE),
        (arith.UIToFPOp, INTEGER_LIKE, FLOAT_LIKE),
    ):
        allow_types(op, input=input, result=result)
    verifier_of(arith.ExtFOp, arith.FPToSIOp, arith.FPToUIOp, arith.SIToFPOp, arith.UIToFPOp)(
        _verify_shape
    )
    verifier_of(arith.TruncFOp)(_verify_rounding)
    verifier_of(arith.IndexCastOp)(_verify_index_cast)
    verifier_of(arith.ExtSIOp, arith.ExtUIOp)(_verify_widening)
    verifier_of(arith.TruncIOp)(_verify_narrowing)


def cast_flags() -> None:
    """xDSL's casts have no flags and no rounding mode."""
    optional_property(arith.ExtFOp, "fastmath", arith.FastMathFlagsAttr)
    optional_property(arith.TruncFOp, "fastmath", arith.FastMathFlagsAttr)
    optional_property(arith.TruncFOp, "roundingmode", IntegerAttr[I32])
    optional_property(arith.TruncIOp, "overflowFlags", arith.IntegerOverflowAttr)

    use_syntax(arith.ExtFOp, CAST, "fastmath")
    use_syntax(arith.TruncFOp, CAST, "roundingmode", "fastmath")
    use_syntax(arith.TruncIOp, CAST, "overflowFlags")
