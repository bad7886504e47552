"""
Lets a loop that computes a new buffer from the old one alternate between two.

The loop carries a spare buffer, computes into it, and passes the old one on as the next spare.
Each buffer is in exactly one lane at a time, so deallocation needs no flags and no copy. A first
buffer that may not be overwritten stays out of the lanes, and is selected while it is current.
"""

from xdsl.builder import Builder
from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.unreadable import Undefined
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Runs
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.passes.placement.alternation_plan import (
    Alternation,
    AlternationPlanner,
    makes_its_buffer,
)
from xdsl_bufopt.passes.placement.chains import Chain, Kind
from xdsl_bufopt.passes.placement.lanes import Lane, Loop
from xdsl_bufopt.passes.placement.shapes import Extent, Replicas, dim_given_by
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_unused
from xdsl_bufopt.rewriting.explanation import Explanation


def alternate_buffers(program: Program, ops: BufferOps, explain: bool = False) -> set[SSAValue]:
    """Returns the results that should own their buffers, so that the spares go after the loop."""
    undefined = Undefined(program)
    plans = [p for body in program.bodies() for p in _plans(program, body, undefined, explain)]
    if not plans:
        return set()
    replicas = Replicas(ops)
    with program.editing():
        # A plan may name the values of the loops before and around its own.
        for plan in reversed(plans):
            _Rewrite(plan, replicas).run()
    return {lane.result for plan in plans for chain in plan.chains for lane in chain.lanes}


def _plans(program: Program, body: Body, undefined: Undefined, explain: bool) -> list[Alternation]:
    loops = [
        loop
        for block, place in body.places.items()
        if place.scope.runs is Runs.IN_SEQUENCE and any(is_buffer(a.type) for a in block.args)
        if (loop := Loop.around(block)) and any(map(makes_its_buffer, loop.lanes()))
    ]
    if not loops:
        return []
    planner = AlternationPlanner(program, body, undefined)
    explanation = Explanation(body.root, explain)
    plans = [plan for loop in loops if (plan := planner.plan(loop))]
    for chain in (chain for plan in plans for chain in plan.chains):
        reason = "it takes a buffer that the loop is done with"
        explanation.tell(chain.buffer, "is not allocated in each iteration", reason)
    for buffer, reason in planner.refusals.items():
        explanation.tell(buffer, "is allocated in each iteration", reason)
    return plans


class _Rewrite:
    def __init__(self, plan: Alternation, replicas: Replicas) -> None:
        self._plan, self._replicas, self._ops = plan, replicas, replicas.ops
        self._flags: list[Lane] = []
        """The nth is true while the loop has done its work exactly n times."""

    def run(self) -> None:
        plan = self._plan
        self._ask_sizes_outside()
        taken = {chain.takes for chain in plan.chains}
        spent: dict[Kind, list[SSAValue]] = {}
        for chain in plan.chains:
            self._stand_in_for_borrowed(chain)
            if chain not in taken:
                spent.setdefault(chain.kind, []).append(chain.lanes[-1].argument)
        buffers = [
            chain.takes.lanes[-1].argument
            if chain.takes
            else self._add_spare(chain, spent[chain.kind].pop())
            for chain in plan.chains
        ]
        for chain, buffer in zip(plan.chains, buffers):
            sizes = [size.owner for size in chain.allocation.operands]
            chain.buffer.replace_all_uses_with(buffer)
            Rewriter.erase_op(chain.allocation)
            erase_unused([op for op in sizes if not isinstance(op, Block)])

    def _ask_sizes_outside(self) -> None:
        """Then the temporaries that have those sizes can leave the loop too."""
        for asked, lane in self._plan.steady.items():
            users = [use.operation for use in asked.buffer.uses]
            if users := [op for op in users if dim_given_by(op) == asked]:
                self._ops.point = InsertPoint.before(self._plan.loop.op)
                size = self._ops.index(self._ops.size(lane.entry.value, asked.dim))
                for op in users:
                    Rewriter.replace_op(op, [], [size])

    def _add_spare(self, chain: Chain, spent: SSAValue) -> SSAValue:
        loops = [self._plan.loop, *self._plan.around]
        buffer, lanes = self._allocate(chain, loops[-1]), list[Lane]()
        for loop in reversed(loops):
            lanes.append(loop.add_lane(buffer, chain.buffer.name_hint or "spare"))
            buffer = lanes[-1].argument
        for lane in reversed(lanes):
            _set(lane.exit, spent)
            spent = lane.result
        return buffer

    def _allocate(self, chain: Chain, before: Loop) -> SSAValue:
        ops = self._ops
        ops.point = InsertPoint.before(before.op)
        entered = [g.condition.build(g.op, g.target, Builder(ops.point)) for g in chain.guards]

        def size(extent: Extent) -> Index:
            value = ops.index(self._replicas.size(extent))
            for condition in entered:
                value = ops.insert(arith.SelectOp(condition, value, ops.index(0))).result
            return value

        return self._replicas.allocate(chain.allocation, chain.shape, size)

    def _stand_in_for_borrowed(self, chain: Chain) -> None:
        """The lane gets a buffer of the loop's own, and its users see the first one instead."""
        plan, firsts = self._plan, dict[int, SSAValue]()
        for n, lane in enumerate(chain.lanes):
            if lane in chain.borrowed:
                firsts[n] = lane.entry.value
                _set(lane.entry, self._allocate(chain, plan.loop))
            # What started in an earlier lane of the chain gets here after so many iterations.
            if not (arrivals := [(self._flag(n - k), first, n > k) for k, first in firsts.items()]):
                continue
            onward = chain.lanes[n + 1].exit if n + 1 < len(chain.lanes) else None
            choices = [(flag.argument, first) for flag, first, _ in arrivals]
            self._select(lane.argument, choices, InsertPoint.at_start(plan.loop.block), onward)
            choices = [
                (f.result, first) for f, first, late in arrivals if late or not plan.surely_runs
            ]
            self._select(lane.result, choices, InsertPoint.after(plan.loop.op), None)
            if lane.relay is not None and plan.loop.other is not None:
                choices = [(flag.relay.value, first) for flag, first, _ in arrivals if flag.relay]
                point = InsertPoint.at_start(plan.loop.other)
                self._select(lane.relay.value, choices, point, lane.relay)

    def _select(
        self,
        value: SSAValue,
        choices: list[tuple[SSAValue, SSAValue]],
        point: InsertPoint,
        kept: Slot | None,
    ) -> None:
        slots = [Slot(use.operation, use.index) for use in value.uses]
        if slots := [slot for slot in slots if slot != kept]:
            self._ops.point, chosen = point, value
            for flag, first in choices:
                chosen = self._ops.insert(arith.SelectOp(flag, first, chosen)).result
                chosen.name_hint = value.name_hint
            for slot in slots:
                _set(slot, chosen)

    def _flag(self, iteration: int) -> Lane:
        while len(self._flags) <= iteration:
            earlier = self._flags[-1].argument if self._flags else self._truth(False)
            self._flags.append(self._plan.loop.add_lane(self._truth(not self._flags), "is_first"))
            _set(self._flags[-1].exit, earlier)
        return self._flags[iteration]

    def _truth(self, value: bool) -> SSAValue:
        self._ops.point = InsertPoint.before(self._plan.loop.op)
        return self._ops.insert(arith.ConstantOp(IntegerAttr.from_bool(value))).result


def _set(slot: Slot, value: SSAValue) -> None:
    slot.op.operands[slot.position] = value
