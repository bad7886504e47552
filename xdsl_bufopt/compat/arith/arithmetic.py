"""Arithmetic on unranked tensors, the `exact` flag, and the float remainder."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.traits import Pure

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.arith.types import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_OR_INDEX_LIKE,
    allow_one_type,
    bool_like,
)
from xdsl_bufopt.compat.editing import allow_types, optional_property, use_format


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder of a float division, with the sign of the dividend."""

    name = "arith.remf"

    traits = traits_def(Pure())


allow_one_type(RemfOp, FLOAT_LIKE)


def unranked_arithmetic() -> None:
    """xDSL's ops refuse unranked tensors."""
    for op in arith.Arith.operations:
        if issubclass(op, arith.SignlessIntegerBinaryOperation | arith.MulExtendedBase):
            allow_one_type(op, INTEGER_OR_INDEX_LIKE)
        elif issubclass(op, arith.FloatingPointLikeBinaryOperation | arith.NegfOp):
            allow_one_type(op, FLOAT_LIKE)

    allow_one_type(arith.AddUIExtendedOp, INTEGER_OR_INDEX_LIKE, but="overflow")
    allow_types(arith.AddUIExtendedOp, overflow=BOOL_LIKE)
    # xDSL's own raises a `ValueError` on `index`.
    journal.replace(
        arith.AddUIExtendedOp,
        "infer_overflow_type",
        staticmethod(lambda input_type: bool_like(input_type)),
    )


def exact_flags() -> None:
    """xDSL lacks the `exact` of divisions and right shifts."""
    for op in (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp):
        optional_property(op, "isExact", UnitAttr)
        use_format(op, "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)")
