"""
Makes each allocation just before its first use, or spares it by taking over a finished buffer.

The finished buffer then stays allocated in between, which is allowed only if that does not raise
the function's peak.
"""

from __future__ import annotations

from collections.abc import Hashable
from heapq import heappop, heappush

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.levels import Lifetime, levels_at_starts, lifetimes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.passes.placement.loop_exits import LoopHoistPlanner
from xdsl_bufopt.passes.placement.shapes import make_of

_LONGEST_WAIT = 256
"""How many other allocations a finished buffer may wait through. It keeps the pass linear."""


def reuse_buffers(program: Program, shares_in_loops: bool = False) -> None:
    """With `shares_in_loops`, a buffer that is about to leave its loop may wait at any level."""

    def edit(body: Body) -> bool:
        allocations = list(filter(is_heap_allocation, body.ops))
        if not allocations:
            return False
        in_loops = [op for op in allocations if shares_in_loops and body.place_of(op).scope.loop]
        planner = LoopHoistPlanner(program, body) if in_loops else None
        leaving = {op for op in in_loops if planner and planner.plan(op).loop is not None}
        return _reuse(lifetimes(body, program.aliases(body), allocations), leaving)

    program.edit_each(edit)


def _kind(op: Operation) -> Hashable:
    return make_of(op), op.parent, tuple(op.operands)


def _reuse(buffers: list[Lifetime], leaving: set[Operation]) -> bool:
    levels = levels_at_starts(buffers)
    peak, has_changed = max(levels), False
    running: list[tuple[int, int]] = []
    finished: dict[Hashable, list[tuple[Lifetime, int]]] = {}
    """With the first allocation that each has waited through, the latest last."""
    for now, buffer in enumerate(buffers):
        while running and running[0][0] <= buffer.start:
            done = buffers[heappop(running)[1]]
            finished.setdefault(_kind(done.op), []).append((done, now))
        spare = None if buffer.is_freed else finished.get(_kind(buffer.op))
        since = spare[-1][1] if spare else now
        waited = levels[since:now] if now - since <= _LONGEST_WAIT else [peak]
        fits = max(waited, default=0) + buffer.size <= peak
        if spare and (fits or buffer.op in leaving and spare[-1][0].op in leaving):
            if fits:
                levels[since:now] = [level + buffer.size for level in waited]
            old = spare.pop()[0].op
            Rewriter.replace_op(buffer.op, [], [old.results[0]])
            buffer.op, has_changed = old, True
        elif buffer.op is not buffer.first_use and buffer.op.next_op is not buffer.first_use:
            buffer.op.detach()
            Rewriter.insert_op(buffer.op, InsertPoint.before(buffer.first_use))
            has_changed = True
        if buffer.ends_in_block and not buffer.is_freed:
            heappush(running, (buffer.stop, now))
    return has_changed
