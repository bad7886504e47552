"""Which of the program's own frees are taken over, and which buffers are left to it."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin, escape_reason
from xdsl_bufopt.analysis.buffers.guards import Guards
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import op_name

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
    can_drop: Callable[[Operation], bool],
    cautious: Container[Operation] = (),
) -> Custody:
    """The `cautious` frees are not meant for buffers that the function does not own."""
    custody, guards = Custody(aliases), Guards(body, aliases)
    for value, users in aliases.uses[Fate.ESCAPES].items():
        custody.leave_alone(value, escape_reason(users[0]))
    for value in aliases.sources[Origin.HEAP]:
        if isinstance(value, OpResult) and not can_free(value):
            maker = op_name(value.op)
            custody.leave_alone(value, f"it is not known how to free what {maker} returns")
    for value, users in aliases.uses[Fate.FREED].items():
        is_local = not aliases.may_come_from_outside(value)
        for op in users:
            if not can_drop(op):
                custody.leave_alone(value, f"it may be freed by {op_name(op)}")
            elif not aliases.origin(value, Origin.HEAP):
                custody.leave_alone(value, FREED_BY_PROGRAM)
            elif not (is_local or op in cautious or guards.spares_others(op, value)):
                custody.leave_alone(value, FREED_BY_PROGRAM)
    return custody
