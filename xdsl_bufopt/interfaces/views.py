"""Ops that show the memory of another buffer, and chains of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import OpTrait

from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView


@dataclass(frozen=True)
class BufferView(OpTrait):
    """The op's first result is all or part of the memory of one operand."""

    source: int = 0
    """The index of that operand."""
    keeps_address: bool = False
    """Whether `memref.extract_aligned_pointer_as_index` gives the same for both."""
    whole: WholeView | None = None
    """How the view relates to its source, if it shows all of it."""

    def part(self, op: Operation) -> Slice | WholeView | None:
        """What the view shows, if that can be said."""
        return self.whole

    def depends_on_location(self, op: Operation) -> bool:
        """Whether the op would mean something else on a copy with another offset or strides."""
        return False

    def type_on(self, op: Operation, source: MemRefType) -> MemRefType | None:
        """The view's type if its source had that layout instead, where the op allows it."""
        return None

    def byte_offset(self, op: Operation) -> SSAValue | None:
        """Where the view starts, if its source is an array of bytes."""
        return None


class PromisesDistinct(OpTrait):
    """
    For a `BufferView` whose every result is the operand at its position. The op promises that these
    lie in different allocations.
    """


def view_trait(value: SSAValue) -> BufferView | None:
    if isinstance(value, OpResult) and (value.index == 0 or has(value.op, PromisesDistinct)):
        return trait_of(value.op, BufferView)
    return None


def viewed(value: SSAValue) -> SSAValue | None:
    """What the value is a view of. One of the two may be a tensor."""
    trait, result = view_trait(value), cast(OpResult, value)
    return trait and result.op.operands[trait.source + result.index]


def shown_part(value: SSAValue) -> Slice | WholeView | None:
    trait = view_trait(value)
    return trait and trait.part(cast(OpResult, value).op)


def is_cast(value: SSAValue) -> bool:
    trait = view_trait(value)
    return trait is not None and trait.whole is WholeView.SAME


def keeps_allocation(view: SSAValue) -> bool:
    """Whether a view leads back to its allocation, so that this can be freed through it."""
    if (source := viewed(view)) is None or not (is_buffer(source.type) and is_buffer(view.type)):
        return False
    return cast(MemRefType, source.type).memory_space == cast(MemRefType, view.type).memory_space


def base_of(
    value: SSAValue,
    through: Callable[[SSAValue], bool] | None = None,
    known: dict[SSAValue, SSAValue] | None = None,
) -> SSAValue:
    """
    The start of the chain of views that leads to the value, or of those that `through` accepts.
    Many questions that share `known` take linear time together.
    """
    known = {} if known is None else known
    passed: dict[SSAValue, None] = {}
    # In an unreachable block, views may form a cycle.
    while value not in known and value not in passed:
        if (source := viewed(value)) is None or through and not through(value):
            break
        passed[value], value = None, source
    known.update(dict.fromkeys(passed, base := known.get(value, value)))
    return base


def without_casts(buffer: SSAValue) -> SSAValue:
    return base_of(buffer, is_cast)


def bridges_tensor_and_buffer(op: Operation) -> bool:
    view = trait_of(op, BufferView)
    return view is not None and (
        is_tensor(op.results[0].type) or is_tensor(op.operands[view.source].type)
    )
