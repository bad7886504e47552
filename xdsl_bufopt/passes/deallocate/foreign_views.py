"""The buffers that may be a view with a shifted address, which their function did not take."""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.callers import Callers, alternatives
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.functions import has_body, is_parameter, is_private, parameters_of
from xdsl_bufopt.support.graphs import reached


class ForeignViews:
    """Nothing is worked out before it is asked for."""

    def __init__(self, module: Operation) -> None:
        self._program = Program(module)

    @cached_property
    def taken_here(self) -> Container[SSAValue]:
        """Those that may be one of the module's own views."""
        graphs = self._graphs
        views = self._spread(value for graph in graphs for value in graph.shifted)
        sources = [v for graph in graphs for v in graph.shifted if v not in graph.viewed]
        sources += filter(is_parameter, views)
        fates = (Fate.ESCAPES, Fate.SEEN_OUTSIDE)
        if any(value in views for graph in graphs for fate in fates for value in graph.uses[fate]):
            sources += self._outside_sources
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
    def _outside_sources(self) -> list[SSAValue]:
        callers = Callers(self._program)
        called = (function for function, calls in callers.calls.items() if calls)
        closed = {f for f in called if is_private(f) and f not in callers.named_by}
        return [
            value
            for graph in self._graphs
            for value in graph.outside_sources()
            if value in graph.sources[Origin.FOREIGN] or defining_op(value) not in closed
        ]

    def _spread(self, values: Iterable[SSAValue]) -> dict[SSAValue, SSAValue]:
        """The values and all that they may become, in callees too."""

        def heirs(value: SSAValue) -> Iterator[SSAValue]:
            yield from self._successors.get(value, ())
            for use in value.uses:
                if (callee := self._program.callee(use.operation)) and has_body(callee):
                    for function in (callee, *alternatives(self._program, use.operation)):
                        yield from parameters_of(function)[use.index : use.index + 1]

        return reached(values, heirs)
