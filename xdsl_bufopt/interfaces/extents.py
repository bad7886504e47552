"""How the sizes of an op's result follow from its operands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import OpResult, SSAValue
from xdsl.traits import OpTrait

from xdsl_bufopt.interfaces.slices import Index


class Extent(NamedTuple):
    """The size of one dimension of a buffer or a tensor."""

    value: SSAValue
    dim: int


class ResultExtents(OpTrait, ABC):
    """An `Allocation`, a cast and a view of a `Slice` need not say this."""

    @abstractmethod
    def factors(self, result: OpResult, dim: int) -> Sequence[Index | Extent]:
        """Their product is the size of a dynamic dimension."""
