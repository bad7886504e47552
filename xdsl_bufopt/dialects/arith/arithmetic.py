"""Arithmetic on unranked tensors, the `exact` flag, and the float remainder."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.traits import Pure

from xdsl_bufopt.dialects.arith.types import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_OR_INDEX_LIKE,
    allow_one_type,
    bool_like,
)
from xdsl_bufopt.dialects.formats import use_format
from xdsl_bufopt.dialects.redefinition import allow_types, optional_property


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder of a float division, with the sign of the dividend."""

    name = "arith.remf"

    traits = traits_def(Pure())


for _op in (*arith.Arith.operations, RemfOp):
    if issubclass(_op, arith.SignlessIntegerBinaryOperation | arith.MulExtendedBase):
        allow_one_type(_op, INTEGER_OR_INDEX_LIKE)
    elif issubclass(_op, arith.FloatingPointLikeBinaryOperation | arith.NegfOp):
        allow_one_type(_op, FLOAT_LIKE)

allow_one_type(arith.AddUIExtendedOp, INTEGER_OR_INDEX_LIKE, but="overflow")
allow_types(arith.AddUIExtendedOp, overflow=BOOL_LIKE)
# xDSL's own raises a `ValueError` on `index`.
arith.AddUIExtendedOp.infer_overflow_type = staticmethod(lambda input_type: bool_like(input_type))

for _op in (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp):
    optional_property(_op, "isExact", UnitAttr)
    use_format(_op, "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)")
