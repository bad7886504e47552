"""Keeps the mark for manual deallocation on the ops that an op is lowered to."""

from collections.abc import Iterable

from xdsl.ir import Operation

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.allocation import (
    BY_HAND,
    Deallocation,
    is_freed_by_hand,
    is_heap_allocation,
)
from xdsl_bufopt.interfaces.lookup import has


def pass_on_manual_mark(lowered: Operation, made: Iterable[Operation]) -> None:
    """Without it, deallocation would free a buffer that the program frees out of its sight."""
    for outer in made if is_freed_by_hand(lowered) else ():
        for op in nested_ops(outer):
            if is_heap_allocation(op) or has(op, Deallocation):
                op.attributes[BY_HAND] = lowered.attributes[BY_HAND]
