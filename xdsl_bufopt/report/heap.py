"""The most heap bytes that a function holds on any path, its callees included."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import Names, body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import ConditionalFrees, Deallocation, Reallocation
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn, has_body, takes_a_function
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.report.figures import Amount, Buffer, Peak
from xdsl_bufopt.report.paths import Fact, Held, Path, Paths
from xdsl_bufopt.report.storage import Within, computed_tensors, described, largest_first


class Exit(NamedTuple):
    """One way in which a call may end."""

    results: tuple[Fact, ...]
    freed_arguments: tuple[int, ...]


class Heap:
    """`callees` has those functions that cannot call this one back."""

    def __init__(
        self, program: Program, body: Body, callees: Mapping[Operation, Heap], within: Within
    ) -> None:
        self.within = within
        self.program, self._callees = program, callees
        self.body = body
        self.aliases = program.aliases(body)
        self.liveness = Liveness(body, self.aliases)
        self.names = Names(body.root)
        self.level = 0
        self.exits: dict[Exit, int] = {}
        """With the most bytes that each leaves allocated."""
        self.unknown: dict[str, None] = {}
        """Why the level may be too low."""
        self.has_untraced_free = False
        self.call_results: dict[SSAValue, Held] = {}
        """The largest new buffer that each may be."""
        self._top: tuple[Path, Operation | None] = Path({}, 0, None), None
        if computed_tensors(body):
            self.unknown["tensors have no buffers yet"] = None
        self._paths = Paths(body, self.aliases, self.liveness.spans, within)
        self._paths.follow(self._run)
        if self._paths.grows:
            self.unknown["a loop may allocate more than it frees"] = None

    def peak(self) -> Peak:
        path, callee = self._top
        counts, event = Counter[Held](), path.history
        while event is not None:
            counts[event.held] += event.sign
            event = event.previous
        held = [each for each in counts.elements() if self.within(each.value)]
        buffers = [described(self.names, each.value, each.size) for each in held[::-1]]
        rest = path.level - sum(buffer.bytes or 0 for buffer in buffers)
        if rest > 0:
            buffers.append(Buffer("left by calls", "", rest))
        if callee is not None:
            size = self._callees[callee].level
            buffers.append(Buffer(f"a call of {body_name(callee)}", "", size))
        notes = list(self.unknown)
        if self.has_untraced_free:
            notes.append("a free could not be traced to its buffer, so the peak may be too high")
        size = Amount.of(self.level, is_all=not self.unknown)
        return Peak(size, largest_first(buffers), tuple(notes))

    def _run(self, op: Operation, path: Path) -> list[Path]:
        if has(op, DirectCall):
            return self._call(op, path)
        if has(op, FunctionReturn):
            arguments = self.aliases.sources[Origin.ARGUMENT]
            entry = next(iter(self.body.places))
            freed = tuple(a.index for a in entry.args if a in arguments and path.facts.get(a))
            way = Exit(tuple(self._paths.fact(value, path) for value in op.operands), freed)
            self.exits[way] = max(self.exits.get(way, 0), path.level)
            return []
        if takes_a_function(op) and own_effects(op) is None and not has(op, IsTerminator):
            self.unknown["the callee of an indirect call is not known"] = None
        for value in op.results:
            if value in self.aliases.sources[Origin.HEAP]:
                if (held := self._paths.allocation(value)).size is None:
                    self.unknown[f"the size of {self.names.of(value)} is not known"] = None
                path = path.after(held, +1)
                if self.within(value):
                    self._reach(op, path, None)
        if has(op, Deallocation) or has(op, Reallocation):
            return [self._free(self._paths.fact(op.operands[0], path), path)]
        if (trait := trait_of(op, ConditionalFrees)) is not None:
            return [self._free_unless_retained(op, trait, path)]
        if any(op in self.aliases.uses[Fate.FREED].get(value, ()) for value in op.operands):
            self.has_untraced_free = True
        return [path]

    def _reach(self, op: Operation, path: Path, callee: Operation | None) -> None:
        level = path.level + (0 if callee is None else self._callees[callee].level)
        if level > self.level or not self.level:
            self.level, self._top = level, (path, callee)
        scope = self.body.place_of(op).scope.unordered
        # The blocks of a cycle with several entries still run one at a time.
        while scope is not None and scope.is_tangled:
            scope = scope.parent and scope.parent.unordered
        if scope is not None:
            self.unknown[f"runs of {op_name(scope.op)} that allocate may overlap"] = None

    def _free(self, held: Fact, path: Path) -> Path:
        if not isinstance(held, Held):
            self.has_untraced_free = True
            return path
        return path.after(held, -1) if held.on_heap else path.knowing([held.value], [True])

    def _free_unless_retained(self, op: Operation, trait: ConditionalFrees, path: Path) -> Path:
        buffers, flags, retained = (
            [self._paths.fact(value, path) for value in values]
            for values in trait.operand_lists(op)
        )
        offered = list(zip(buffers, flags))
        owned = dict.fromkeys(held for held, flag in offered if flag)
        if None in owned or None in retained or any(flag is None for _, flag in offered):
            self.has_untraced_free = True
            return path
        for held in owned:
            if held not in retained:
                path = self._free(held, path)
        # Buffers of two iterations look alike, so only "not owned" is certain in a loop.
        owns = None if self.body.place_of(op).scope.loop else True
        return path.knowing(op.results, [owns if held in owned else False for held in retained])

    def _call(self, op: Operation, path: Path) -> list[Path]:
        callee = self.program.callee(op)
        if callee is None or (inner := self._callees.get(callee)) is None:
            if callee is not None and has_body(callee):
                self.unknown["it is recursive"] = None
            elif any(is_buffer(value.type) and self.within(value) for value in op.results):
                self.unknown["a function without a body returns a buffer"] = None
            return [path]
        if inner.unknown:
            self.unknown[f"the peak of {body_name(callee)} is not known"] = None
        self.has_untraced_free |= inner.has_untraced_free
        if inner.level:
            self._reach(op, path, callee)
        return [self._return(op, path, way, left) for way, left in inner.exits.items()]

    def _return(self, call: Operation, path: Path, way: Exit, left: int) -> Path:
        level = path.level + left
        new: dict[Held, Held] = {}
        facts: list[Fact] = []
        for result, fact in zip(call.results, way.results):
            if isinstance(fact, Held) and fact.on_heap:
                if fact not in new:
                    held = new[fact] = Held(result, fact.size, True)
                    path = path.after(held, +1)
                    largest = self.call_results.setdefault(result, held)
                    if largest.size is not None and (held.size is None or held.size > largest.size):
                        self.call_results[result] = held
                fact = new[fact]
            elif isinstance(fact, Held):
                entry = fact.value.owner
                assert not isinstance(entry, Operation)
                fact = self._paths.fact(call.operands[entry.args.index(fact.value)], path)
            facts.append(fact)
        path = path._replace(level=level)
        for index in way.freed_arguments:
            path = self._free(self._paths.fact(call.operands[index], path), path)
        return path.knowing(call.results, facts)
