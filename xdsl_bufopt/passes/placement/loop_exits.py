"""
Decides which loops an allocation can leave.

Iterations can share one buffer if they run in sequence and no alias of one iteration's buffer is
left when the next begins. In SSA form a value reaches the next iteration only through an argument
of the loop, or by escaping.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, reduce

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, escape_reason
from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers
from xdsl_bufopt.analysis.buffers.frees import OwnFrees, own_frees
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.scopes import Runs, Scope, shared_depth
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import Reason, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import is_stack_allocation
from xdsl_bufopt.interfaces.control_flow import RestoresStack, StackScope
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.placement.shapes import is_plain_allocation, is_small
from xdsl_bufopt.passes.placement.speculation import CLAMPED_SYMBOL, Guard, Speculation

_Extent = tuple[Scope, int]
"""Any scope inside the extent, and the depth of the innermost scope around all of it."""
_Climb = tuple[Scope, bool, bool, SSAValue | None]
"""A loop that an allocation has left, whether it is on the stack or scratch, its deepest input."""


@dataclass
class LoopHoist:
    hoisted: Speculation
    loop: Scope | None = None
    """The outermost loop that the allocation leaves."""
    guards: list[Guard] = field(default_factory=list)
    frees: list[Operation] = field(default_factory=list)
    held: Reason = "it is not in a loop"
    leaves_condition: bool = False


@dataclass
class LoopHoistPlanner:
    program: Program
    body: Body
    takes_scratch: bool = False
    """Whether a small buffer may leave a condition on its way out of a loop."""
    _climbs: dict[_Climb, LoopHoist] = field(default_factory=dict)
    """An earlier plan that went on from there. Following it keeps a deep nest linear."""

    def plan(self, op: Operation) -> LoopHoist:
        plan = self._climb(op)
        if plan.guards and (loop := plan.loop) is not None:
            holder = loop.op if loop.header is not None else loop.op.parent_op()
            if self._affine.must_stay_as_it_is(op, holder):
                return LoopHoist(plan.hoisted, held=CLAMPED_SYMBOL)
        return plan

    def plan_at_bound(self, plain: LoopHoist) -> LoopHoist | None:
        """The plan for a static buffer in its stead, if that would leave more loops."""
        op = plain.hoisted.allocation
        plan = self._climb(op, at_bound=True)
        if plan.loop is None or plain.loop is not None and plain.loop.depth <= plan.loop.depth:
            return None
        # A view that is returned would need a copy, and the size of a view is no affine symbol.
        if self._outlives(op.results[0], plan.loop):
            return None
        return None if self._affine.must_stay_as_it_is(op, op.parent_op()) else plan

    def _climb(self, op: Operation, at_bound: bool = False) -> LoopHoist:
        plan = LoopHoist(Speculation(self.body, self._stops, op, at_bound))
        place = self.body.place_of(op)
        scope = place.scope
        if scope.loop is None:
            return plan
        frees = own_frees(self._aliases, op.results[0])
        while scope.loop is not None and scope.parent is not None:
            top = self.body.top_of(scope)
            held = self._scope_holds(op, scope) or self._aliases_hold(op.results[0], scope, frees)
            if held := held or _operands_hold(plan.hoisted, place, top):
                plan.held = held
                return plan
            plan.leaves_condition |= scope.runs is Runs.AT_MOST_ONCE
            if scope.runs is Runs.IN_SEQUENCE:
                plan.loop, plan.guards, plan.frees = scope, [*plan.hoisted.guards], frees.plain
                if (earlier := self._precedent(plan, scope)) is not plan:
                    plan.loop, plan.held = earlier.loop, earlier.held
                    return plan
            place = top if scope.header is not None else top.parent or top
            scope = scope.parent
        plan.held = "it has left every loop"
        return plan

    def _precedent(self, plan: LoopHoist, loop: Scope) -> LoopHoist:
        """Aliases that let a buffer leave one loop hold it further out only if carried."""
        hoisted, op = plan.hoisted, plan.hoisted.allocation
        if not hoisted.is_harmless or self._carried.is_ever_carried(op.results[0]):
            return plan
        climb = loop, is_stack_allocation(op), self._is_scratch(op), hoisted.deepest_input
        return self._climbs.setdefault(climb, plan)

    def _is_scratch(self, op: Operation) -> bool:
        return self.takes_scratch and is_plain_allocation(op) and is_small(op.results[0])

    def _scope_holds(self, op: Operation, scope: Scope) -> str | None:
        if scope.never_runs:
            return f"its region of {scope} never runs"
        if scope.runs is Runs.AT_MOST_ONCE and not self._is_scratch(op):
            return f"it is under the condition of {scope}"
        if scope.unordered is scope:
            return scope.disorder
        if scope.header is None and is_stack_allocation(op) and has(scope.op, StackScope):
            return f"it belongs to the stack of {scope}"
        if is_stack_allocation(op) and self._restores_stack:
            return "its function restores the stack, which may release an earlier slot"
        return None

    def _aliases_hold(self, buffer: SSAValue, loop: Scope, frees: OwnFrees) -> Reason | None:
        """
        No alias of one iteration's buffer may be left when the next begins.

            scf.for ... iter_args(%old = ...) {
              %a = memref.alloc()
              memref.copy %old, %a             // allowed
              memref.store %a, %table[%i]      // forbidden: it escapes
              scf.yield %a                     // forbidden: %old and %a would be one buffer
            }
        """
        if loop.runs is not Runs.IN_SEQUENCE:
            return None
        if carried := self._carried.obstacle(buffer, loop):
            return carried
        if user := self._aliases.fate(buffer, Fate.ESCAPES):
            return escape_reason(user)
        if frees.other is not None:
            return f"it may be freed by {op_name(frees.other)}, which cannot move with it"
        if frees.plain and self._outlives(buffer, loop):
            return f"it is freed, and it outlives {loop}"
        # A function without a body that sees the buffer may well tell the iterations apart.
        if self._aliases.fate(buffer, Fate.SEEN_OUTSIDE) and self._outlives(buffer, loop):
            return f"it outlives {loop}, and is given to a function without a body"
        return None

    def _outlives(self, buffer: SSAValue, loop: Scope) -> bool:
        return self._extents[buffer][1] < loop.depth

    @cached_property
    def _restores_stack(self) -> bool:
        return any(has(op, RestoresStack) for op in self.body.ops)

    @cached_property
    def _stops(self) -> Stops:
        return Stops(self.program, self.body)

    @cached_property
    def _affine(self) -> AffineSizes:
        return AffineSizes(self.body)

    @cached_property
    def _aliases(self) -> Aliases:
        return self.program.aliases(self.body)

    @cached_property
    def _carried(self) -> CarriedBuffers:
        return CarriedBuffers(self.body, self._aliases)

    @cached_property
    def _extents(self) -> dict[SSAValue, _Extent]:
        def merge(first: _Extent, second: _Extent) -> _Extent:
            return first[0], min(first[1], second[1], shared_depth(first[0], second[0]))

        def own(value: SSAValue) -> _Extent:
            users = filter(self.body.position.__contains__, self._aliases.users(value))
            places = [self.body.definition_of(value), *map(self.body.place_of, users)]
            return reduce(merge, [(place.scope, place.scope.depth) for place in places])

        return self._aliases.fold_downstream(own, merge)


def _operands_hold(hoisted: Speculation, place: Place, top: Place) -> Reason | None:
    """Takes the allocation from `place` to just above `top`, the first block of a scope."""
    # A cycle is entered whenever the point just above it is reached.
    last_step = top.depth + (top.scope.header is top.block)
    while not hoisted.is_harmless and hoisted.floor < top.depth and place.depth >= last_step:
        if not hoisted.leave(place):
            return "it could fail on a path that does not need it"
        assert place.parent is not None
        place = place.parent
    if top.scope.header is top.block and hoisted.floor < top.depth and hoisted.is_guarded_in(top):
        return "it could fail on a path that does not need it"
    if hoisted.floor >= top.depth and (needed := hoisted.deepest_input) is not None:
        return lambda names: f"it needs {names.of(needed)}, which is defined in {top.scope}"
    return None
