"""The way of a new buffer through the lanes of its loop, and what spares for it cost."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from itertools import accumulate

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Origin
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.passes.placement.lanes import Lane, Loop
from xdsl_bufopt.passes.placement.last_uses import LastUses
from xdsl_bufopt.passes.placement.loop_exits import LoopHoistPlanner
from xdsl_bufopt.passes.placement.shapes import (
    Extent,
    Shape,
    estimated_bytes,
    is_plain_allocation,
    make_of,
    shape_key,
)
from xdsl_bufopt.passes.placement.speculation import Guard

_MOST_NEIGHBOURS = 256
"""How many other buffers of a loop are counted. It keeps a deep nest linear."""

Kind = tuple[Hashable, Shape]


@dataclass(eq=False)
class Chain:
    allocation: Operation
    lanes: list[Lane]
    shape: Shape = ()
    guards: list[Guard] = field(default_factory=list)
    """Unless these hold, the sizes may be invalid and no iteration runs."""
    borrowed: list[Lane] = field(default_factory=list)
    """The lanes whose first buffer may not be overwritten."""
    takes: Chain | None = None
    """The chain whose last buffer is dead by the time that this one needs a new one."""

    @property
    def buffer(self) -> SSAValue:
        return self.allocation.results[0]

    @property
    def kind(self) -> Kind:
        return make_of(self.allocation), self.shape


class Costs:
    def __init__(self, program: Program, body: Body, uses: LastUses) -> None:
        self._body, self._uses = body, uses
        hoisting = LoopHoistPlanner(program, body, takes_scratch=True)
        made = uses.aliases.sources[Origin.HEAP]
        self._staying: list[SSAValue] = [
            buffer
            for op in body.ops
            for buffer in op.results
            if buffer in made and (not is_plain_allocation(op) or hoisting.plan(op).loop is None)
        ]
        """The buffers that hoisting is not going to take out of a loop."""

    def _first_use(self, chain: Chain) -> int:
        return self._uses.liveness.spans.of_uses(chain.buffer).start

    def pair(self, chains: list[Chain]) -> None:
        """Gives each new buffer one that has died earlier in the iteration, if there is one."""
        dying = sorted(chains, key=lambda chain: -self._uses.end(chain.lanes[-1].argument))
        dead: dict[Kind, list[Chain]] = {}
        for chain in sorted(chains, key=self._first_use):
            while dying and self._uses.end(dying[-1].lanes[-1].argument) <= self._first_use(chain):
                dead.setdefault(dying[-1].kind, []).append(dying.pop())
            if spare := dead.get(chain.kind):
                chain.takes = spare.pop()

    def rise(self, loop: Loop, chains: list[Chain], steady: Container[Extent]) -> int:
        """How many more bytes the loop will hold at its fullest, also for knowing these sizes."""
        before: list[tuple[int, int]] = []
        after: list[tuple[int, int]] = []
        added, kept = 0, set[SSAValue]()
        for chain in chains:
            size = estimated_bytes(chain.buffer)
            before += (
                (self._first_use(chain), size),
                (self._uses.end(chain.lanes[-1].argument), -size),
            )
            added += 0 if chain.takes else size
            kept.update(n.entry.value for n in chain.borrowed if self._would_die(n, loop))
        own = {chain.buffer for chain in chains}
        for buffer in self._made_in(loop):
            if buffer not in own:
                life, size = self._uses.liveness.of(buffer), estimated_bytes(buffer)
                steps = (max(life.start, self._position(buffer)), size), (life.stop, -size)
                before += steps
                if is_plain_allocation(defining_op(buffer)) and any(
                    extent in steady for extent in shape_key(buffer)
                ):
                    added += size
                else:
                    after += steps
        return added + sum(map(estimated_bytes, kept)) + _fullest(after) - _fullest(before)

    def _position(self, buffer: SSAValue) -> int:
        return self._body.position[defining_op(buffer)]

    def _made_in(self, loop: Loop) -> list[SSAValue]:
        span = self._uses.liveness.spans.of_op(loop.op)
        first, last = (bisect_left(self._staying, at, key=self._position) for at in span)
        return self._staying[first : min(last, first + _MOST_NEIGHBOURS)]

    def _would_die(self, lane: Lane, loop: Loop) -> bool:
        """Whether a borrowed buffer could be freed during the loop, which will now keep it."""
        value, spans = lane.entry.value, self._uses.liveness.spans
        if not self._uses.aliases.origin(value, Origin.HEAP):
            return False
        if spans.of_use(value, loop.op) != spans.of_op(loop.op):
            return False
        others = (use.operation for use in value.uses if use.operation is not loop.op)
        return all(spans.of_use(value, op).stop < spans.of_op(loop.op).stop for op in others)


def _fullest(steps: list[tuple[int, int]]) -> int:
    return max(accumulate((size for _, size in sorted(steps)), initial=0))
