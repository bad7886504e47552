"""Finds two iterations of a parallel loop that touch one byte, though they run in sequence."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufopt.check.buffers import Allocation, Buffer, Storage


class Access(Enum):
    READ = "reads"
    WRITE = "writes"
    ATOMIC = "updates"


@dataclass(eq=False)
class ParallelRun:
    """One execution of a parallel loop."""

    loop: Operation
    iteration: int = 0
    """Counted from 1."""
    private_from: int = 0
    """Allocations from this address on were made by the current iteration."""
    _first: dict[Allocation, dict[Access, Any]] = field(default_factory=dict)
    """For each byte and kind of access, the first iteration that made it, or 0."""
    _places: dict[tuple[object, int, int], tuple[int, Allocation]] = field(default_factory=dict)
    """For each range of fixed addresses, the first iteration that wrote a buffer there."""

    def rival(self, allocation: Allocation) -> Allocation | None:
        """Records a write at a fixed address, and gives another iteration's buffer there."""
        start, stop = allocation.place, allocation.place + allocation.size
        self._places.setdefault((allocation.space, start, stop), (self.iteration, allocation))
        for (space, low, high), (iteration, other) in self._places.items():
            if space is allocation.space and low < stop and start < high:
                if iteration != self.iteration and other is not allocation:
                    return other
        return None

    def conflict(self, buffer: Buffer, access: Access) -> Access | None:
        """Records an access, and gives an earlier iteration's that it races with."""
        allocation = buffer.allocation
        # A global is made on first use, which may be in this iteration.
        if allocation.address >= self.private_from and allocation.storage is not Storage.GLOBAL:
            return None
        records = self._first.setdefault(allocation, {})
        if access not in records:
            records[access] = np.zeros(allocation.size, np.int32)
        found = None
        for earlier, record in records.items():
            bytes, where = buffer.each_byte(record)
            first = bytes[where]
            clashes = earlier is not access or access is Access.WRITE
            if clashes and ((first != 0) & (first != self.iteration)).any():
                found = earlier
            if earlier is access:
                bytes[where] = np.where(first == 0, self.iteration, first)
        return found
