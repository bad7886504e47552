"""Ops that say exactly which element of their source they take."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr
from xdsl.ir import Operation
from xdsl.traits import OpTrait


def groups_of(reshape: Operation) -> list[list[int]]:
    """The dimensions that an `expand_shape` makes of each one, or a `collapse_shape` joins."""
    groups = cast("ArrayAttr[ArrayAttr[IntegerAttr]]", reshape.properties["reassociation"])
    return [[dim.value.data for dim in group] for group in groups]


class ExtractsElement(OpTrait):
    """The op's result is the element of its first operand, of any rank, that the others index."""


class Regroups(OpTrait):
    """The op splits or merges neighbouring dimensions of its first operand."""

    def groups(self, op: Operation) -> Sequence[Sequence[int]]:
        """For each dimension of the side of lower rank, those of the other side."""
        return groups_of(op)
