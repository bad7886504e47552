"""
Takes over the frees that a callee makes of its arguments, where it might miss a path.

    %a = memref.alloc()
    func.call @release_if(%c, %a)    // leaks unless %c

Such a call goes to a version of the callee that lacks those frees, and the caller frees the buffer
like any other. That is done only if all that the argument may be is the caller's to manage.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import (
    Allocation,
    Deallocation,
    Reallocation,
    is_standard_free,
)
from xdsl_bufopt.interfaces.functions import has_body, is_parameter, is_private
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.deallocate.calls import CallOwnership
from xdsl_bufopt.passes.deallocate.planner import Planner
from xdsl_bufopt.rewriting.dead_code import erase_frees
from xdsl_bufopt.rewriting.function_edits import redirect
from xdsl_bufopt.rewriting.symbols import SymbolNamer
from xdsl_bufopt.rewriting.twins import private_twin

_Positions = frozenset[int]


class _Frees(NamedTuple):
    """All that may free one argument of a function, but for reallocations, which cease to."""

    plain: list[Operation]
    passed_on: list[tuple[Operation, int]]
    """Calls, each with the position at which it gets the argument."""


def spare_callers_buffers(program: Program) -> None:
    if not any(body.calls for body in program.bodies()) or not program.frees_buffers:
        return
    plan = _Plan(program)
    wanted = {call: p for body in program.bodies() for call, p in plan.spared_by(body).items()}
    if wanted:
        with program.editing():
            _Rewriter(plan).run(wanted)


class _Plan:
    def __init__(self, program: Program) -> None:
        self.program, self.callers = program, Callers(program)
        self.frees: dict[tuple[Operation | None, int], _Frees] = {}
        """For each function and argument whose frees can all be taken out."""
        self.callees = {call: f for f, calls in self.callers.calls.items() for call in calls}
        for function in filter(has_body, self.callers.functions):
            aliases = program.aliases(program.body(function))
            for argument in filter(is_parameter, aliases.sources[Origin.ARGUMENT]):
                if aliases.fate(argument, Fate.FREED) and (found := self._frees(aliases, argument)):
                    self.frees[function, argument.index] = found

    def _frees(self, aliases: Aliases, argument: SSAValue) -> _Frees | None:
        if aliases.fate(argument, Fate.ESCAPES):
            return None
        found = _Frees([], [])
        for view in aliases.views(argument):
            others = (v for v in aliases.successors[view] if aliases.viewed.get(v) is not view)
            if any(aliases.fate(other, Fate.FREED) for other in others):
                return None
            for op in aliases.uses[Fate.FREED].get(view, ()):
                if has(op, Deallocation) and is_standard_free(type(op)):
                    found.plain.append(op)
                elif positions := self._freed_positions(op):
                    given = (n for n in positions if op.operands[n] is view)
                    found.passed_on.extend((op, n) for n in given if self._has_frees(op, n))
                elif not has(op, Reallocation):
                    return None
        return found

    def _freed_positions(self, call: Operation) -> list[int]:
        """Those of the arguments that the op may free, unless one of those frees has to stay."""
        if (callee := self.callees.get(call)) is None:
            return []
        freed = sorted(n for n, fate in self.program.summary(call).fates if fate is Fate.FREED)
        return freed if all((callee, n) in self.frees for n in freed) else []

    def _has_frees(self, call: Operation, position: int) -> bool:
        return any(self.frees[self.callees[call], position])

    def spared_by(self, body: Body) -> dict[Operation, _Positions]:
        """For some calls, the arguments that the callee is to leave to this function."""
        freeing = {call: freed for call in body.calls if (freed := self._freed_positions(call))}
        if not freeing:
            return {}
        custody = self._trial.manageable(body, freeing)
        spared = {
            call: frozenset(
                n
                for n in freed
                if self._has_frees(call, n)
                if call.operands[n] not in custody.reasons and not self._cannot_leak(call, n)
            )
            for call, freed in freeing.items()
        }
        return {call: positions for call, positions in spared.items() if positions}

    @cached_property
    def _trial(self) -> Planner:
        """Has planned the module as it stands, and so knows which results callers may not free."""
        # Any function may come to lend, and a lent result may keep its source from being freed.
        calls = CallOwnership(self.program, set(filter(has_body, self.callers.functions)), set())
        planner = Planner(calls, frees_any_allocation=False)
        for group in self.program.callees_first():
            planner.plan_group(group)
        return planner

    def _cannot_leak(self, call: Operation, position: int) -> bool:
        """Then the free stays in the callee, where it may come earlier."""
        callee, maker = self.callees[call], call.operands[position].owner
        frees, entry = self.frees[callee, position], callee.regions[0].first_block
        is_local = isinstance(maker, Operation) and has(maker, Allocation)
        return (
            is_local and maker.parent is call.parent and any(f.parent is entry for f in frees.plain)
        )


class _Rewriter:
    def __init__(self, plan: _Plan) -> None:
        self._plan, self._namer = plan, SymbolNamer()

    def run(self, wanted: dict[Operation, _Positions]) -> None:
        """Callers come first, so that each function is copied with its own calls settled."""
        plan = self._plan
        calls = {function: [*ops] for function, ops in plan.callers.calls.items()}
        for function in reversed(plan.callers.functions):
            by_need: dict[_Positions, list[Operation]] = {}
            for call in calls[function]:
                by_need.setdefault(wanted.get(call, frozenset()), []).append(call)
            is_alone = len(by_need) == 1 and is_private(function)
            is_alone &= function not in plan.callers.named_by
            for positions in filter(None, by_need):
                copies: dict[Operation, Operation] = {}
                if not is_alone:
                    twin, copies = private_twin(function, "sparing", self._namer)
                    for call in by_need[positions]:
                        redirect(call, function, twin)
                for old, new in copies.items():
                    if (callee := plan.callees.get(old)) is not None:
                        calls[callee].append(new)
                        wanted[new] = wanted.get(old, frozenset())
                for frees in (plan.frees[function, position] for position in positions):
                    erase_frees(copies.get(free, free) for free in frees.plain)
                    for call, position in frees.passed_on:
                        call = copies.get(call, call)
                        wanted[call] = wanted.get(call, frozenset()) | {position}
