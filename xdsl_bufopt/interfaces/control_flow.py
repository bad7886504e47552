"""What xDSL's `RegionBranchOpTrait` cannot say about control flow."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.builder import Builder
from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import OpTrait, RegionSuccessor


class ParallelLoop(OpTrait):
    """Runs of the op's regions may overlap in time."""


class StackScope(OpTrait):
    """Stack buffers allocated in the op's regions die when the region is left."""


class RestoresStack(OpTrait):
    """The op ends the stack buffers that were made since some earlier op saved the stack."""


class HoldsManyBlocks(OpTrait):
    """The op's regions may be split into blocks joined by branches."""


class NeverReached(OpTrait):
    """A terminator that no valid run gets to, so that it leads nowhere."""


class BranchOperands(OpTrait, ABC):
    """A terminator that passes some of its operands to the blocks that it branches to."""

    @abstractmethod
    def forwarded(self, op: Operation, successor: int) -> range:
        """The indices of the operands that become the arguments of `op.successors[successor]`."""

    def condition(self, op: Operation) -> SSAValue | None:
        """An `i1` that picks the first of two successors if it is true."""
        return None


@dataclass(frozen=True)
class RegionOperands(OpTrait):
    """
    A region op, or a terminator in one, that passes operands on to a region successor.

    They become the `successor_inputs` of the region op's `RegionBranchOpTrait`. Without this
    trait, any operand is assumed to reach any input.
    """

    skip: int = 0
    """How many leading operands, such as bounds or a condition, are not passed on."""

    def forwarded(self, op: Operation, successor: RegionSuccessor) -> range:
        """The indices of the operands that are passed to `successor`."""
        return range(self.skip, len(op.operands))


class EntryCondition(OpTrait, ABC):
    """
    An op that can compute beforehand whether it will enter one of its regions or successors.

    This lets an allocation whose size is only valid inside leave, with its size clamped to zero.
    """

    @abstractmethod
    def inputs(self, op: Operation) -> Sequence[SSAValue]:
        """The values that `build` uses."""

    @abstractmethod
    def build(self, op: Operation, target: Region | int, builder: Builder) -> SSAValue:
        """Inserts and returns an `i1`: whether the region, or the successor so numbered, runs."""

    def may_fail(self, op: Operation) -> bool:
        """Whether what `build` inserts may trap, so that it cannot run on other paths."""
        return False


class AffineOperands(OpTrait):
    """The op's `index` operands must remain valid affine dimensions or symbols."""


class MayFail(OpTrait):
    """
    Some operands make the op trap or undefined, so it must stay behind whatever guards it. Without
    this trait, only an op on scalars that xDSL calls speculatable is taken never to fail.
    """

    def may_fail(self, op: Operation) -> bool:
        return True


class MustRun(OpTrait):
    """The op stays although nothing uses it, as a loop does that may never end."""

    def must_run(self, op: Operation) -> bool:
        return True
