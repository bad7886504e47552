"""Analyses every function of a module, each after those that it calls."""

from __future__ import annotations

from collections.abc import Iterable, Set
from functools import cached_property

from xdsl.ir import Operation

from xdsl_bufopt.analysis.callers import alternatives, functions_given_by, symbols_named_by
from xdsl_bufopt.analysis.control.body import Body, isolated_ops
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.names import Names, body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.external import external_tensors
from xdsl_bufopt.analysis.tensors.freed import freed_tensors
from xdsl_bufopt.analysis.tensors.imported import imported_tensors
from xdsl_bufopt.analysis.tensors.kept import keeping_slots
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import ResultStorage
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import DirectCall, has_body, is_function
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.bufferize.conflicts import Conflicts
from xdsl_bufopt.passes.bufferize.decisions import Decisions
from xdsl_bufopt.passes.bufferize.globals import Globals
from xdsl_bufopt.passes.bufferize.graph import Choice, Kind, Tensor, possible_slices
from xdsl_bufopt.passes.bufferize.graph_builder import GraphBuilder
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.passes.bufferize.shared_outputs import updates_of_kept_outputs
from xdsl_bufopt.passes.bufferize.summary import (
    Pairs,
    TensorSummary,
    declared_summary,
    stated_access,
)
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.graphs import components, is_cyclic, reached, settle, spokes


class TensorAnalysis:
    def __init__(
        self, program: Program, settings: Settings, once_empty: Set[Slot] = frozenset()
    ) -> None:
        self.program = program
        self.settings = settings
        self._once_empty = once_empty
        self.decisions: dict[Operation, Decisions] = {}
        """For each body, after those that it calls."""
        self.summaries: dict[Operation, TensorSummary] = {}
        self.recursive: set[Operation] = set()
        self.globals = Globals(program, settings)
        self._external, self._freed = external_tensors(program), freed_tensors(program)
        roots = isolated_ops(program.module)
        self._imported = imported_tensors(program)
        self._called = {program.callee(op) for root in roots for op in program.body(root).calls}
        self.converted = self._converted_functions(roots)
        """The functions whose signature will have buffers in place of tensors."""
        callees = {root: self._converted_callees(program.body(root)) for root in roots}
        for group in components(roots, callees.__getitem__):
            if is_cyclic(group, callees.__getitem__):
                self._analyse_recursive(group, callees)
            else:
                self._analyse(group[0])
        for decisions in self.decisions.values():
            _check_required_writes(decisions)
            for call in decisions.graph.body.calls:
                self._check_alternatives(call)

    def summary_of(self, call: Operation) -> TensorSummary | None:
        callee = self.program.callee(call)
        return None if callee is None else self.summaries.get(callee)

    def _check_alternatives(self, call: Operation) -> None:
        """A call is known by its callee, so a second function that it names may do no more."""
        if (assumed := self.summary_of(call)) is None:
            return
        for function in alternatives(self.program, call):
            if function in self.summaries and not assumed.covers(self.summaries[function]):
                raise BufoptError(
                    f"cannot bufferize {op_name(call)}: it names {body_name(function)}, which "
                    "reads, overwrites or returns its tensors in a way that the callee does not. "
                    "Choose between the two with an scf.if and plain calls",
                    at=call,
                )

    def _keeps(self, slot: Slot) -> bool:
        return slot in self._keeping

    @cached_property
    def _keeping(self) -> Set[Slot]:
        return keeping_slots(self.program)

    def _converted_functions(self, roots: list[Operation]) -> dict[Operation, None]:
        functions = [op for op in roots if is_function(op) and not self.settings.leaves_out(op)]
        if not functions:
            return {}
        # A function that is passed around as a value, or that an unknown op may give tensors to,
        # must keep its type.
        as_values = {
            function
            for root in roots
            for op in self.program.body(root).ops
            for function in functions_given_by(self.program, op) or self._run_on_tensors_by(op)
        }
        return dict.fromkeys(function for function in functions if function not in as_values)

    def _run_on_tensors_by(self, op: Operation) -> Iterable[Operation]:
        if model_of(op) is not None or has(op, DirectCall):
            return ()
        has_tensors = any(map(is_tensor, (*op.operand_types, *op.result_types)))
        return symbols_named_by(self.program, op) if has_tensors else ()

    def _converted_callees(self, body: Body) -> list[Operation]:
        callees = map(self.program.callee, body.calls) if self.converted else ()
        return [callee for callee in callees if callee is not None and callee in self.converted]

    def _analyse_recursive(
        self, group: list[Operation], callees: dict[Operation, list[Operation]]
    ) -> None:
        """Starts from functions that do nothing, and widens until each does no more than said."""
        self.recursive.update(group)
        self.summaries.update(dict.fromkeys(group, TensorSummary()))
        settle(group, callees.__getitem__, self._widen)

    def _widen(self, function: Operation) -> bool:
        before = self.summaries[function]
        self._analyse(function)
        self.summaries[function] = before.widened(self.summaries[function])
        return self.summaries[function] != before

    def _analyse(self, root: Operation) -> None:
        decisions = self._decide(root, ties_iterations=True)
        if _failed_write(decisions):
            # A loop's own result ties its buffer to the one that it started from, so that no copy
            # before the loop can make room for the write.
            untied = self._decide(root, ties_iterations=False)
            decisions = decisions if _failed_write(untied) else untied
        self.decisions[root] = decisions
        decisions.graph.kept_outputs = updates_of_kept_outputs(self.program, decisions.graph)
        if root in self.converted:
            self.summaries[root] = (
                _summarise(root, decisions) if has_body(root) else declared_summary(root)
            )

    def _decide(self, root: Operation, *, ties_iterations: bool) -> Decisions:
        converts, settings = root in self.converted, self.settings
        builder = GraphBuilder(
            self.program.body(root), settings, self.summary_of, converts, self._keeps
        )
        builder.graph.external, builder.graph.freed = self._external, self._freed
        builder.graph.imported, builder.graph.once_empty = self._imported, self._once_empty
        builder.graph.is_called = root in self._called
        self.globals.copy_endangered_loads(builder.graph)
        skips = settings.copy_before_write or body_name(root)[1:] in settings.unanalysed_functions
        return Decisions(builder.graph, settings, skips, ties_iterations)


