"""Which of the program's own frees are taken over, and which buffers are left to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.lifetimes import escapes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.walk import nested_ops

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
    body: Body,
    aliases: Aliases,
    can_free: Callable[[OpResult], bool],
    is_cautious: Callable[[Operation], bool],
) -> Custody:
    """A cautious free is one that is known to spare buffers which the function does not own."""
    custody = Custody(aliases)
    for value, culprit in escapes(body, aliases).items():
        custody.leave_alone(value, f"it escapes through {op_name(culprit)}")
    for value in aliases.sources[Origin.HEAP]:
        if isinstance(value, OpResult) and not can_free(value):
            maker = op_name(value.op)
            custody.leave_alone(value, f"it is not known how to free what {maker} returns")
    for value, users in aliases.uses[Fate.FREED].items():
        is_local = not any(aliases.origin(value, o) for o in (Origin.ARGUMENT, Origin.FOREIGN))
        for op in users:
            if not isinstance(op, memref.DeallocOp):
                custody.leave_alone(value, f"it may be freed by {op_name(op)}")
            elif not aliases.origin(value, Origin.HEAP) or not (is_local or is_cautious(op)):
                custody.leave_alone(value, FREED_BY_PROGRAM)
    return custody


def guard_of(free: Operation) -> Operation | None:
    """The `scf.if` that does nothing but this free, as under an ownership flag."""
    guard = free.parent_op()
    if not isinstance(guard, scf.IfOp) or guard.results or free.next_op is None:
        return None
    first = free.prev_op if isinstance(free.prev_op, memref.ExtractStridedMetaDataOp) else free
    if first.prev_op is not None or free.next_op.next_op is not None:
        return None
    rest = (op for op in nested_ops(guard)[1:] if op is not first and op is not free)
    return guard if all(isinstance(op, scf.YieldOp) for op in rest) else None
