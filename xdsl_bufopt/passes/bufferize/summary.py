"""What a function does with its tensors, as its callers see it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import product

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.analysis.tensors.kept import kept_by_declaration
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import argument_attribute, signature_of
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.graphs import spokes

Positions = frozenset[int]
Pairs = frozenset[tuple[int, int]]

ACCESS = "bufferization.access"
ACCESS_NAMES = {
    (False, False): "none",
    (True, False): "read",
    (False, True): "write",
    (True, True): "read-write",
}
"""By whether the argument is read, and written."""


@dataclass(frozen=True)
class TensorSummary:
    read: Positions = frozenset()
    written: Positions = frozenset()
    read_later: Positions = frozenset()
    """Arguments that may be read after the call."""
    written_later: Positions = frozenset()
    """Arguments that may be written or freed after the call."""
    returned: Pairs = frozenset()
    """An argument, and a result that may share its buffer."""
    shared: Pairs = frozenset()
    """Results that may share a buffer are connected by these pairs."""
    read_only: Positions = frozenset()
    """Results that the caller may not write."""
    partial: Positions = frozenset()
    """Results that may be only a part of a buffer."""
    equal: Pairs = frozenset()
    """An argument, and a result that is exactly its buffer."""

    def widened(self, other: TensorSummary) -> TensorSummary:
        """What either may do. That a result is surely an argument is forgotten."""
        names = [field.name for field in fields(self) if field.name != "equal"]
        return TensorSummary(**{n: getattr(self, n) | getattr(other, n) for n in names})

    def covers(self, other: TensorSummary) -> bool:
        """Whether a caller that expects this is ready for the other too."""
        return self.widened(other) == self.widened(self) and self.equal <= other.equal


def stated_access(function: Operation, index: int) -> tuple[bool, bool] | None:
    """Whether the argument is marked as read, and as written."""
    if (stated := argument_attribute(function, index, ACCESS)) is None:
        return None
    for access, name in ACCESS_NAMES.items():
        if stated == StringAttr(name):
            return access
    raise BufoptError(
        f"{ACCESS} of argument {index} of {body_name(function)} is {stated}, "
        f"but must be one of {', '.join(ACCESS_NAMES.values())}",
        at=function,
    )


def declared_summary(function: Operation) -> TensorSummary:
    """Without a body, a function may also return its arguments, or a constant."""
    type = signature_of(function)
    arguments = [n for n, input in enumerate(type.inputs) if is_tensor(input)]
    results = [n for n, output in enumerate(type.outputs) if is_tensor(output)]
    access = {n: stated_access(function, n) or (True, True) for n in arguments}
    kept = kept_by_declaration(function)
    return TensorSummary(
        read_later=frozenset(kept),
        written_later=frozenset(n for n in kept if access[n][1]),
        read=frozenset(n for n in arguments if access[n][0]),
        written=frozenset(n for n in arguments if access[n][1]),
        returned=frozenset(product(arguments, results)),
        shared=frozenset(spokes(results)),
        read_only=frozenset(results),
    )