def _summarise(function: Operation, decisions: Decisions) -> TensorSummary:
    graph = decisions.graph
    returned: dict[int, list[Tensor]] = {}
    for use in (use for op in graph.returns for use in graph.uses[op]):
        returned.setdefault(use.index, []).append(use.tensor)
    upstream = {n: reached(values, lambda t: t.sources) for n, values in returned.items()}
    lasting = (use.tensor for use in graph.all_uses() if use.is_lasting)
    given = (c.use.tensor for c in graph.choices if c.kind is Kind.HAND_OVER and c.in_place)
    read_later, written_later = (
        reached(starts, lambda t: t.sources) for starts in (lasting, given)
    )
    arguments = graph.arguments.items()
    position = {tensor: index for index, tensor in arguments}
    pairs = frozenset((position[t], n) for n in upstream for t in upstream[n] if t in position)
    same = graph.same_buffers(hoping=False) if pairs else {}
    stated = {index: stated_access(function, index) or (False, False) for index, _ in arguments}
    slices = possible_slices(graph) if returned else {}
    return TensorSummary(
        read=frozenset(n for n, t in arguments if stated[n][0] or t.is_needed),
        written=frozenset(n for n, t in arguments if stated[n][1] or t.is_written),
        read_later=frozenset(n for n, tensor in arguments if tensor in read_later),
        written_later=frozenset(n for n, tensor in arguments if tensor in written_later),
        returned=pairs,
        shared=_sharing_pairs(upstream),
        read_only=frozenset(
            index
            for index, tensors in upstream.items()
            if any(
                t.storage in (ResultStorage.READ_ONLY, ResultStorage.EXTERNAL)
                or t in read_later
                or t in written_later
                for t in tensors
            )
        ),
        partial=frozenset(n for n in returned if any(t in slices for t in returned[n])),
        equal=frozenset(
            (argument, result)
            for argument, result in pairs
            if all(same[tensor] is graph.arguments[argument] for tensor in returned[result])
        ),
    )


def _sharing_pairs(upstream: dict[int, dict[Tensor, Tensor]]) -> Pairs:
    """Connects the results that have a tensor upstream in common."""
    results: dict[Tensor, list[int]] = {}
    for index in sorted(upstream) if len(upstream) > 1 else ():
        for tensor in upstream[index]:
            results.setdefault(tensor, []).append(index)
    return frozenset(pair for group in results.values() for pair in spokes(group))


def _failed_write(decisions: Decisions) -> Choice | None:
    """The first that must be in place, and is not."""
    choices = decisions.graph.choices
    return next((c for c in choices if c.kind is Kind.REQUIRED and not c.in_place), None)


def _check_required_writes(decisions: Decisions) -> None:
    if (choice := _failed_write(decisions)) is not None:
        root = decisions.graph.body.root
        raise BufoptError(
            f"cannot bufferize {op_name(choice.use.op)} in {body_name(root)}: it must write "
            f"in place, but {Conflicts(decisions).describe(choice, Names(root))}. "
            "Give it a destination that is writable and not read afterwards",
            at=choice.use.op,
        )
