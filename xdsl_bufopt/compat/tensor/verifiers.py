"""Accepts the shapes that MLIR allows and xDSL's verifiers refuse."""

from math import prod

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, UnrankedTensorType
from xdsl.dialects.utils import get_dynamic_index_list, verify_dynamic_index_list
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.traits import ConstantLike
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.compat.editing import allow_types, verifier_of
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.slices import shape_of

_verify_expansion = tensor.ExpandShapeOp.verify_
_verify_exact_padding = tensor.PadOp.verify_


def _verify_reshape(op: tensor.ReshapeOp) -> None:
    source, result = op.source.type, op.result_types[0]
    for type in (source, result):
        if not is_tensor(type):
            raise VerifyException(f"{type} should be of base attribute tensor")
    if get_element_type_or_self(source) != get_element_type_or_self(result):
        raise VerifyException("element types of source and result tensor types should be the same")
    if len(shape_of(op.shape)) != 1:
        raise VerifyException("shape tensor must have a rank one")
    if isinstance(result, UnrankedTensorType):
        return
    sizes = shape_of(op.result)
    is_static = isa(source, TensorType) and source.has_static_shape() and DYNAMIC_INDEX not in sizes
    if is_static and prod(shape_of(op.source)) != prod(sizes):
        raise VerifyException("source and result tensor should have the same number of elements")
    if shape_of(op.shape) != (len(sizes),):
        raise VerifyException("length of shape operand differs from the result's tensor rank")


def unranked_reshape() -> None:
    # The verifier checks these, because xDSL's message for a union of types is another one.
    allow_types(tensor.ReshapeOp, source=Attribute, result=Attribute)
    verifier_of(tensor.ReshapeOp)(_verify_reshape)


def rank_zero_expansion() -> None:
    @verifier_of(tensor.ExpandShapeOp)
    def _(op: tensor.ExpandShapeOp) -> None:
        sizes = op.static_output_shape.get_values()
        # A tensor of rank 0 has no dimension to expand, so its new sizes of 1 belong to no group.
        if shape_of(op.src) or op.reassociation.data or shape_of(op.result) != (1,) * len(sizes):
            _verify_expansion(op)


def _is_variable(amount: SSAValue | int) -> bool:
    if isinstance(amount, OpResult):
        return not amount.op.has_trait(ConstantLike, value_if_unregistered=False)
    return not isinstance(amount, int)


def _states_unknown_sizes(op: tensor.PadOp) -> bool:
    """Whether the padding is well formed, given that a result size may be static anywhere."""
    source, result = shape_of(op.source), shape_of(op.result)
    static_low, static_high = op.static_low.get_values(), op.static_high.get_values()
    if len({*map(len, (source, result, static_low, static_high, op.region.block.args))}) != 1:
        return False
    verify_dynamic_index_list(static_low, op.low, DYNAMIC_INDEX, " in the low padding")
    verify_dynamic_index_list(static_high, op.high, DYNAMIC_INDEX, " in the high padding")
    lows = get_dynamic_index_list(static_low, op.low, DYNAMIC_INDEX)
    highs = get_dynamic_index_list(static_high, op.high, DYNAMIC_INDEX)
    for before, low, high, after in zip(source, lows, highs, result, strict=True):
        if after == DYNAMIC_INDEX:
            if before != DYNAMIC_INDEX and isinstance(low, int) and isinstance(high, int):
                return False
        # xDSL's tests require that a size which varies at both ends is not said to stay the same.
        elif before == after and _is_variable(low) and _is_variable(high):
            return False
    return True


def static_padded_sizes() -> None:
    @verifier_of(tensor.PadOp)
    def _(op: tensor.PadOp) -> None:
        if not _states_unknown_sizes(op):
            _verify_exact_padding(op)
