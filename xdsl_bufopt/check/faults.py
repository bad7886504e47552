"""What a run can find, cost and be refused for."""

from dataclasses import dataclass
from enum import Enum

from xdsl.dialects.builtin import StringAttr, UnregisteredOp
from xdsl.ir import Operation

from xdsl_bufopt.support.errors import BufoptError


class FaultKind(Enum):
    USE_AFTER_FREE = "use after free"
    DOUBLE_FREE = "double free"
    BAD_FREE = "bad free"
    USE_AFTER_SCOPE = "use after scope"
    OUT_OF_BOUNDS = "out of bounds"
    WRITE_TO_CONSTANT = "write to constant"
    UNWRITTEN = "unwritten"
    LEAK = "leak"
    OVERLAP = "overlap"
    MISALIGNED = "misaligned"
    RACE = "race"
    UNDEFINED_BEHAVIOUR = "undefined behaviour"


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    message: str


@dataclass(frozen=True)
class RunLimits:
    steps: int = 1_000_000
    """An op is one step, and an op on many elements is more."""
    memory_bytes: int = 1 << 28
    """The most that may be live in buffers at once, and the largest tensor."""


@dataclass
class Counts:
    allocations: int = 0
    """Heap allocations."""
    peak_bytes: int = 0
    """The most heap bytes that were live at once."""
    copies: int = 0
    copied_bytes: int = 0


class CannotRun(BufoptError):
    """An op, type or external function that the interpreter lacks, or a limit that was passed."""


class Trap(BufoptError):
    """A fault that ends the run. The machine adds the op to `detail` and records it."""

    def __init__(self, kind: FaultKind, detail: str) -> None:
        super().__init__(f"{kind.value}: {detail}")
        self.kind = kind
        self.detail = detail


class FailedAssertion(Trap):
    """The program stops itself."""


def undefined_behaviour(detail: str) -> Trap:
    return Trap(FaultKind.UNDEFINED_BEHAVIOUR, detail)


def name_of(op: Operation) -> str:
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def describe(op: Operation | None) -> str:
    """Such as `%a = memref.alloc in @f`. Parsed ops have no line number to give."""
    if op is None:
        return "the caller"
    text = name_of(op)
    if op.results and op.results[0].name_hint:
        text = f"%{op.results[0].name_hint} = {text}"
    elif names := [f"%{value.name_hint}" for value in op.operands if value.name_hint]:
        text = f"{text} {', '.join(names)}"
    parent = op
    while parent is not None:
        if isinstance(name := parent.get_attr_or_prop("sym_name"), StringAttr):
            return f"{text} @{name.data}" if parent is op else f"{text} in @{name.data}"
        parent = parent.parent_op()
    return text
