"""The buffers that may be a view with a shifted address, which their function did not take."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cached_property

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.callers import Callers, alternatives
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.functions import (
    DirectCall,
    FunctionReturn,
    has_body,
    is_parameter,
    is_private,
    parameters_of,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.graphs import reached


class ForeignViews:
    """Nothing is worked out before it is asked for."""

    def __init__(self, module: Operation) -> None:
        self._program = Program(module)

    @cached_property
    def taken_here(self) -> Container[SSAValue]:
        """Those that may be one of the module's own views."""
        views = self._spread(value for graph in self._graphs for value in graph.shifted)
        return self._arrivals(views, lambda _: True)

    @cached_property
    def taken_of_bytes(self) -> Container[SSAValue]:
        """Of those, the ones that lie in another buffer, and that a call or memory passes on."""
        taken = (
            view
            for graph in self._graphs
            for view in graph.shifted
            if view in graph.viewed and _space(view) == _space(graph.viewed[view])
        )
        return self._arrivals(self._spread(taken, into_callers=True), _is_fetched)

    def _arrivals(
        self, views: Collection[SSAValue], may_be_escaped: Callable[[SSAValue], bool]
    ) -> Container[SSAValue]:
        """What the views may become once they have left the function that took them."""
        graphs = self._graphs
        sources = [v for g in graphs for v in g.shifted if v not in g.viewed and v in views]
        sources += filter(is_parameter, views)
        fates = (Fate.ESCAPES, Fate.SEEN_OUTSIDE)
        if any(value in views for graph in graphs for fate in fates for value in graph.uses[fate]):
            sources += filter(may_be_escaped, self._outside_sources)
        return self._spread(sources)

    @cached_property
    def from_outside(self) -> Container[SSAValue]:
        """Those that come from memory or from other code, if the module takes any view."""
        has_view = any(view in graph.viewed for graph in self._graphs for view in graph.shifted)
        return self._spread(self._outside_sources) if has_view else ()

    @cached_property
    def _graphs(self) -> list[Aliases]:
        return [self._program.aliases(body) for body in self._program.bodies()]

    @cached_property
    def _successors(self) -> dict[SSAValue, list[SSAValue]]:
        return {value: heirs for graph in self._graphs for value, heirs in graph.successors.items()}

    @cached_property
    def _callers(self) -> Callers:
        return Callers(self._program)

    @cached_property
    def _outside_sources(self) -> list[SSAValue]:
        callers = self._callers
        called = (function for function, calls in callers.calls.items() if calls)
        closed = {f for f in called if is_private(f) and f not in callers.named_by}
        return [
            value
            for graph in self._graphs
            for value in graph.outside_sources()
            if value in graph.sources[Origin.FOREIGN] or defining_op(value) not in closed
        ]

    def _spread(
        self, values: Iterable[SSAValue], into_callers: bool = False
    ) -> dict[SSAValue, SSAValue]:
        """The values and all that they may become, in callees too."""

        def heirs(value: SSAValue) -> Iterator[SSAValue]:
            yield from self._successors.get(value, ())
            for use in value.uses:
                if (callee := self._program.callee(use.operation)) and has_body(callee):
                    for function in (callee, *alternatives(self._program, use.operation)):
                        yield from parameters_of(function)[use.index : use.index + 1]
                elif into_callers and has(use.operation, FunctionReturn):
                    function = use.operation.parent_op()
                    for call in self._callers.calls.get(function, ()) if function else ():
                        yield from call.results[use.index : use.index + 1]

        return reached(values, heirs)


def _space(value: SSAValue) -> Attribute | None:
    return (
        type.memory_space
        if isinstance(type := value.type, MemRefType | UnrankedMemRefType)
        else None
    )


def _is_fetched(value: SSAValue) -> bool:
    """Whether it comes from memory or a call, unlike an argument, a global or poison."""
    return has(op := defining_op(value), DirectCall) or bool(op.operands)
