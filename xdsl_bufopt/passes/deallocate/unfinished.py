"""The buffers that asynchronous work may still write when their function has returned."""

from collections.abc import Container

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.functions import has_body
from xdsl_bufopt.support.graphs import reached


class Unfinished:
    """
    A copy of such a buffer would miss those writes. Callees are asked about before their callers.

        memref.dma_start %from[%i], %to[%i], %n, %tag[%i]
        return %to                  // may not be copied
        return %from                // may
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._results: dict[Operation, set[int]] = {}

    def buffers(self, body: Body) -> Container[SSAValue]:
        aliases, starts = self._program.aliases(body), self._program.may_start_work
        busy = (value for value, ops in aliases.uses[Fate.ESCAPES].items() if any(map(starts, ops)))
        written = [value for value in busy if aliases.fate(value, Fate.WRITTEN)]
        written += [r for op in body.calls for r in self._given_by(op) if r in aliases.successors]
        found = aliases.downstream(reached(written, aliases.predecessors.__getitem__))
        self._results[body.root] = {
            index for op in body.returns for index, v in enumerate(op.operands) if v in found
        }
        return found

    def _given_by(self, call: Operation) -> list[SSAValue]:
        if (callee := self._program.callee(call)) is None or not has_body(callee):
            return []
        if callee in self._results:
            return [call.results[index] for index in self._results[callee]]
        # The call is recursive.
        return list(call.results) if self._program.may_start_work(call) else []
