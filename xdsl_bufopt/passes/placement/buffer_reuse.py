"""
Makes each allocation just before its first use, or spares it by taking over a finished buffer.

The finished buffer then stays allocated in between, which is allowed only if that does not raise
the function's peak.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from heapq import heappop, heappush

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import is_heap_allocation

_ASSUMED_EXTENT = 64
"""Stands in for a dynamic size when peaks are compared."""
_LONGEST_WAIT = 256
"""How many other allocations a finished buffer may wait through. It keeps the pass linear."""


@dataclass(eq=False)
class _Buffer:
    op: Operation
    first_use: Operation
    start: int
    stop: int
    """The first position at which it is not needed."""
    size: int
    ends_in_block: bool
    is_freed: bool


def reuse_buffers(program: Program) -> None:
    def edit(body: Body) -> bool:
        allocations = list(filter(is_heap_allocation, body.ops))
        return bool(allocations) and _reuse(_describe(program, body, allocations))

    program.edit_each(edit)


def _describe(program: Program, body: Body, allocations: list[Operation]) -> list[_Buffer]:
    aliases = program.aliases(body)
    liveness = Liveness(body, aliases)
    buffers: list[_Buffer] = []
    for op in allocations:
        last_use = liveness.last_use(buffer := op.results[0])
        stop = (liveness.spans.of_op(last_use) if last_use else liveness.of(buffer)).stop
        first_use, is_freed = _first_use(body, op), bool(aliases.fate(buffer, Fate.FREED))
        start, size = body.position[first_use], allocated_bytes(buffer, _ASSUMED_EXTENT) or 0
        buffers.append(_Buffer(op, first_use, start, stop, size, bool(last_use), is_freed))
    return sorted(buffers, key=lambda buffer: buffer.start)


def _first_use(body: Body, op: Operation) -> Operation:
    """The op of the allocation's block before which it is needed."""
    users = [use.operation for use in op.results[0].uses]
    if not users or any(user not in body.position for user in users):
        return op
    return body.leading_to(min(users, key=body.position.__getitem__), body.place_of(op))


def _levels(buffers: list[_Buffer]) -> list[int]:
    """The bytes in use as each buffer is allocated."""
    levels: list[int] = []
    ending: list[tuple[int, int]] = []
    level = 0
    for buffer in buffers:
        while ending and ending[0][0] <= buffer.start:
            level -= heappop(ending)[1]
        level += buffer.size
        heappush(ending, (buffer.stop, buffer.size))
        levels.append(level)
    return levels


def _kind(op: Operation) -> Hashable:
    attributes = frozenset((*op.properties.items(), *op.attributes.items()))
    return op.name, op.parent, op.results[0].type, tuple(op.operands), attributes


def _reuse(buffers: list[_Buffer]) -> bool:
    levels = _levels(buffers)
    peak, has_changed = max(levels), False
    running: list[tuple[int, int]] = []
    finished: dict[Hashable, list[tuple[_Buffer, int]]] = {}
    """With the first allocation that each has waited through, the latest last."""
    for now, buffer in enumerate(buffers):
        while running and running[0][0] <= buffer.start:
            done = buffers[heappop(running)[1]]
            finished.setdefault(_kind(done.op), []).append((done, now))
        spare = None if buffer.is_freed else finished.get(_kind(buffer.op))
        since = spare[-1][1] if spare else now
        waited = levels[since:now] if now - since <= _LONGEST_WAIT else [peak]
        if spare and max(waited, default=0) + buffer.size <= peak:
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
