"""How an op's results relate to the buffers among its operands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import (
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.traits import OpTrait

from xdsl_bufopt.interfaces.lookup import trait_of

_TENSORS = frozenset((TensorType, UnrankedTensorType))


def is_buffer(type: Attribute) -> bool:
    return type.__class__ is MemRefType or type.__class__ is UnrankedMemRefType


def is_tensor(type: Attribute) -> bool:
    return type.__class__ in _TENSORS


def is_pointer(type: Attribute) -> bool:
    """A type such as `!llvm.ptr`, of any dialect, registered or not."""
    name = type.attr_name.data if isinstance(type, UnregisteredAttr) else type.name
    return name.endswith(".ptr")


def tensor_positions(values: Sequence[SSAValue]) -> list[int]:
    return [index for index, value in enumerate(values) if value.type.__class__ in _TENSORS]


@dataclass(frozen=True)
class BufferCopy(OpTrait):
    """On buffers, the op does nothing but copy the elements of one operand."""

    source: int = 0
    destination: int | None = 1
    """`None` if they go to a new buffer, which the op returns."""


class TakesAnyLayout(OpTrait):
    """The op reaches elements by their indices alone, so any strides will do for its buffers."""


NOFOLD = "bufopt.nofold"
"""Marks a copy that the program asks for, to pack its data or to bring it nearer."""


class StoresScalar(OpTrait):
    """The op does nothing but put its first operand in one or all elements of its second."""


@dataclass(frozen=True)
class SelectsOperand(OpTrait):
    """The op's result is one of its operands, chosen at run time."""

    candidates: tuple[int, ...]
    """The indices of those operands."""
    condition: int | None = None
    """The index of an `i1` operand that picks the first of two candidates if it is true."""


def candidates_of(value: SSAValue) -> list[SSAValue]:
    """The values of which a selected one is one."""
    if isinstance(value, OpResult) and (trait := trait_of(value.op, SelectsOperand)):
        return [value.op.operands[index] for index in trait.candidates]
    return []


def selection_of(value: SSAValue) -> list[SSAValue]:
    """If a condition selects the value: that condition, and the two candidates."""
    if isinstance(value, OpResult) and (trait := trait_of(value.op, SelectsOperand)):
        if trait.condition is not None:
            return [value.op.operands[trait.condition], *candidates_of(value)]
    return []


class InspectsShape(OpTrait):
    """The op looks at the sizes or rank of its operands and at nothing that they hold."""


class YieldsExtent(OpTrait):
    """The op's result is the size of an existing value, so it is a harmless size to allocate."""

    def dimension(self, op: Operation) -> tuple[SSAValue, SSAValue] | None:
        """That value and the number of the dimension, if the op says."""
        return None


class YieldsRank(OpTrait):
    """The op's result is the rank of an existing value, so it is a small size to allocate."""


class YieldsAddress(OpTrait):
    """The op's result is the address at which the memory behind its one operand starts."""


@dataclass(frozen=True)
class YieldsGlobal(OpTrait):
    """The op's result is the buffer of a global."""

    symbol: str
    """The property that names the global."""


class KeepsBuffers(OpTrait):
    """The op may go on using its buffer operands at any later time. See also `StartsWork`."""


class Elementwise(OpTrait):
    """
    Each element of each result depends only on the same element of the shaped operands.
    The op also accepts scalars, so a copy of it on the element types computes one element.
    """


@dataclass(frozen=True)
class BooleanLogic(OpTrait):
    """On two `i1` operands, the op's result is this function of them."""

    function: Callable[[bool, bool], bool]
