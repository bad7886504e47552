"""Values that an op states to be constant."""

from xdsl.dialects.builtin import (
    IntegerAttr,
)
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.traits import ConstantLike

from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Index


def constant_of(value: SSAValue) -> Attribute | None:
    if isinstance(value, OpResult) and has(value.op, ConstantLike):
        return ConstantLike.get_constant_value(value)
    return None


def integer_of(index: Index) -> int | None:
    if isinstance(index, int):
        return index
    constant = constant_of(index)
    return constant.value.data if isinstance(constant, IntegerAttr) else None
