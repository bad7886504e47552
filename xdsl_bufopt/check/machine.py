"""The state of one run, and the table that says what each op does to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, TypeVar

from xdsl.interpreter import Interpreter
from xdsl.ir import Operation, Region

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.calls import Calls
from xdsl_bufopt.check.faults import RunLimits, undefined_behaviour
from xdsl_bufopt.check.memory import Memory
from xdsl_bufopt.check.races import ParallelRun
from xdsl_bufopt.check.symbols import Symbols
from xdsl_bufopt.check.values import Dense, known
from xdsl_bufopt.check.work import Schedule

Values = tuple[Any, ...]
Handler = Callable[["Machine", Any, Values], Any]
"""Gives the op's results or, for a terminator, `ReturnedValues` or a `Successor`."""
HandlerT = TypeVar("HandlerT", bound=Handler)

HANDLERS: dict[str, Handler] = {}


def runs(*names: str) -> Callable[[HandlerT], HandlerT]:
    """Makes the decorated function the meaning of the ops with these names."""

    def add(handler: HandlerT) -> HandlerT:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return add


class Machine(Memory):
    def __init__(self, interpreter: Interpreter, limits: RunLimits) -> None:
        super().__init__(limits)
        self.interpreter = interpreter
        self.globals: dict[Operation, Any] = {}
        self.printed: list[Any] = []
        self.constants: dict[Operation, Any] = {}
        self.call_depth = 0
        self.has_tensors_in_buffers = False
        self.loop_indices: Sequence[Any] = ()
        """What `linalg.index` gives."""
        self.symbols = Symbols(interpreter.module)
        self.schedule = Schedule(self)
        self.calls = Calls()
        self.exposed: dict[int, Buffer] = {}
        """The buffers whose address was taken, by that address."""
        self.is_original = False
        """The run is one that others are held to, so what a pass may change becomes undefined."""
        self.awaited_writes: dict[Operation, Buffer] = {}
        """The ops on tensors whose result the caller expects in a buffer."""
        self.kept_tensors: set[Dense] = set()
        """The arguments that have not gone to `dealloc_tensor`. A copy must be another object."""

    def region(self, region: Region, arguments: Iterable[Any] = ()) -> Values:
        op = self.op
        results = self.interpreter.run_ssacfg_region(region, tuple(arguments))
        self.op = op
        return results

    def grid(self, ranges: Sequence[range]) -> Iterable[tuple[int, ...]]:
        """The points of a loop nest, each of which takes at least a step."""
        count = prod(max(0, -((each.start - each.stop) // each.step)) for each in ranges)
        self.expect(count)
        return product(*ranges) if count else ()

    def in_parallel(self, loop: Operation, ranges: Sequence[range]) -> Iterator[tuple[int, ...]]:
        """The points of a parallel loop. Each has a stack scope and is watched for races."""
        run = ParallelRun(loop)
        self.parallel_runs.append(run)
        for point in self.grid(ranges):
            run.iteration += 1
            run.private_from = self.next_address
            with self.stack_scope():
                yield point
        self.parallel_runs.pop()


def loop_range(lower: int, upper: int, step: int) -> range:
    if known(step) <= 0:
        raise undefined_behaviour(f"has step {step}")
    return range(known(lower), known(upper), step)
