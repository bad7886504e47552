"""The sizes of the results of views, reshapes and copies."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr
from xdsl.ir import OpResult
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufopt.interfaces.elements import groups_of
from xdsl_bufopt.interfaces.extents import Extent, ResultExtents
from xdsl_bufopt.interfaces.slices import Index, Slice, integers, shape_of


class SameExtents(ResultExtents):
    def factors(self, result: OpResult, dim: int) -> Sequence[Extent]:
        return [Extent(result.op.operands[result.index], dim)]


class TrailingSizes(ResultExtents):
    """The op's last operands are the dynamic sizes of its result."""

    def factors(self, result: OpResult, dim: int) -> Sequence[Index]:
        return [result.op.operands[-shape_of(result)[dim:].count(DYNAMIC_INDEX)]]


class StatedSizes(ResultExtents):
    def factors(self, result: OpResult, dim: int) -> Sequence[Index]:
        return [Slice.of(result.op, result).sizes[dim]]


class ExpandedSizes(ResultExtents):
    def factors(self, result: OpResult, dim: int) -> Sequence[Index]:
        sizes = integers(result.op.properties["static_output_shape"])
        if sizes[dim] != DYNAMIC_INDEX:
            return [sizes[dim]]
        return [result.op.operands[-sizes[dim:].count(DYNAMIC_INDEX)]]


class CollapsedSizes(ResultExtents):
    def factors(self, result: OpResult, dim: int) -> Sequence[Extent]:
        return [Extent(result.op.operands[0], n) for n in groups_of(result.op)[dim]]


class PermutedSizes(ResultExtents):
    def factors(self, result: OpResult, dim: int) -> Sequence[Extent]:
        map = cast(AffineMapAttr, result.op.get_attr_or_prop("permutation")).data
        return [Extent(result.op.operands[0], cast(AffineDimExpr, map.results[dim]).position)]
