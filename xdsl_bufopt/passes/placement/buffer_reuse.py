"""
Makes each allocation just before its first use, or spares it by taking over a finished buffer.

The finished buffer then stays allocated in between, which is allowed only if that does not raise
the function's peak.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from heapq import heappop, heappush
from math import prod

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.lifetimes import Lifetimes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.constants import INDEX_BYTES, element_bytes
from xdsl_bufopt.analysis.program import Program

_ASSUMED_EXTENT = 64
"""Stands in for a dynamic size when peaks are compared."""
_LONGEST_WAIT = 256
"""How many other allocations a finished buffer may wait through. It keeps the pass linear."""


@dataclass(eq=False)
class _Buffer:
    op: memref.AllocOp
    first_use: Operation
    start: int
    stop: int
    """The first position at which it is not needed."""
    size: int
    ends_in_block: bool
    is_freed: bool


def reuse_buffers(program: Program) -> None:
    for body in program.bodies():
        allocations = [op for op in body.ops if isinstance(op, memref.AllocOp)]
        if allocations and _reuse(_describe(program, body, allocations)):
            program.forget(body.root)


def _describe(program: Program, body: Body, allocations: list[memref.AllocOp]) -> list[_Buffer]:
    aliases = program.aliases(body)
    lifetimes = Lifetimes(body, aliases)
    buffers: list[_Buffer] = []
    for op in allocations:
        last_use = lifetimes.of(op).last_use
        if last_use is not None and last_use.next_op is not None:
            stop = body.position[last_use.next_op]
        elif op.memref in lifetimes.escapes:
            stop = len(body.ops)
        else:
            stop = lifetimes.last_positions[op.memref] + 1
        first_use, is_freed = _first_use(body, op), bool(aliases.fate(op.memref, Fate.FREED))
        start = body.position[first_use]
        buffers.append(_Buffer(op, first_use, start, stop, _size(op), bool(last_use), is_freed))
    return sorted(buffers, key=lambda buffer: buffer.start)


def _first_use(body: Body, op: memref.AllocOp) -> Operation:
    """The op of the allocation's block before which it is needed."""
    users = [use.operation for use in op.memref.uses]
    if not users or any(user not in body.position for user in users):
        return op
    first = min(users, key=body.position.__getitem__)
    place, home = body.place_of(first), body.place_of(op)
    return first if place is home else place.ancestor_at(home.depth + 1).entered_by


def _size(op: memref.AllocOp) -> int:
    type = op.memref.type
    extents = (_ASSUMED_EXTENT if size == DYNAMIC_INDEX else size for size in type.get_shape())
    return prod(extents) * (element_bytes(type.element_type) or INDEX_BYTES)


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


def _kind(op: memref.AllocOp) -> Hashable:
    attributes = frozenset((*op.properties.items(), *op.attributes.items()))
    return op.parent, op.memref.type, tuple(op.operands), attributes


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
            Rewriter.replace_op(buffer.op, [], [old.memref])
            buffer.op, has_changed = old, True
        elif buffer.op is not buffer.first_use and buffer.op.next_op is not buffer.first_use:
            buffer.op.detach()
            Rewriter.insert_op(buffer.op, InsertPoint.before(buffer.first_use))
            has_changed = True
        if buffer.ends_in_block and not buffer.is_freed:
            heappush(running, (buffer.stop, now))
    return has_changed
