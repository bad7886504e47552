"""
Whether each write that must be in place reaches the buffer that the program gave to its tensor.

The analysis knows no buffer types, so it cannot tell where the rewrite will copy a buffer for its
layout or memory space. Given those operands, this follows the program's buffers to the writes.
"""

from collections.abc import Iterator, Set
from typing import NamedTuple

from xdsl.ir import Operation, OpResult

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.names import Names, body_name, op_name
from xdsl_bufopt.interfaces.bufferization import ResultStorage
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.graph import Kind, Tensor, TensorGraph, Use
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.graphs import reached, settle


class _Holder(NamedTuple):
    """A tensor that stands for a buffer."""

    root: Operation
    tensor: Tensor
    is_copy: bool = False


def writes_at_risk(analysis: TensorAnalysis) -> list[Use]:
    """The required writes that may be meant for a buffer of the program's, at some remove."""
    return [
        use
        for decisions in analysis.decisions.values()
        for choice in (decisions.graph.choices if decisions.graph.external else ())
        if choice.kind is Kind.REQUIRED
        and (use := choice.use).anchor is use.op
        and use.tensor.value in decisions.graph.external
        and use.tensor.storage is not ResultStorage.EXTERNAL
    ]


class Landings:
    def __init__(self, analysis: TensorAnalysis, copied: Set[Slot]) -> None:
        """`copied` has the operands that are passed on as a copy, for the sake of a type."""
        self._analysis = analysis
        self._copied = copied
        self._graphs = {root: decisions.graph for root, decisions in analysis.decisions.items()}
        self._returns: dict[Operation, dict[int, dict[tuple[int, bool], None]]] = {}
        """For each argument, the results that may stand for it, and whether as a copy."""
        callees = {
            root: [c for op in graph.uses if (c := self._callee(op)) is not None]
            for root, graph in self._graphs.items()
        }
        settle(list(self._graphs), callees.__getitem__, self._summarise)

    def check(self, writes: list[Use]) -> None:
        starts = [
            _Holder(root, tensor)
            for root, graph in self._graphs.items()
            for tensor in graph.tensors
            if tensor.storage is ResultStorage.EXTERNAL
        ]
        found = reached(starts, lambda holder: (*self._heirs(holder), *self._parameters(holder)))
        copies = {holder.tensor: holder for holder in found if holder.is_copy}
        for write in writes:
            last = write
            while last is not None and (holder := copies.get(last.tensor)) is not None:
                if (last := _put_back(self._graphs[holder.root], last)) is None:
                    source = found[holder]
                    assert source.tensor.value is not None
                    lent = Names(source.root).located(source.tensor.value)
                    raise BufoptError(
                        f"cannot bufferize {op_name(write.op)} in {body_name(holder.root)}: it "
                        f"must write the buffer of {lent}, but would go to a copy that is made on "
                        "the way for another layout or memory space. Make a memref its destination"
                    )

    def _callee(self, op: Operation) -> Operation | None:
        callee = self._analysis.program.callee(op)
        return callee if callee in self._analysis.converted else None

    def _summarise(self, root: Operation) -> bool:
        graph, before = self._graphs[root], self._returns.get(root)
        returns = set(graph.returns)
        self._returns[root] = {
            index: {
                (use.index, holder.is_copy or Slot(use.op, use.index) in self._copied): None
                for holder in reached([_Holder(root, argument)], self._heirs)
                for use in holder.tensor.uses
                if use.op in returns and use.index >= 0
            }
            for index, argument in graph.arguments.items()
        }
        return self._returns[root] != before

    def _heirs(self, holder: _Holder) -> Iterator[_Holder]:
        """Those of the same function."""
        root, tensor, is_copy = holder
        if tensor.value is None:
            yield from (_Holder(root, sink, is_copy) for sink in tensor.sinks)
        for use in _passing_uses(tensor):
            passes_copy = is_copy or Slot(use.op, use.index) in self._copied
            if (callee := self._callee(use.op)) is not None:
                equal = self._analysis.summaries[callee].equal
                for index, returns_copy in self._returns.get(callee, {}).get(use.index, ()):
                    result = self._graphs[root].of_value[use.op.results[index]]
                    # The caller goes on with its own buffer in place of such a result.
                    is_own = (use.index, index) in equal
                    yield _Holder(root, result, is_copy if is_own else passes_copy or returns_copy)
            elif use.target is not None:
                yield _Holder(root, use.target, passes_copy)

    def _parameters(self, holder: _Holder) -> Iterator[_Holder]:
        for use in _passing_uses(holder.tensor):
            if (callee := self._callee(use.op)) is not None and callee in self._graphs:
                if (parameter := self._graphs[callee].arguments.get(use.index)) is not None:
                    # What a callee updates is copied back, unless it keeps the buffer.
                    is_lost = use.target is None and Slot(use.op, use.index) in self._copied
                    yield _Holder(callee, parameter, holder.is_copy or is_lost)


def _passing_uses(tensor: Tensor) -> Iterator[Use]:
    return (use for use in tensor.uses if use.choice is None or use.choice.in_place)


def _put_back(graph: TensorGraph, write: Use) -> Use | None:
    """The write that stores the result of this one in the place of which its tensor is a view."""
    places: dict[Tensor, Slice | WholeView | None] = {}
    tensor = write.tensor
    while len(tensor.shows) == 1 and isinstance(value := tensor.value, OpResult):
        view = next((use for use in graph.uses[value.op] if use.target is tensor), None)
        if view is None or view.part is None:
            break
        tensor = view.tensor
        if isinstance(view.part, Slice):
            places[tensor] = view.part
            break
        places[tensor] = WholeView.SAME

    def whole_views(tensor: Tensor) -> Iterator[Tensor]:
        views = (use for use in tensor.uses if isinstance(use.part, WholeView) and not use.choice)
        return (use.target for use in views if use.target and len(use.target.shows) == 1)

    results = reached([write.target] if write.target else [], whole_views)
    for source in (use for result in results for use in result.uses):
        if source.op.parent is write.op.parent and (model := graph.models.get(source.op)):
            for use in graph.uses[source.op]:
                if use.choice and use.choice.writes and use.choice.in_place:
                    is_stored = model.copied_from(use.op, use.index) == source.index
                    if is_stored and use.tensor in places and places[use.tensor] == use.part:
                        return use
    return None
