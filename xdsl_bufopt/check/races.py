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

    def conflict(self, buffer: Buffer, access: Access) -> Access | None:
        """Records an access, and gives an earlier iteration's that it races with."""
        allocation = buffer.allocation
        # A global is made on first use, which may be in this iteration.
        if allocation.address >= self.private_from and allocation.storage is not Storage.GLOBAL:
            return None
        records = self._first.setdefault(allocation, {})
        if access not in records:
            records[access] = np.zeros(allocation.size, np.int32)
        size = buffer.element.stored.itemsize
        start = 4 * (buffer.base + buffer.offset * size)
        strides = [4 * size * stride for stride in buffer.strides] + [4]
        found = None
        for earlier, record in records.items():
            first = np.ndarray((*buffer.shape, size), np.int32, record, start, strides)
            clashes = earlier is not access or access is Access.WRITE
            if clashes and ((first != 0) & (first != self.iteration)).any():
                found = earlier
            if earlier is access:
                first[first == 0] = self.iteration
        return found
