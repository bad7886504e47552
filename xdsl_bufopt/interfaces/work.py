"""
Work that outlasts the op which starts it, such as a DMA or a queued kernel.

The buffers of such work are live, and are neither moved nor reused, until a wait that surely covers
it on every path. Without one they are kept for good.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation
from xdsl.traits import IsolatedFromAbove, OpTrait, RegionBranchOpTrait

from xdsl_bufopt.interfaces.effects import has_known_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of

KEEPS = "bufopt.keeps"
"""On an argument of a declaration: the call starts work on that buffer."""
WAITS = "bufopt.waits"
"""On a declaration: a call waits for all the work that earlier calls with `KEEPS` have started."""


class Ticket(NamedTuple):
    """Names work. A wait covers the work whose ticket is surely equal to its own."""

    kind: str
    """Any name that the starts and the waits of one mechanism share, such as "dma"."""
    key: tuple[Hashable, ...] | None = None
    """A token, a queue, or a tag with its indices. A wait without one covers all of the kind."""
    is_counted: bool = False
    """Whether a wait ends just one piece of work, so that two with this ticket need two waits."""


LIBRARY_WORK = Ticket(KEEPS)
"""What a call with `KEEPS` starts, and one with `WAITS` waits for."""


class StartsWork(OpTrait, ABC):
    """
    The op starts work on its buffer operands and on the buffers that its regions use. Its effects
    say what that work does; without any, it reads and writes each operand.
    """

    @abstractmethod
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        """A wait for any one of these ends the work. `None` if the op does not return before."""

    def follows(self, op: Operation) -> Sequence[Ticket]:
        """Earlier work that ends before this does, so that a wait for this covers it too."""
        return ()


class StartsOpaqueWork(StartsWork, ABC):
    """Only when its work ends is known. As with an unknown op, its buffer operands escape."""


class WaitsForWork(OpTrait):
    """The op returns only when some work has ended. It keeps none of its operands."""

    def awaited(self, op: Operation) -> Sequence[Ticket]:
        """The work, started before the op, that has ended after it."""
        return ()

    def joined(self, op: Operation) -> Sequence[str]:
        """The kinds of work that end with the op if they start in its regions."""
        return ()

    def stranded(self, op: Operation) -> Sequence[str]:
        """The kinds of work that later waits may miss, as when the op selects another device."""
        return ()


class Synchronizes(OpTrait):
    """
    The op may take or release a lock, as an atomic update may. Other threads can then use any
    buffer that they share with this one, so no access to such a buffer may pass the op.
    """


def is_asynchronous(op: Operation) -> bool:
    trait = trait_of(op, StartsWork)
    return trait is not None and trait.tickets(op) is not None


def may_run_later(op: Operation) -> bool:
    """Whether the op's regions may still run when it has returned."""
    if has(op, StartsWork):
        return is_asynchronous(op)
    states_flow = has(op, RegionBranchOpTrait) and not has(op, IsolatedFromAbove)
    return not states_flow and not has(op, WaitsForWork) and not has_known_effects(op)


def starts_or_waits(op: Operation) -> bool:
    return has(op, StartsWork) or has(op, WaitsForWork)


def counted_tickets(op: Operation) -> list[Ticket]:
    trait = trait_of(op, StartsWork)
    return [ticket for ticket in trait.tickets(op) or () if ticket.is_counted] if trait else []
