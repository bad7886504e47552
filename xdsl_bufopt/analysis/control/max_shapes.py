"""The attribute by which a function's argument states the most that its sizes can be."""

from xdsl.dialects.builtin import DenseArrayBase, MemRefType, TensorType, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import CallableOpInterface

from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.interfaces.functions import argument_attribute, has_body, parameters_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import integers
from xdsl_bufopt.support.errors import BufoptError

MAX_SHAPE = "bufopt.max_shape"


def max_shapes(function: Operation) -> dict[SSAValue, tuple[int, ...]]:
    """Those that its arguments state. A malformed one is refused."""
    found: dict[SSAValue, tuple[int, ...]] = {}
    if not has(function, CallableOpInterface) or not has_body(function):
        return found
    for argument in parameters_of(function):
        if (stated := argument_attribute(function, argument.index, MAX_SHAPE)) is None:
            continue
        if fault := _fault(stated, argument.type):
            name = f" (%{argument.name_hint})" if argument.name_hint else ""
            raise BufoptError(
                f"{MAX_SHAPE} of argument {argument.index}{name} of {body_name(function)} {fault}",
                at=function,
            )
        found[argument] = integers(stated)
    return found


def _fault(stated: Attribute, type: Attribute) -> str | None:
    if not isinstance(type, MemRefType | TensorType):
        return f"needs a ranked memref or tensor, not {type}"
    if not isinstance(stated, DenseArrayBase) or stated.elt_type != i64:
        return f"must be an array<i64: ...>, not {stated}"
    sizes, shape = integers(stated), type.get_shape()
    if len(sizes) != len(shape):
        return f"has length {len(sizes)}, but {type} has rank {len(shape)}"
    for dim, (most, size) in enumerate(zip(sizes, shape)):
        if most < max(size, 0):
            return f"is {most} in dimension {dim}, where {type} has at least {max(size, 0)}"
    return None
