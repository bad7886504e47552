"""Which functions each function may enter, also through function values."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from xdsl.ir import Operation
from xdsl.traits import SymbolTable

from xdsl_bufopt.analysis.callers import Callers, functions_given_by, symbols_held_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.functions import has_body, is_function, takes_a_function
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.graphs import reached


class CallGraph:
    """`None` stands for every function that is used as a value."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._callees: dict[Operation | None, Sequence[Operation | None]] = {}
        self._busy: dict[Operation, Interval | None] = {}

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
        entered = self.reached_by(
            lambda body, op: runs_beside_others(body, op) or self.runs_beside_work(body, op)
        )
        return {*entered, *self.launched}

    def runs_beside_work(self, body: Body, op: Operation) -> bool:
        """Whether work that the body or one of its callees has started may be pending at the op."""
        if body.root not in self._busy:
            self._busy[body.root] = self._stretch_of_work(body)
        if (busy := self._busy[body.root]) is None:
            return False
        repeats = body.place_of(op).scope.loop is not None
        return repeats or busy.start < body.position[op] < busy.stop

    def _stretch_of_work(self, body: Body) -> Interval | None:
        """From the first start to the last wait."""
        aliases, position = self._program.aliases(body), body.position
        endless = [*aliases.unawaited, *filter(self._program.may_leave_work, body.ops)]
        if not (starts := [*aliases.pending, *endless]):
            return None
        ends = [stop for stretches in aliases.pending.values() for _, stop, _ in stretches]
        # The stretches do not reach a wait whose ticket is equal only by arithmetic.
        ends += (position[op] for users in aliases.unnamed_users.values() for op in users)
        stop = len(body.ops) if endless else max(ends, default=0) + 1
        return Interval(min(map(position.__getitem__, starts)), stop)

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
