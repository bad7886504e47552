"""How the sizes of an op's result follow from its operands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import OpTrait

from xdsl_bufopt.interfaces.buffers import YieldsExtent
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import Index


class Extent(NamedTuple):
    """The size of one dimension of a buffer or a tensor."""

    value: SSAValue
    dim: int


def asked_extent(op: Operation) -> Extent | None:
    """The size that an op like `memref.dim` gives, if its dimension is constant, valid or not."""
    if (trait := trait_of(op, YieldsExtent)) is None or (asked := trait.dimension(op)) is None:
        return None
    return None if (dim := integer_of(asked[1])) is None else Extent(asked[0], dim)


class ResultExtents(OpTrait, ABC):
    """An `Allocation`, a cast and a view of a `Slice` need not say this."""

    @abstractmethod
    def factors(self, result: OpResult, dim: int) -> Sequence[Index | Extent]:
        """Their product is the size of a dynamic dimension."""
