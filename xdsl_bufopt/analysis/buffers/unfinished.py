"""The buffers that asynchronous work may still write when their function has returned."""

from collections.abc import Container
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.references import references_in
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.buffers import YieldsGlobal, is_buffer
from xdsl_bufopt.interfaces.functions import (
    DirectCall,
    has_body,
)
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.work import StartsOpaqueWork, is_asynchronous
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
        aliases = self._program.aliases(body)

        def starts(op: Operation) -> bool:
            if has(op, StartsOpaqueWork):
                return op in aliases.unawaited or self._program.leavers.may_be_entered_by(op)
            return self._may_start(op)

        escapes, foreign = aliases.uses[Fate.ESCAPES], aliases.sources[Origin.FOREIGN]
        busy = (value for value, ops in escapes.items() if any(map(starts, ops)))
        written = [value for value in busy if aliases.fate(value, Fate.WRITTEN)]
        names: set[_GlobalName] = set()
        if self._leaves_unseen_work(body):
            names.add(None)
        for op in aliases.unawaited:
            # A region may fetch a global itself, and then captures nothing.
            inner = (v for each in nested_ops(op)[1:] for v in each.results if v in foreign)
            written += (value for value in inner if aliases.fate(value, Fate.WRITTEN))
        for call in body.calls:
            left = self._left_by(call)
            written += (r for n in left.results if (r := call.results[n]) in aliases.successors)
            names |= left.globals
        sources = reached(written, aliases.predecessors.__getitem__)
        names.update(_global_of(value) for value in sources if value in foreign)
        found = aliases.downstream(sources)
        if not all(starts(op) for value in found for op in escapes.get(value, ())):
            names.add(None)
        if None in names:
            escaped = (value for value in escapes if aliases.fate(value, Fate.WRITTEN))
            found |= aliases.downstream(reached(escaped, aliases.predecessors.__getitem__))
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

    def _may_start(self, op: Operation) -> bool:
        return self._program.may_hold_for_work(op) or self._program.leavers.may_be_entered_by(op)

    def _leaves_unseen_work(self, body: Body) -> bool:
        """Whether work may go on writing memory for which the function has no value."""
        program = self._program
        aliases = program.aliases(body)
        keepers = {op for ops in aliases.uses[Fate.ESCAPES].values() for op in ops}
        for op in aliases.unawaited:
            if has(op, DirectCall) and (kept := program.summary(op).kept):
                # An address that was followed from its buffer makes that buffer escape here.
                is_address = not all(is_buffer(op.operands[index].type) for index in kept)
                if is_address and op not in keepers:
                    return True
            elif has(op, StartsOpaqueWork):
                # It may run the function that it names, or a region that is a body of its own.
                held = (*op.properties.values(), *op.attributes.values())
                if op.regions or any(True for _ in references_in(held)):
                    return True
            elif is_asynchronous(op):
                calls = (inner for inner in nested_ops(op) if has(inner, DirectCall))
                if any(map(program.may_write_unseen, calls)):
                    return True
        return bool(program.leavers) and any(map(program.leavers.may_be_entered_by, body.ops))

    def _left_by(self, call: Operation) -> _Left:
        callee = self._program.callee(call)
        if callee is not None and has_body(callee):
            if callee in self._left:
                return self._left[callee]
            # The call is recursive.
            if self._program.may_start_work(call) or self._program.leavers:
                return _Left(set(range(len(call.results))), {None})
        return _Left(set(), set())


def _global_of(value: SSAValue) -> _GlobalName:
    if isinstance(value, OpResult) and (trait := trait_of(value.op, YieldsGlobal)):
        return value.op.get_attr_or_prop(trait.symbol)
    return None


def _may_be(name: _GlobalName, names: set[_GlobalName]) -> bool:
    return name is None or None in names or name in names
