"""How an op's results relate to the buffers among its operands."""

from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType, TensorType, UnrankedMemRefType, UnrankedTensorType
from xdsl.ir import Attribute
from xdsl.traits import OpTrait


def is_buffer(type: Attribute) -> bool:
    return type.__class__ is MemRefType or type.__class__ is UnrankedMemRefType


def is_tensor(type: Attribute) -> bool:
    return type.__class__ is TensorType or type.__class__ is UnrankedTensorType


@dataclass(frozen=True)
class Allocation(OpTrait):
    """
    The op does nothing but return a new buffer with undefined contents. Its `index` operands
    are sizes or layout symbols.
    """

    on_stack: bool = False


class Deallocation(OpTrait):
    """The op does nothing but free its one operand."""


@dataclass(frozen=True)
class BufferView(OpTrait):
    """The op's first result is all or part of the memory of one operand."""

    source: int = 0
    """The index of that operand."""


@dataclass(frozen=True)
class SelectsOperand(OpTrait):
    """The op's result is one of its operands, chosen at run time."""

    candidates: tuple[int, ...]
    """The indices of those operands."""


class InspectsShape(OpTrait):
    """The op looks at the sizes or rank of its operands and at nothing that they hold."""


class YieldsExtent(OpTrait):
    """The op's result is the size of an existing value, so it is a harmless size to allocate."""


class KeepsBuffers(OpTrait):
    """The op may go on using its buffer operands after it has finished, as a DMA does."""


class Elementwise(OpTrait):
    """
    Each element of each result depends only on the same element of the shaped operands.
    The op also accepts scalars, so a copy of it on the element types computes one element.
    """
