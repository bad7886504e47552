"""Which functions each function may enter, also through function values."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from xdsl.ir import Operation
from xdsl.traits import SymbolTable

from xdsl_bufopt.analysis.callers import Callers, functions_given_by, symbols_held_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.functions import has_body, is_function, takes_a_function
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.graphs import reached


class CallGraph:
    """`None` stands for every function that is used as a value."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._callees: dict[Operation | None, Sequence[Operation | None]] = {}

    def callees(self, function: Operation | None) -> Sequence[Operation | None]:
        if function not in self._callees:
            if function is None:
                found = [op for op in Callers(self._program).named_by if has_body(op)]
            else:
                ops = self._program.body(function).ops
                found = [callee for op in ops for callee in self._entered_by(op)]
            self._callees[function] = found
        return self._callees[function]

    def reached_by(self, calls: Callable[[Body, Operation], bool]) -> Collection[Operation | None]:
        """The functions that the chosen ops may enter, however remotely."""
        ops = (op for body in self._program.bodies() for op in body.ops if calls(body, op))
        return reached((callee for op in ops for callee in self._entered_by(op)), self.callees)

    @cached_property
    def concurrent(self) -> Collection[Operation | None]:
        """The functions that may run while other code does."""
        return {*self.reached_by(runs_beside_others), *self.launched}

    @cached_property
    def launched(self) -> Collection[Operation | None]:
        """
        The functions that may run any number of times at once, because an op such as a kernel
        launch names them or one of their callers.
        """
        program = self._program
        named = (
            symbol
            for body in program.bodies()
            for op in body.ops
            # What a module holds without operands only declares something.
            if op.operands or not has(body.root, SymbolTable)
            if not functions_given_by(program, op)
            for symbol in symbols_held_by(program, op)
        )
        return reached((f for f in named if is_function(f) and has_body(f)), self.callees)

    def _entered_by(self, op: Operation) -> Iterator[Operation | None]:
        if (callee := self._program.callee(op)) is not None and has_body(callee):
            yield callee
        elif takes_a_function(op):
            yield None


def runs_beside_others(body: Body, op: Operation) -> bool:
    scope = body.place_of(op).scope
    return scope.unordered is not None or scope.deferred is not None
