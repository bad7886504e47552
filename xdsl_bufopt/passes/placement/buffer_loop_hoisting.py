"""Moves allocations out of sequential loops, and their frees to after the loop."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from heapq import heappop, heappush

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.placement.clamping import move_allocation
from xdsl_bufopt.passes.placement.last_uses import LastUses
from xdsl_bufopt.passes.placement.loop_exits import LoopHoist, LoopHoistPlanner
from xdsl_bufopt.passes.placement.shapes import is_plain_allocation, make_of
from xdsl_bufopt.passes.placement.tiles import allocate_at_bound, may_be_tile, type_at_bound
from xdsl_bufopt.rewriting.blocks import BranchEdge, interpose_block, point_on_edge
from xdsl_bufopt.rewriting.body_rewrite import BodyPass, BodyPattern
from xdsl_bufopt.rewriting.explanation import Explanation


def hoist_buffers_from_loops(
    program: Program, body: Body, rewriter: PatternRewriter, explanation: Explanation
) -> None:
    _hoist(body, _plans(LoopHoistPlanner(program, body)), rewriter, explanation)


def hoist_buffers_and_tiles(
    program: Program, body: Body, rewriter: PatternRewriter, explanation: Explanation
) -> None:
    """
    Also takes out a small buffer that is under a condition and, at its bound, one that only its
    dynamic size holds in a loop.
    """
    planner, bounds = LoopHoistPlanner(program, body, takes_scratch=True), Bounds(program, body)
    plans, tiles = _plans(planner), dict[int, MemRefType]()
    for n, plain in enumerate(plans):
        op = plain.hoisted.allocation
        if may_be_tile(op) and (plan := planner.plan_at_bound(plain)):
            if (type := type_at_bound(op, bounds)) is not None:
                plans[n], tiles[n] = plan, type
    shared = _shared_scratch(program, body, [p for n, p in enumerate(plans) if n not in tiles])
    for n, type in tiles.items():
        hoisted = plans[n].hoisted
        hoisted.allocation = allocate_at_bound(rewriter, hoisted.allocation, type)
    _hoist(body, [p for p in plans if p.hoisted.allocation not in shared], rewriter, explanation)
    for op, other in shared.items():
        rewriter.replace(op, [], other.results)


def _shared_scratch(
    program: Program, body: Body, plans: list[LoopHoist]
) -> dict[Operation, Operation]:
    """Buffers that took turns under conditions share one, so that they do not add up outside."""
    groups: dict[Hashable, list[LoopHoist]] = {}
    for plan in plans if any(plan.leaves_condition for plan in plans) else ():
        op = plan.hoisted.allocation
        if plan.loop and is_plain_allocation(op) and not op.operands:
            groups.setdefault((plan.loop, make_of(op)), []).append(plan)
    wanted = [g for g in groups.values() if len(g) > 1 and any(p.leaves_condition for p in g)]
    if not wanted or (uses := LastUses(program, body)).has_work:
        return {}
    shared: dict[Operation, Operation] = {}
    for group in wanted:
        ops = (plan.hoisted.allocation for plan in group)
        lives = {
            op: uses.liveness.of(op.results[0]) for op in ops if not uses.is_pinned(op.results[0])
        }
        running: list[tuple[int, int]] = []
        for op in sorted(lives, key=lives.__getitem__):
            if running and running[0][0] <= lives[op].start:
                shared[op] = body.ops[heappop(running)[1]]
            heappush(running, (lives[op].stop, body.position[shared.get(op, op)]))
    return shared


def _plans(planner: LoopHoistPlanner) -> list[LoopHoist]:
    return [planner.plan(op) for op in planner.body.ops if has(op, Allocation)]


def _hoist(
    body: Body, all_plans: list[LoopHoist], rewriter: PatternRewriter, explanation: Explanation
) -> None:
    by_loop: dict[Scope, list[LoopHoist]] = {}
    for plan in all_plans:
        verdict = "stays" if plan.loop is None else f"moves before {plan.loop}"
        explanation.tell(plan.hoisted.allocation.results[0], verdict, plan.held)
        if plan.loop is not None:
            by_loop.setdefault(plan.loop, []).append(plan)
    borders = _Borders(body, rewriter, by_loop)
    for loop, plans in by_loop.items():
        point = borders.before(loop)
        for plan in plans:
            move_allocation(rewriter, plan.hoisted, plan.guards, point)
    for loop, plans in by_loop.items():
        if freed := [plan for plan in plans if plan.frees]:
            _move_frees(rewriter, freed, borders.after(loop))


def _move_frees(
    rewriter: PatternRewriter, plans: list[LoopHoist], points: list[InsertPoint]
) -> None:
    for point in points:
        frees = [_free_like(plan.frees[0], plan.hoisted.allocation.results[0]) for plan in plans]
        rewriter.insert(frees, point)
    for plan in plans:
        for free in plan.frees:
            rewriter.erase(free)


def _free_like(free: Operation, buffer: SSAValue) -> Operation:
    return free.clone({free.operands[0]: buffer})


class _Borders:
    """The points just before and just after loops."""

    def __init__(self, body: Body, rewriter: PatternRewriter, loops: Collection[Scope]) -> None:
        self._rewriter = rewriter
        self._entries: dict[Scope, list[BranchEdge]] = {s: [] for s in loops if s.header}
        self._exits: dict[Scope, list[BranchEdge]] = {s: [] for s in self._entries}
        for block, place in body.places.items() if self._entries else ():
            if (branch := block.last_op) is not None:
                for index, target in enumerate(branch.successors):
                    self._note_edge((branch, index), place.scope, body.places[target].scope)

    def before(self, loop: Scope) -> InsertPoint:
        if loop.header is None:
            return InsertPoint.before(loop.op)
        (branch, _), *others = edges = self._entries[loop]
        if others or len(branch.successors) > 1:
            return InsertPoint.at_start(interpose_block(self._rewriter, edges))
        return InsertPoint.before(branch)

    def after(self, loop: Scope) -> list[InsertPoint]:
        if loop.header is None:
            return [InsertPoint.after(loop.op)]
        return [point_on_edge(self._rewriter, edge) for edge in self._exits[loop]]

    def _note_edge(self, edge: BranchEdge, source: Scope, target: Scope) -> None:
        shared = source.common_ancestor(target)
        if target is not shared and target in self._entries:
            self._entries[target].append(edge)
        while source is not shared and source.parent is not None:
            if source in self._exits:
                self._exits[source].append(edge)
            source = source.parent


@dataclass(frozen=True)
class BufferLoopHoistingPass(BodyPass):
    """Moves allocations out of the sequential loops that do not carry them."""

    name = "buffer-loop-hoisting"
    rewrite = hoist_buffers_from_loops


class HoistBuffersFromLoops(BodyPattern):
    """`buffer-loop-hoisting` as a pattern."""

    rewrite = hoist_buffers_from_loops
