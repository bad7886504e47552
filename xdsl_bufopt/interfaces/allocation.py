"""Ops that make and free buffers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, NoneAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import OpTrait

from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index

BY_HAND = "bufferization.manual_deallocation"
OFFSET = "bufopt.offset"
"""On an allocation: the address that planning has given it."""
ARENA = "bufopt.arena"
"""On an argument of a function: it is an arena that the caller provides."""


@dataclass(frozen=True)
class Allocation(OpTrait):
    """
    The op does nothing but return a new buffer with undefined contents. Its `index` operands
    are its dynamic sizes, and then the symbols of its layout.
    """

    on_stack: bool = False


@dataclass(frozen=True)
class Deallocation(OpTrait):
    """The op does nothing but free its one operand."""

    is_standard: bool = False
    """Whether it and `memref.dealloc` can stand in for one another."""


@dataclass(frozen=True)
class FreedBy(OpTrait):
    """Names the `Deallocation` op for the buffers that this op makes. Passes add no other."""

    op: type[Operation]


class Reallocation(OpTrait):
    """The op moves the contents of its first operand to a new buffer, and frees the old one."""


class ConditionalFrees(OpTrait, ABC):
    """
    The op frees each of some buffers if its flag is set and no retained buffer aliases it. Each
    result says whether a retained buffer took one over.
    """

    @abstractmethod
    def operand_lists(self, op: Operation) -> Sequence[Sequence[SSAValue]]:
        """The buffers, their flags, and the retained buffers."""


def is_freed_by_hand(op: Operation) -> bool:
    """Whether the input asks that the op's buffer be left to the program."""
    return BY_HAND in op.attributes


def is_heap_allocation(op: Operation | Block) -> bool:
    trait = trait_of(op, Allocation) if isinstance(op, Operation) else None
    return trait is not None and not trait.on_stack


def is_stack_allocation(op: Operation) -> bool:
    trait = trait_of(op, Allocation)
    return trait is not None and trait.on_stack


def is_standard_free(kind: type[Operation]) -> bool:
    trait = kind.get_trait(Deallocation)
    return trait is not None and trait.is_standard


def makes_standard_buffer(op: Operation | Block) -> bool:
    """Whether `memref.dealloc` can free the op's result."""
    trait = trait_of(op, FreedBy) if isinstance(op, Operation) else None
    return trait is not None and is_standard_free(trait.op)


def extents_of(buffer: SSAValue) -> list[Index] | None:
    """The size of each dimension, if the buffer's type or its `Allocation` op says."""
    if not isinstance(type := buffer.type, MemRefType):
        return None
    if not (needed := (shape := type.get_shape()).count(DYNAMIC_INDEX)):
        return list(shape)
    if not isinstance(op := buffer.owner, Operation) or not has(op, Allocation):
        return None
    given = [value for value in op.operands if isinstance(value.type, IndexType)]
    if len(given) < needed or len(given) > needed and isinstance(type.layout, NoneAttr):
        return None
    sizes = iter(given)
    return [next(sizes) if size == DYNAMIC_INDEX else size for size in shape]
