"""What a memory report holds. Plain data: `dataclasses.asdict` makes JSON of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Amount:
    """A number of bytes, or what is known of it."""

    bytes: int | None
    """`None` if it is unknown."""
    at_least: int
    """The part that is known."""

    @staticmethod
    def of(known_part: int, *, is_all: bool) -> "Amount":
        return Amount(known_part if is_all else None, known_part)

    @staticmethod
    def total(sizes: Iterable[int | None]) -> "Amount":
        sizes = list(sizes)
        return Amount.of(sum(size or 0 for size in sizes), is_all=None not in sizes)

    def __str__(self) -> str:
        if self.bytes is not None:
            return f"{self.bytes:,}"
        return f"at least {self.at_least:,}" if self.at_least else "unknown"


@dataclass(frozen=True)
class Tally:
    """Ops of one kind. Each counts once, however often it runs."""

    count: int
    size: Amount
    count_in_loops: int
    size_in_loops: Amount


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str
    bytes: int | None


@dataclass(frozen=True)
class Peak:
    size: Amount
    buffers: tuple[Buffer, ...]
    """What is held at that point, largest first."""
    notes: tuple[str, ...] = ()
    """Why the size is unknown, or may be too high."""


@dataclass(frozen=True)
class Box:
    """A buffer that is needed from op number `start` until before `stop`."""

    buffer: Buffer
    start: int
    stop: int
    offset: int | None
    """`None` if its size is unknown and the program gives it no place."""
    in_arena: bool = False
    """Whether the offset is the program's own, and not one that the packer proposes."""


@dataclass(frozen=True)
class ArenaUsage:
    name: str
    kind: str
    """`heap`, `global` or `argument`."""
    bytes: int
    lower_bound: int


@dataclass(frozen=True)
class Placed:
    """The stretch of a memory space that the allocations with a `bufopt.offset` use."""

    first_address: int
    size: Amount

    @staticmethod
    def hull(parts: Sequence["Placed"]) -> "Placed | None":
        if not parts:
            return None
        first = min(part.first_address for part in parts)
        end = max(part.first_address + part.size.at_least for part in parts)
        is_all = all(part.size.bytes is not None for part in parts)
        return Placed(first, Amount.of(end - first, is_all=is_all))


@dataclass(frozen=True)
class Layout:
    """The buffers of one memory space. From below: those with addresses, arenas, the rest."""

    memory_space: str | None
    arenas: tuple[ArenaUsage, ...]
    boxes: tuple[Box, ...]
    lower_bound: Amount
    placed: Placed | None = None


@dataclass(frozen=True)
class SpaceUsage:
    """A function's figures for one memory space. A copy counts in the space that it writes."""

    memory_space: str | None
    allocations: Tally
    copies: Tally
    heap_peak: Peak
    lower_bound: Amount
    stack: Amount
    globals: Amount
    placed: Placed | None
    """Those of its callees included."""


@dataclass(frozen=True)
class FunctionUsage:
    name: str
    op_count: int
    allocations: Tally
    copies: Tally
    heap_peak: Peak
    lower_bound: Amount
    """The most heap bytes that are needed at once."""
    stack: Amount
    globals: Amount
    layouts: tuple[Layout, ...]
    tensor_peak: Peak | None
    """The tensor values that are live at once, if the function computes any."""
    tensors: Layout | None
    spaces: tuple[SpaceUsage, ...] = ()
    """Each memory space in which it or a callee has a buffer, or to which it copies."""
