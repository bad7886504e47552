"""The checking heap. Every read, write, allocation and free goes through it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any, cast

import numpy as np
from xdsl.ir import Operation

from xdsl_bufopt.check.buffers import Allocation, Buffer, Storage, reach
from xdsl_bufopt.check.faults import (
    CannotRun,
    Counts,
    Fault,
    FaultKind,
    RunLimits,
    Trap,
    describe,
    name_of,
    undefined_behaviour,
)
from xdsl_bufopt.check.layouts import choose_layout, position_table
from xdsl_bufopt.check.places import OFFSET, Space, space_key, stated
from xdsl_bufopt.check.races import Access, ParallelRun
from xdsl_bufopt.check.values import (
    UNDEFINED,
    Dense,
    Element,
    as_dense,
    buffer_element,
    check_indices,
    check_same_shape,
    check_shape,
    element_of,
    known,
)

_ELEMENTS_PER_STEP = 4096
_ALIGNMENT = 4096
_MALLOC_ALIGNMENT = 16
# Far from the numbers that programs compute with, so that an address is known when it is passed on.
_FIRST_ADDRESS = 0x3A7C5000


class Memory:
    def __init__(self, limits: RunLimits) -> None:
        self.limits = limits
        self.steps_left = limits.steps
        self.op: Operation | None = None
        """The op that is running."""
        self.faults: list[Fault] = []
        self.counts = Counts()
        self.parallel_runs: list[ParallelRun] = []
        self.next_address = _FIRST_ADDRESS
        self._reported: set[tuple[FaultKind, object]] = set()
        self._heap: dict[Allocation, None] = {}
        self._stack: list[Allocation] = []
        self._stored: list[Buffer] = []
        self._spaces: dict[object, Space] = {}
        self._heap_bytes = 0
        self._live_bytes = 0

    def spend(self, steps: int) -> None:
        self.expect(steps)
        self.steps_left -= steps

    def expect(self, steps: int) -> None:
        """Refuses now what is sure to pass the limit later."""
        if steps > self.steps_left:
            raise CannotRun(f"needs more than the limit of {self.limits.steps} steps")

    def admit(self, shape: Sequence[int], element: Element) -> None:
        """Accounts for an array of this shape, before it is made."""
        if any(size < 0 for size in shape):
            raise undefined_behaviour(f"has a negative size in {list(shape)}")
        self._check_room(prod(size or 1 for size in shape) * element.stored.itemsize)
        self.spend(self.cost(shape))

    @staticmethod
    def cost(shape: Sequence[int]) -> int:
        """The steps that work on an array of this shape adds to those of its op."""
        return prod(shape) // _ELEMENTS_PER_STEP

    def _check_room(self, size: int) -> None:
        if size > self.limits.memory_bytes:
            limit = self.limits.memory_bytes
            raise CannotRun(f"needs {size} bytes of memory, more than the limit of {limit}")

    def report(self, kind: FaultKind, detail: str) -> None:
        """Records a fault of the running op, once however often that op runs."""
        if (kind, self.op) not in self._reported:
            self._reported.add((kind, self.op))
            self.faults.append(Fault(kind, f"{describe(self.op)} {detail}"))

    def allocate(
        self,
        type: Any,
        shape: Sequence[int],
        storage: Storage = Storage.HEAP,
        name: str = "",
        gap: int = 0,
    ) -> Buffer:
        """An unwritten buffer with the layout of `type`; see `choose_layout` for `gap`."""
        element = buffer_element(type)
        self.admit(shape, element)
        check_shape(type, shape)
        if (table := position_table(type, shape)) is None:
            offset, strides = choose_layout(type, shape, gap)
            low, high = (0, -offset - 1) if 0 in shape else reach(shape, strides)
        else:
            offset, strides, low, high = 0, (), 0, int(table.max(initial=-1))
        before = max(0, -offset - low)
        size = (before + offset + high + 1) * element.stored.itemsize
        self._check_room(self._live_bytes + size)
        self._live_bytes += size
        data, unwritten = np.zeros(size, np.uint8), np.ones(size, np.uint8)
        allocation = Allocation(storage, name or self.op, self.next_address, size, data, unwritten)
        self.next_address += (size // _ALIGNMENT + 1) * _ALIGNMENT
        if storage is Storage.HEAP:
            self._heap[allocation] = None
            self._heap_bytes += size
            self.counts.allocations += 1
            self.counts.peak_bytes = max(self.counts.peak_bytes, self._heap_bytes)
        elif storage is Storage.STACK:
            self._stack.append(allocation)
        base = before * element.stored.itemsize
        buffer = Buffer(allocation, element, base, offset, tuple(shape), strides, table)
        self.align(buffer, stated(self.op, "alignment"))
        if not name and (address := stated(self.op, OFFSET)) is not None:
            self._place(buffer, space_key(type.memory_space), address)
        return buffer

    def align(self, buffer: Buffer, alignment: int | None) -> None:
        """Gives a new buffer the alignment that MLIR's lowering is sure to give, and no more."""
        size = buffer.element.stored.itemsize
        least = alignment or 1 << (size - 1).bit_length()
        if buffer.allocation.storage is Storage.HEAP:
            least = max(least, _MALLOC_ALIGNMENT)
        buffer.allocation.place = least - buffer.base

    def _place(self, buffer: Buffer, key: object, address: int) -> None:
        allocation, scalar = buffer.allocation, (buffer.element.lane or buffer.element).stored
        natural = scalar.alignment if allocation.size else 1
        if address % (needed := max(stated(self.op, "alignment") or 1, natural)):
            detail = f"lies at address {address}, but needs an alignment of {needed}"
            raise Trap(FaultKind.MISALIGNED, detail)
        allocation.place = address
        allocation.space = self._spaces.setdefault(key, Space(address, self.limits.memory_bytes))
        allocation.space.add(allocation)

    def check_alignment(self, buffer: Buffer, indices: Sequence[int] | None = None) -> None:
        """Holds the running op to the alignment that it states for this element, or the first."""
        if not (alignment := stated(self.op, "alignment")) or not known(buffer).bytes:
            return
        if indices is not None:
            if not all(0 <= known(index) < size for index, size in zip(indices, buffer.shape)):
                # It is out of bounds or masked, and the access will tell which.
                return
            buffer = self.cell(buffer, indices)
        if rest := (buffer.allocation.place + buffer.first_byte) % alignment:
            raise Trap(
                FaultKind.MISALIGNED,
                f"states an alignment of {alignment}, but its address in {buffer.allocation} "
                f"may be {rest} past a multiple of that",
            )

    def holding(self, value: Dense, type: Any, storage: Storage, name: str = "") -> Buffer:
        """A new buffer with these contents. An argument gets gaps where its type allows them."""
        buffer = self.allocate(type, value.shape, storage, name, int(storage is Storage.ARGUMENT))
        # It comes from outside, so any alignment that is stated for its start is believed.
        buffer.allocation.place = -buffer.first_byte
        self.write(buffer, value)
        return buffer

    def free(self, buffer: Buffer, *, on_device: bool = False) -> None:
        allocation = known(buffer).allocation
        on_heap = allocation.storage is Storage.HEAP
        if not (on_heap or allocation.given_up) or allocation.on_device != on_device:
            raise Trap(FaultKind.BAD_FREE, f"frees {allocation}")
        if not allocation.live:
            detail = f"frees {allocation}, already freed by {describe(allocation.ended_by)}"
            raise Trap(FaultKind.DOUBLE_FREE, detail)
        if self.parallel_runs:
            count = allocation.size // buffer.element.stored.itemsize
            self.touch(Buffer(allocation, buffer.element, 0, 0, (count,), (1,)), Access.WRITE)
        if on_heap:
            del self._heap[allocation]
            self._heap_bytes -= allocation.size
        self._end(allocation)

    def _end(self, allocation: Allocation) -> None:
        allocation.live, allocation.ended_by = False, self.op
        allocation.data = allocation.unwritten = None
        self._live_bytes -= allocation.size

    @contextmanager
    def stack_scope(self) -> Iterator[None]:
        depth = len(self._stack)
        yield
        while len(self._stack) > depth:
            self._end(self._stack.pop())

    def check(self, buffer: Buffer, access: Access) -> None:
        """Traps unless every cell of the buffer may be accessed so."""
        allocation = known(buffer).allocation
        if 0 in buffer.shape:
            return
        if not allocation.live:
            end = describe(allocation.ended_by)
            if allocation.storage is not Storage.STACK:
                raise Trap(FaultKind.USE_AFTER_FREE, f"{access.value} {allocation}, freed by {end}")
            detail = f"{access.value} {allocation} after the end of {end}"
            raise Trap(FaultKind.USE_AFTER_SCOPE, detail)
        if allocation.constant and access is not Access.READ:
            raise Trap(FaultKind.WRITE_TO_CONSTANT, f"writes {allocation}, which is constant")
        start, stop = buffer.byte_range()
        if start < 0 or stop > allocation.size:
            detail = f"{access.value} bytes {start} to {stop} of {allocation}"
            raise Trap(FaultKind.OUT_OF_BOUNDS, f"{detail}, which has {allocation.size}")

    def touch(self, buffer: Buffer, access: Access) -> bool:
        """Checks an access and looks for a race. Gives whether the buffer has any cells."""
        self.check(buffer, access)
        if 0 in buffer.shape:
            return False
        if buffer.shape:
            self.admit(buffer.shape, buffer.element)
        for run in self.parallel_runs:
            if earlier := run.conflict(buffer, access):
                self.report(
                    FaultKind.RACE,
                    f"{access.value} a cell of {buffer.allocation} "
                    f"that another iteration of {name_of(run.loop)} {earlier.value}",
                )
            if buffer.allocation.space and access is not Access.READ:
                if other := run.rival(buffer.allocation):
                    self.report(
                        FaultKind.RACE,
                        f"writes {buffer.allocation}, which shares its addresses with {other} "
                        f"of another iteration of {name_of(run.loop)}",
                    )
        return True

    def read(self, buffer: Buffer | Dense, access: Access = Access.READ) -> Dense:
        """A tensor is its own contents, so one implementation of an op serves for both."""
        if isinstance(buffer, Dense):
            return buffer
        buffer = cast(Buffer, known(buffer)).in_scalars()
        if not self.touch(buffer, access):
            return Dense.full(buffer.shape, 0, buffer.element)
        unwritten = buffer.unwritten()
        if space := buffer.allocation.space:
            space.require_kept(buffer, "reads", ~unwritten)
        return Dense(buffer.element.decode(buffer.stored()), unwritten)

    def write(self, buffer: Buffer | Dense, value: Dense, access: Access = Access.WRITE) -> None:
        if isinstance(buffer, Dense):
            raise CannotRun("a tensor cannot be written: return its new value as a result instead")
        buffer = cast(Buffer, known(buffer)).in_scalars()
        if self.touch(buffer, access):
            allocation = buffer.allocation
            if allocation.space:
                allocation.space.take(buffer)
            buffer.put(buffer.element.encode(value.data))
            buffer.mark(value.undefined)
            allocation.holds_buffers |= buffer.element.is_buffer

    def forget(self, buffer: Buffer) -> None:
        """Makes the cells undefined. It is no access by the program, so it cannot fault."""
        allocation = buffer.allocation
        if allocation.live and not allocation.constant and buffer.bytes:
            buffer.in_scalars().mark(True)

    def cell(self, buffer: Buffer, indices: Sequence[int]) -> Buffer:
        check_indices(indices, known(buffer).shape, buffer.allocation)
        return buffer.view(buffer.position(indices), (), ())

    def load(self, buffer: Buffer, indices: Sequence[int], access: Access = Access.READ) -> Any:
        cell = self.read(self.cell(buffer, indices), access)
        if buffer.element.lane:
            return cell
        value = cell.scalar()
        return self._stored[value] if buffer.element.is_buffer and value is not UNDEFINED else value

    def store(
        self, buffer: Buffer, indices: Sequence[int], value: Any, access: Access = Access.WRITE
    ) -> None:
        if isinstance(value, Buffer):
            self._stored.append(value)
            value = len(self._stored) - 1
        self.write(self.cell(buffer, indices), as_dense(value, buffer.element), access)

    def copy(self, source: Buffer, target: Buffer) -> None:
        check_same_shape(known(source).shape, known(target).shape)
        self.write(target, self.read(source))
        if source.overlaps(target) and not source.same_cells(target):
            raise undefined_behaviour(f"copies between overlapping parts of {source.allocation}")
        self.count_copy(source)

    def count_copy(self, buffer: Buffer) -> None:
        self.counts.copies += 1
        self.counts.copied_bytes += buffer.bytes

    def tensor(self, type: Any, shape: Sequence[int], fill: Any = UNDEFINED) -> Dense:
        element = element_of(type)
        self.admit(shape, element)
        return Dense.full(shape, fill, element)

    def report_leaks(self, kept: Iterable[Buffer]) -> None:
        """Reports the live heap buffers that cannot be reached from `kept`."""
        pending = [buffer.allocation for buffer in kept]
        reached: set[Allocation] = set()
        while pending:
            allocation = pending.pop()
            if allocation not in reached:
                reached.add(allocation)
                pending += self._held_by(allocation)
        leaks = (allocation for allocation in self._heap if allocation not in reached)
        for allocation in {leak.origin: leak for leak in leaks}.values():
            self.faults.append(Fault(FaultKind.LEAK, f"{allocation} is never freed"))

    def _held_by(self, allocation: Allocation) -> list[Allocation]:
        if not (allocation.live and allocation.holds_buffers):
            return []
        whole = slice(allocation.size // 8 * 8)
        written = allocation.unwritten[whole].view(np.int64) == 0
        numbers = allocation.data[whole].view(np.int64)[written].tolist()
        return [self._stored[n].allocation for n in numbers if 0 <= n < len(self._stored)]
