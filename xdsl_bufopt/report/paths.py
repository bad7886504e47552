"""
Follows the paths through a function, and carries along each what is known of its flags and of
which buffer a value is. That is what pairs `scf.if %owned { dealloc }` with its allocation.

Paths that know the same are merged into the one that holds most. Knowing less only leaves more
paths possible and more buffers unfreed, so facts may be dropped freely to keep the work linear.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, i1
from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import (
    Edge,
    edges_from,
    first_op_of,
    region_flow,
    states_all_edges,
)
from xdsl_bufopt.analysis.control.spans import Spans
from xdsl_bufopt.interfaces.buffers import BooleanLogic, selection_of
from xdsl_bufopt.interfaces.constants import constant_of, integer_of
from xdsl_bufopt.interfaces.control_flow import BranchOperands
from xdsl_bufopt.interfaces.functions import DirectCall
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.report.storage import Within

_MOST_PATHS = 48
_MOST_FACTS = 32


class Held(NamedTuple):
    """A buffer, by the value at which it first appears."""

    value: SSAValue
    size: int | None
    on_heap: bool


@dataclass(frozen=True, eq=False, slots=True)
class Event:
    """An allocation (+1) or a free (-1), in a list that paths share."""

    held: Held
    sign: int
    previous: Event | None


Fact = bool | Held | None


class Path(NamedTuple):
    facts: Mapping[SSAValue, Fact]
    """For an argument of the function, `True` says that it has been freed."""
    level: int
    history: Event | None

    def knowing(self, values: Sequence[SSAValue], facts: Sequence[Fact]) -> Path:
        return self._replace(facts={**self.facts, **dict(zip(values, facts))})

    def after(self, held: Held, sign: int) -> Path:
        level = self.level + sign * (held.size or 0)
        return Path(self.facts, level, Event(held, sign, self.history))


class Paths:
    def __init__(self, body: Body, aliases: Aliases, spans: Spans, within: Within) -> None:
        self._within = within
        self.body, self.aliases, self.spans = body, aliases, spans
        self.grows = False
        """Whether some loop may hold more after an iteration than before it."""
        self._seen: dict[int, dict[frozenset[tuple[SSAValue, Fact]], Path]] = {}
        self._waiting: dict[int, dict[frozenset[tuple[SSAValue, Fact]], Path]] = {}
        self._queue: list[int] = []
        self._ends: dict[SSAValue, int] = {}

    def follow(self, run: Callable[[Operation, Path], list[Path]]) -> None:
        """`run` gives what an op makes of a path."""
        self._arrive(-1, self.body.ops[0], Path({}, 0, None))
        while self._queue:
            position = heappop(self._queue)
            op = self.body.ops[position]
            for path in self._waiting.pop(position).values():
                for outcome in (p for each in self._compute(op, path) for p in run(op, each)):
                    for target, onward in self._ways_on(op, outcome):
                        if target is not None and target in self.body.position:
                            self._arrive(position, target, onward)

    def fact(self, value: SSAValue, path: Path) -> Fact:
        if value.type == i1:
            constant = integer_of(value)
            return path.facts.get(value) if constant is None else bool(constant)
        if value not in self.aliases.successors:
            return None
        base = self.aliases.base(value)
        if base in self.aliases.sources[Origin.ARGUMENT]:
            return Held(base, None, False)
        is_result = isinstance(base.owner, Operation) and has(base.owner, DirectCall)
        if base in self.aliases.sources[Origin.HEAP] and not is_result:
            return self.allocation(base)
        return path.facts.get(base)

    def allocation(self, value: SSAValue) -> Held:
        return Held(value, allocated_bytes(value) if self._within(value) else 0, True)

    def _arrive(self, origin: int, op: Operation, path: Path) -> None:
        position = self.body.position[op]
        seen = self._seen.setdefault(position, {})
        facts = [(v, f) for v, f in path.facts.items() if f is not None and position < self._end(v)]
        facts = facts[-_MOST_FACTS:]
        if (key := frozenset(facts)) not in seen and len(seen) >= _MOST_PATHS:
            facts, key = [], frozenset[tuple[SSAValue, Fact]]()
        if (known := seen.get(key)) is not None:
            if path.level <= known.level:
                return
            if position <= origin:
                self.grows = True
                return
        if position not in self._waiting:
            heappush(self._queue, position)
        seen[key] = path._replace(facts=dict(facts))
        self._waiting.setdefault(position, {})[key] = seen[key]

    def _end(self, value: SSAValue) -> int:
        """From where on a fact about the value is of no use."""
        if value not in self._ends:
            body, aliases = self.body, self.aliases
            if value in aliases.sources[Origin.ARGUMENT]:
                end = len(body.ops)
            elif value not in aliases.successors:
                end = self.spans.of_uses(value).stop
            elif aliases.fate(value, Fate.FREED) or aliases.fate(value, Fate.RETURNED):
                end = max(self.spans.of_uses(v).stop for v in aliases.views(value))
            else:
                end = 0
            self._ends[value] = end
        return self._ends[value]

    def _cases(self, flag: SSAValue, path: Path) -> list[tuple[bool, Path]]:
        if isinstance(known := self.fact(flag, path), bool):
            return [(known, path)]
        return [(case, path.knowing([flag], [case])) for case in (True, False)]

    def _compute(self, op: Operation, path: Path) -> list[Path]:
        if not op.results:
            return [path]
        result, operands = op.results[:1], op.operands
        if (selection := selection_of(result[0])) and selection[0].type == i1:
            return [
                case.knowing(result, [self.fact(selection[1 if first else 2], case)])
                for first, case in self._cases(selection[0], path)
            ]
        if (logic := trait_of(op, BooleanLogic)) and result[0].type == i1:
            return [
                case.knowing(result, [logic.function(left, right)])
                for left, half in self._cases(operands[0], path)
                for right, case in self._cases(operands[1], half)
            ]
        # What an earlier iteration knew of the results is out of date.
        return [path.knowing(op.results, [None] * len(op.results))]

    def _ways_on(self, op: Operation, path: Path) -> Iterator[tuple[Operation | None, Path]]:
        steers = bool(op.regions) and states_all_edges(op)
        for region in () if steers else op.regions:
            yield first_op_of(region), Path({}, path.level, path.history)
        if not steers and op.next_op is not None:
            yield op.next_op, path
            return
        for edge, case in self._possible_edges(op, path):
            passed = [self.fact(op.operands[index], case) for index in edge.operands or ()]
            facts = passed or [None] * len(edge.inputs)
            yield first_op_of(edge.target), case.knowing(edge.inputs, facts)

    def _possible_edges(self, op: Operation, path: Path) -> Iterator[tuple[Edge, Path]]:
        edges = edges_from(op)
        if (branch := trait_of(op, BranchOperands)) and (condition := branch.condition(op)):
            for first, case in self._cases(condition, path):
                yield edges[0 if first else 1], case
        elif op.regions and (flow := region_flow(op)) is not None:
            constants = [constant_of(value) for value in op.operands]
            flag = op.operands[0] if op.operands and op.operands[0].type == i1 else None
            for taken, case in [(False, path)] if flag is None else self._cases(flag, path):
                if flag is not None:
                    constants[0] = IntegerAttr.from_bool(taken)
                bounds = dict(zip(op.regions, flow.region_invocation_bounds(op, constants)))
                enters = any(r.first_block and times.lower > 0 for r, times in bounds.items())
                for edge in edges:
                    target = edge.target
                    if bounds[target].upper != 0 if isinstance(target, Region) else not enters:
                        yield edge, case
        else:
            scope = self.body.place_of(op).scope
            for edge in edges:
                if edge.target is not scope.region or scope.runs.may_repeat:
                    yield edge, path
