"""Ops that write into destinations given as operands, and those that are loop nests."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import BlockArgument, Operation
from xdsl.ir.affine import AffineMap
from xdsl.traits import OpTrait


@dataclass(frozen=True)
class DestinationStyle(OpTrait):
    """
    The op updates its destinations, or inits: a buffer in place, a tensor by returning a new
    one. The n-th tensor init is the n-th result.
    """

    count: int = 1
    overwrites: bool = False
    """Whether every element of each destination is written, and none is read first."""

    def inits(self, op: Operation) -> range:
        """The operand indices of the destinations; by default the last `count`."""
        return range(len(op.operands) - self.count, len(op.operands))


class Structured(DestinationStyle, ABC):
    """
    A nest of loops around the scalar body in `op.regions[0]`, which ends in a `linalg.yield` of
    one value per init.
    """

    @abstractmethod
    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        """For each operand, the element that an iteration touches. The maps have no symbols."""

    @abstractmethod
    def parallel_dims(self, op: Operation) -> Sequence[bool]:
        """For each loop, whether it is parallel and not a reduction."""

    @abstractmethod
    def body_arguments(self, op: Operation) -> Sequence[BlockArgument | None]:
        """For each operand, its element in the body, or `None` where the body has none."""
