"""Which of the program's own frees are taken over, and which buffers are left to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin, escape_reason
from xdsl_bufopt.analysis.control.edges import arms_of
from xdsl_bufopt.analysis.control.safety import is_bookkeeping, is_pure
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has

FREED_BY_PROGRAM = "the program frees it itself"


@dataclass
class Custody:
    """
    A free is dropped, and worked out anew, if all that it can free is ours to manage. That is how
    a buffer that the program frees on one path comes to be freed on the others.
    """

    aliases: Aliases
    reasons: dict[SSAValue, str] = field(default_factory=dict)
    """Why a buffer, and all that may become it, is left alone."""
    _tainted: set[SSAValue] = field(default_factory=set)
    """What such a buffer may become."""

    def leave_alone(self, value: SSAValue, reason: str) -> None:
        aliases, pending = self.aliases, [(value, reason)]
        while pending:
            value, reason = pending.pop()
            if value in self.reasons or value not in aliases.successors:
                continue
            self.reasons[value] = reason
            pending += [(source, reason) for source in aliases.predecessors[value]]
            if value in aliases.sources[Origin.HEAP]:
                freed = (v for v in self._taint(value) if v in aliases.uses[Fate.FREED])
                pending += [(v, FREED_BY_PROGRAM) for v in freed]

    def _taint(self, source: SSAValue) -> Iterable[SSAValue]:
        pending = [source]
        while pending:
            if (value := pending.pop()) not in self._tainted:
                self._tainted.add(value)
                pending += self.aliases.successors[value]
                yield value

    def redundant_frees(self) -> list[Operation]:
        frees = self.aliases.uses[Fate.FREED]
        return [op for value, ops in frees.items() if value not in self.reasons for op in ops]


def find_custody(
    aliases: Aliases,
    can_free: Callable[[OpResult], bool],
    can_drop: Callable[[Operation], bool],
    is_cautious: Callable[[Operation], bool],
) -> Custody:
    """
    A cautious free is one that is known to spare buffers which the function does not own.

        %b = arith.select %c, %new, %argument
        scf.if %c { memref.dealloc %b }       // taken over: the guard spares the argument
        memref.dealloc %b                     // left, with %new: it may free the argument
    """
    custody = Custody(aliases)
    for value, users in aliases.uses[Fate.ESCAPES].items():
        custody.leave_alone(value, escape_reason(users[0]))
    for value in aliases.sources[Origin.HEAP]:
        if isinstance(value, OpResult) and not can_free(value):
            maker = op_name(value.op)
            custody.leave_alone(value, f"it is not known how to free what {maker} returns")
    for value, users in aliases.uses[Fate.FREED].items():
        is_local = not any(aliases.origin(value, o) for o in (Origin.ARGUMENT, Origin.FOREIGN))
        for op in users:
            if not can_drop(op):
                custody.leave_alone(value, f"it may be freed by {op_name(op)}")
            elif not aliases.origin(value, Origin.HEAP) or not (is_local or is_cautious(op)):
                custody.leave_alone(value, FREED_BY_PROGRAM)
    return custody


def guard_of(free: Operation) -> Operation | None:
    """The condition that holds nothing but this free, as under an ownership flag."""
    guard = free.parent_op()
    if guard is None or guard.results or free.next_op is None or not arms_of(guard):
        return None
    view = free.prev_op
    first = view if view is free.operands[0].owner and view and is_bookkeeping(view) else free
    if first.prev_op is not None or free.next_op.next_op is not None:
        return None
    rest = (op for op in nested_ops(guard)[1:] if op is not first and op is not free)
    is_empty = all(has(op, IsTerminator) and is_pure(op) for op in rest)
    return guard if is_empty and own_effects(guard) == [] else None
