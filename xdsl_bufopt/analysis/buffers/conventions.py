"""Whether a caller could tell if the results of a call were copies."""

from __future__ import annotations

from functools import cached_property

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.buffers.frees import EarlierFrees
from xdsl_bufopt.analysis.call_graph import CallGraph, runs_beside_others
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.support.graphs import Partition

_TELLING_FATES = (Fate.FREED, Fate.ESCAPES, Fate.RETURNED, Fate.LOCATED)


class AliasingCallers:
    """Finds the calls of one function that would notice if their results were copies."""

    def __init__(self, program: Program, body: Body, graph: CallGraph) -> None:
        self._program = program
        self._graph = graph
        self._body = body

    def would_notice(self, call: Operation) -> bool:
        aliases = self._program.aliases(self._body)
        summary = self._program.summary(call)
        foreign = {index for index, origin in summary.origins if origin is Origin.FOREIGN}
        aliasing = {result for _, result in (*summary.returned, *summary.shared)} | foreign
        repeats = self._body.place_of(call).scope.loop is not None
        since = -1 if repeats else self._body.position[call]
        passed = (call.operands[argument] for argument, _ in summary.returned)
        if any(self._frees.may_be_freed_before(buffer, call) for buffer in passed):
            return True
        for index in aliasing:
            if (result := call.results[index]) not in aliases.successors:
                continue
            if self._may_race(call, result, since):
                return True
            if not (result.first_use or index in foreign):
                continue
            if any(aliases.fate(result, fate) for fate in _TELLING_FATES):
                return True
            if _copy_changes_strides(result.type):
                return True
            if index in foreign or self._last_writes.get(self._sets.find(result), -1) > since:
                return True
            # Two arguments, or an argument and a global, may be one buffer.
            if self._sets.find(result) in self._reachable_otherwise and self._last_write > since:
                return True
        return False

    def _may_race(self, call: Operation, result: SSAValue, since: int) -> bool:
        """A copy reads every element, also those that other threads or pending work are writing."""
        leader = self._sets.find(result)
        is_shared = leader in self._reachable_otherwise
        if runs_beside_others(self._body, call):
            return is_shared or leader in self._last_writes
        # A wait counts as a write of the buffers of its work.
        is_at_risk = is_shared or self._last_writes.get(leader, -1) > since
        if is_at_risk and self._graph.runs_beside_work(self._body, call):
            return True
        return is_shared and self._body.root in self._graph.concurrent

    @cached_property
    def _frees(self) -> EarlierFrees:
        return EarlierFrees(self._body, self._program.aliases(self._body))

    @cached_property
    def _last_write(self) -> int:
        """A callee or an unknown op may write a buffer that it is not given."""
        body = self._body
        unseen = (op for op in body.ops if self._program.may_write_unseen(op))
        return max([*self._last_writes.values(), *map(body.position.__getitem__, unseen), -1])

    @cached_property
    def _reachable_otherwise(self) -> set[SSAValue]:
        """The leaders of the sets whose buffers may have aliases that the graph does not show."""
        aliases = self._program.aliases(self._body)
        return set(map(self._sets.find, (*aliases.outside_sources(), *aliases.uses[Fate.ESCAPES])))

    @cached_property
    def _sets(self) -> Partition[SSAValue]:
        sets = Partition[SSAValue]()
        for value, successors in self._program.aliases(self._body).successors.items():
            for successor in successors:
                sets.join(value, successor)
        return sets

    @cached_property
    def _last_writes(self) -> dict[SSAValue, int]:
        last: dict[SSAValue, int] = {}
        for value, ops in self._program.aliases(self._body).uses[Fate.WRITTEN].items():
            leader = self._sets.find(value)
            last[leader] = max(last.get(leader, -1), *map(self._body.position.__getitem__, ops))
        return last


def _copy_changes_strides(type: Attribute) -> bool:
    """
    Whether a copy gets strides that are neither contiguous nor those of the original, on which a
    collapse or a cast may rely.

        memref<2x?xf32, strided<[?, 1], offset: 2>>   // does
        memref<2x?xf32, strided<[?, 1], offset: ?>>   // does not: a plain buffer has this type
    """
    if not isinstance(type, MemRefType) or (layout := layouts.layout_of(type)) is None:
        return False
    plain = layouts.identity_type(type, type.memory_space)
    return None in layout.strides and not layouts.can_cast(plain, type)
