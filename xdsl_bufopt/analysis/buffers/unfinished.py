"""The buffers that asynchronous work may still write when their function has returned."""

from collections.abc import Container
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import YieldsGlobal
from xdsl_bufopt.interfaces.functions import has_body
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.support.graphs import reached

_GlobalName = Attribute | None
"""The name of a global, or `None` for any buffer that comes from out of sight."""


class _Left(NamedTuple):
    """What a function leaves unfinished."""

    results: set[int]
    globals: set[_GlobalName]


class Unfinished:
    """
    A copy of such a buffer would miss those writes. Callees are asked about before their callers.

        memref.dma_start %from[%i], %to[%i], %n, %tag[%i]
        return %to                  // may not be copied
        return %from                // may
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._left: dict[Operation, _Left] = {}

    def buffers(self, body: Body) -> Container[SSAValue]:
        aliases, starts = self._program.aliases(body), self._program.may_start_work
        escapes, foreign = aliases.uses[Fate.ESCAPES], aliases.sources[Origin.FOREIGN]
        busy = (value for value, ops in escapes.items() if any(map(starts, ops)))
        written = [value for value in busy if aliases.fate(value, Fate.WRITTEN)]
        names: set[_GlobalName] = set()
        for call in body.calls:
            left = self._left_by(call)
            written += (r for n in left.results if (r := call.results[n]) in aliases.successors)
            names |= left.globals
        sources = reached(written, aliases.predecessors.__getitem__)
        names.update(_global_of(value) for value in sources if value in foreign)
        found = aliases.downstream(sources)
        if not all(starts(op) for value in found for op in escapes.get(value, ())):
            names.add(None)
        if names:
            found |= aliases.downstream(v for v in foreign if _may_be(_global_of(v), names))
        returned = {n for op in body.returns for n, v in enumerate(op.operands) if v in found}
        self._left[body.root] = _Left(returned, names)
        return found

    def returning_functions(self) -> set[Operation]:
        """The functions that may return such a buffer."""
        program = self._program
        for group in program.callees_first():
            for body in map(program.body, group):
                self.buffers(body)
        return {function for function, left in self._left.items() if left.results}

    def _left_by(self, call: Operation) -> _Left:
        callee = self._program.callee(call)
        if callee is not None and has_body(callee):
            if callee in self._left:
                return self._left[callee]
            # The call is recursive.
            if self._program.may_start_work(call):
                return _Left(set(range(len(call.results))), {None})
        return _Left(set(), set())


def _global_of(value: SSAValue) -> _GlobalName:
    if isinstance(value, OpResult) and (trait := trait_of(value.op, YieldsGlobal)):
        return value.op.get_attr_or_prop(trait.symbol)
    return None


def _may_be(name: _GlobalName, names: set[_GlobalName]) -> bool:
    return name is None or None in names or name in names
