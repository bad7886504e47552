"""
Moves each heap allocation up to the block that dominates all of its aliases.

The new block is in the same loop as the old one and dominates it, so every run of the old place
still gets a buffer of its own. The buffer may now be made on paths that do not use it; that is why
one that is already freed somewhere moves only along steps that are always taken.
"""

from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body, Place
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import Reason, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.passes.placement.clamping import move_allocation
from xdsl_bufopt.passes.placement.speculation import CLAMPED_SYMBOL, Speculation
from xdsl_bufopt.rewriting.body_rewrite import BodyPass, BodyPattern
from xdsl_bufopt.rewriting.explanation import Explanation


def hoist_buffers(
    program: Program, body: Body, rewriter: PatternRewriter, explanation: Explanation
) -> None:
    planner = _Planner(program, body)
    plans = [planner.plan(op) for op in body.ops if is_heap_allocation(op)]
    for hoisted, highest_left, held in plans:
        buffer = hoisted.allocation.results[0]
        if highest_left is None:
            explanation.tell(buffer, "stays", held)
            continue
        anchor = highest_left.entered_by
        explanation.tell(buffer, f"moves before {op_name(anchor)}", held)
        move_allocation(rewriter, hoisted, hoisted.guards, InsertPoint.before(anchor))


@dataclass
class _Planner:
    program: Program
    body: Body

    def plan(self, op: Operation) -> tuple[Speculation, Place | None, Reason]:
        """The highest block that the allocation leaves, and what holds it in the one above."""
        place, hoisted = self.body.place_of(op), Speculation(self.body, self._stops, op)
        depth, held = self._limit(op, place, hoisted)
        if depth < place.depth and not hoisted.is_harmless:
            reached = place
            while reached.depth > max(depth, hoisted.floor) and hoisted.leave(reached):
                assert reached.parent is not None
                reached = reached.parent
            if reached.depth > depth:
                depth, held = reached.depth, "it could fail on a path that does not need it"
            if hoisted.guards and self._affine.must_stay_as_it_is(op, reached.scope.op):
                depth, held = place.depth, CLAMPED_SYMBOL
        return hoisted, place.ancestor_at(depth + 1) if depth < place.depth else None, held

    def _limit(self, op: Operation, place: Place, hoisted: Speculation) -> tuple[int, Reason]:
        buffer = op.results[0]
        ceiling, sure_ceiling = self._ceilings[place]
        dominator = self._common_dominators[buffer] if place.parent else place
        limits: list[tuple[int, Reason]] = [
            (dominator.depth, "it dominates all of its aliases"),
            (ceiling.depth, f"it may not cross {_barrier(ceiling)}"),
        ]
        if (size := hoisted.deepest_input) is not None:
            limits.append((hoisted.floor, lambda names: f"it needs {names.of(size)}"))
        if dominator.depth < sure_ceiling.depth and (leak := self._would_leak(buffer)):
            limits.append((sure_ceiling.depth, f"{leak}, and other paths would leak it"))
        return max(limits, key=lambda limit: limit[0])

    def _would_leak(self, buffer: SSAValue) -> str | None:
        """
        A buffer whose frees exist may not be made on paths that lack them.

            %r = scf.if %c { %a = memref.alloc(); scf.yield %a } else { ... }
            memref.load %r[%i]                 // allowed: the frees are still to be added
            scf.if %c { memref.dealloc %r }    // forbidden: %a would leak unless %c
        """
        aliases = self.program.aliases(self.body)
        away = aliases.fate(buffer, Fate.RETURNED) or aliases.fate(buffer, Fate.ESCAPES)
        free = aliases.fate(buffer, Fate.FREED)
        if not free and away and self.program.frees_buffers:
            return f"it may be freed after {op_name(away)}"
        # No later pass can be counted on where the function has been given frees already.
        if aliases.uses[Fate.FREED]:
            return f"it is freed by {op_name(free)}" if free else "its function frees other buffers"
        return None

    @cached_property
    def _stops(self) -> Stops:
        return Stops(self.program, self.body)

    @cached_property
    def _affine(self) -> AffineSizes:
        return AffineSizes(self.body)

    @cached_property
    def _common_dominators(self) -> dict[SSAValue, Place]:
        return self.program.aliases(self.body).fold_downstream(
            self.body.definition_of, Place.common_ancestor
        )

    @cached_property
    def _ceilings(self) -> dict[Place, tuple[Place, Place]]:
        """The highest block in the same loop, and the highest that always leads here."""
        ceilings: dict[Place, tuple[Place, Place]] = {}
        for place in self.body.places.values():
            above = place.parent
            if above is None or above.scope.loop is not place.scope.loop or place.scope.is_tangled:
                ceilings[place] = place, place
            else:
                ceiling, sure_ceiling = ceilings[above]
                ceilings[place] = ceiling, sure_ceiling if place.surely_follows else place
        return ceilings


def _barrier(ceiling: Place) -> str:
    loops = [place.scope.loop for place in (ceiling, ceiling.parent) if place and place.scope.loop]
    return str(max(loops, key=lambda loop: loop.depth if loop else 0, default="the function"))


@dataclass(frozen=True)
class BufferHoistingPass(BodyPass):
    """Moves heap allocations up to the common dominator of their aliases, within their loop."""

    name = "buffer-hoisting"
    rewrite = hoist_buffers


class HoistBuffers(BodyPattern):
    """`buffer-hoisting` as a pattern."""

    rewrite = hoist_buffers
