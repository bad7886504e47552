"""
Moves each free up to just after the last use of its buffer.

A free may pass any op of its block that touches no alias of what it frees, but none that may guard
it against a fault. It leaves its block only if it and its fellows can free nothing but one
allocation, which is last used in the block that made it. One free there then serves every path.
"""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin, escape_reason
from xdsl_bufopt.analysis.buffers.frees import own_frees
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import Allocation, Deallocation
from xdsl_bufopt.interfaces.buffers import SelectsOperand
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.body_rewrite import BodyPass, move
from xdsl_bufopt.rewriting.explanation import Explanation

_Anchor = Operation | Block
"""A free goes after an op, or to the start of a block."""


def free_after_last_use(
    program: Program, body: Body, rewriter: PatternRewriter, explanation: Explanation
) -> None:
    if not (frees := [op for op in body.ops if has(op, Deallocation)]):
        return
    planner = _Planner(program, body)
    plans = [(free, planner.anchor(free)) for free in frees]
    latest: dict[_Anchor, Operation] = {}
    for free, anchor in plans:
        buffer = free.operands[0]
        if isinstance(anchor, str):
            explanation.tell(buffer, "is freed where it was", anchor)
            continue
        if (kept := planner.replaced_by.get(free)) is not None:
            explanation.tell(buffer, "loses a free", f"one {op_name(kept)} serves every path")
            rewriter.erase(free)
            continue
        # Frees that share an anchor keep their order, so that a second run changes nothing.
        previous = latest.get(anchor, anchor)
        latest[anchor] = free
        if previous is (free.prev_op or free.parent):
            explanation.tell(buffer, "is freed where it was", "that is as early as it can be")
        elif isinstance(previous, Block):
            explanation.tell(buffer, "is freed earlier", "the block of its free does not use it")
            move(rewriter, free, InsertPoint.at_start(previous))
        else:
            user = "an earlier block" if isinstance(anchor, Block) else op_name(anchor)
            explanation.tell(buffer, "is freed earlier", f"it is last used by {user}")
            move(rewriter, free, InsertPoint.after(previous))


class _Need(NamedTuple):
    """Until when a buffer is needed. Of two, the greater holds for a value that may be either."""

    obstacle: str
    """Why that is not known, or nothing."""
    position: int


class _Planner:
    def __init__(self, program: Program, body: Body) -> None:
        self._program, self._body, self._stops = program, body, Stops(program, body)
        self._aliases = aliases = program.aliases(body)
        self._liveness = Liveness(body, aliases)
        self._needs = aliases.fold_upstream(self._own_need, max)
        self._gathered: dict[Operation, Operation] = {}
        self.replaced_by: dict[Operation, Operation] = {}
        """Frees that go away, each with the one that does its work."""
        for op in body.ops:
            if has(op, Allocation):
                self._gather_frees(op)

    def anchor(self, free: Operation) -> _Anchor | str:
        """Where the free goes, or why it stays."""
        if free in self._gathered:
            return self._gathered[free]
        body, home = self._body, self._body.place_of(free)
        obstacle, last = self._needs.get(free.operands[0], _Need("it is not a memref", 0))
        if obstacle:
            return obstacle
        if last > body.position[free]:
            return f"it may be used by a later {op_name(body.ops[last])}"
        if self._may_fail(free):
            last = max(last, self._stops.last_before(body.position[free]))
        assert home.block.first_op is not None
        if last < body.position[home.block.first_op]:
            return home.block
        return body.leading_to(body.ops[last], home)

    def _may_fail(self, free: Operation) -> bool:
        """Whether it may meet a buffer on the stack, one that has been freed, or poison."""
        buffer, loop = free.operands[0], self._body.place_of(free).scope.loop
        if self._aliases.origin(buffer, Origin.STACK) or buffer in self._freed_twice:
            return True
        # An earlier iteration may have freed a buffer that the loop does not make anew.
        return buffer in self._doubtful or loop is not None and self._homes[buffer] != [loop]

    @cached_property
    def _doubtful(self) -> Container[SSAValue]:
        """What a callee may have freed, or is poison if the condition that chooses it is."""
        return self._aliases.downstream(
            value
            for value in self._aliases.successors
            if has(op := defining_op(value), SelectsOperand) or self._program.may_return_freed(op)
        )

    @cached_property
    def _homes(self) -> dict[SSAValue, list[Scope | None]]:
        """Up to two of the loops in which each buffer may have been made."""

        def own(value: SSAValue) -> list[Scope | None]:
            is_source = self._aliases.is_source(value)
            return [self._body.definition_of(value).scope.loop] if is_source else []

        return self._aliases.fold_upstream(own, lambda a, b: [*dict.fromkeys(a + b)][:2])

    @cached_property
    def _freed_twice(self) -> Container[SSAValue]:
        aliases, freed = self._aliases, self._aliases.uses[Fate.FREED]
        frees = aliases.fold_downstream(
            lambda value: freed.get(value, [])[:2], lambda a, b: [*dict.fromkeys(a + b)][:2]
        )
        return aliases.downstream(value for value, ops in frees.items() if len(ops) > 1)

    def _own_need(self, value: SSAValue) -> _Need:
        obstacle = ""
        if (culprit := self._aliases.fate(value, Fate.ESCAPES)) is not None:
            obstacle = escape_reason(culprit)
        elif any(value in self._aliases.sources[o] for o in (Origin.ARGUMENT, Origin.FOREIGN)):
            obstacle = "it may come from outside the function, so its aliases are not known"
        return _Need(obstacle, self._liveness.last_position(value))

    def _gather_frees(self, allocation: Operation) -> None:
        frees, other = own_frees(self._aliases, allocation.results[0])
        if other is not None or not frees:
            return
        last_use = self._liveness.last_use(allocation.results[0])
        if last_use is None or last_use.next_op is None:
            return
        position = self._body.position
        first = min(frees, key=position.__getitem__)
        if position[first] >= position[last_use.next_op]:
            self._gathered.update(dict.fromkeys(frees, last_use))
            self.replaced_by.update({free: first for free in frees if free is not first})


@dataclass(frozen=True)
class OptimizeAllocationLivenessPass(BodyPass):
    """Frees each buffer just after its last use."""

    name = "optimize-allocation-liveness"
    rewrite = free_after_last_use
