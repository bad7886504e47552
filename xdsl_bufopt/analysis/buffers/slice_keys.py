"""Tells when two slices surely have the same bounds."""

from collections.abc import Hashable

from xdsl.ir import OpResult, SSAValue

from xdsl_bufopt.analysis.control.constants import integer_of
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.slices import Index, Slice

_DEEPEST_ARITHMETIC = 3
_ARITHMETIC = ("affine", "arith", "index")


def slice_key(part: Slice, leaves: list[SSAValue] | None = None) -> Hashable:
    """Equal for equal slices. The values that the bounds depend on are added to `leaves`."""
    found = [] if leaves is None else leaves
    bounds = (*part.offsets, *part.sizes, *part.strides)
    return tuple(
        _index_key(index, _DEEPEST_ARITHMETIC, found) for index in bounds
    ), part.kept_dims()


def known(index: Index) -> int | None:
    return index if isinstance(index, int) else integer_of(index)


def _index_key(index: Index, depth: int, leaves: list[SSAValue]) -> Hashable:
    if (number := known(index)) is not None:
        return number
    assert isinstance(index, SSAValue)
    if depth and isinstance(index, OpResult) and not (op := index.op).regions:
        if op.dialect_name() in _ARITHMETIC and own_effects(op) == []:
            operands = tuple(_index_key(value, depth - 1, leaves) for value in op.operands)
            types = tuple(op.operand_types), index.type
            return op.name, index.index, types, frozenset(op.properties.items()), operands
    leaves.append(index)
    return index
