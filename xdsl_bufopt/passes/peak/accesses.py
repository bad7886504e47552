"""Which buffers each op of a block reads and writes, as far as the alias analysis can vouch."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import MemoryEffectKind

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import changed_buffers, may_stop
from xdsl_bufopt.analysis.walk import defining_block, nested_ops
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.buffers import InspectsShape, YieldsGlobal, is_buffer, is_tensor
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.integers import Asserts
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import viewed
from xdsl_bufopt.interfaces.work import Synchronizes


class Life(NamedTuple):
    """Positions in the body, for an allocation and its views."""

    first_use: int
    last_use: int
    followed_until: int
    """From here on, it may also be reached or kept alive through other values."""


@dataclass(slots=True)
class Access:
    """What an op does, together with the ops inside it."""

    operands: list[SSAValue] = field(default_factory=list)
    buffers: dict[SSAValue | None, bool] = field(default_factory=dict)
    """
    Each buffer that it needs, and whether it writes or frees that. No two overlap: `None` stands
    for all the memory from outside the block.
    """
    is_guard: bool = False
    """Whether it may end the program. Other ops may then be put off past it, but not run early."""


class Accesses:
    def __init__(self, body: Body, aliases: Aliases, apart: Set[SSAValue]) -> None:
        """The arguments in `apart` overlap nothing else that the function can reach."""
        self._body, self._aliases, self._apart = body, aliases, apart
        self._lives: dict[SSAValue, Life] = {}
        self._allocating: set[Operation] = set()
        """The ops with an allocation inside, which adds an unknown amount to what is held."""
        for op in body.ops:
            around = op.parent_op() if has(op, Allocation) else None
            while around is not None and around not in self._allocating:
                self._allocating.add(around)
                around = around.parent_op()

    def of(self, op: Operation) -> Access | None:
        """`None` if the op must stay where it is, and no other may pass it."""
        if op.next_op is None or op in self._allocating:
            return None
        access = Access()
        for inner in nested_ops(op) if op.regions else (op,):
            if (touched := self._touched(inner)) is None:
                return None
            access.operands.extend(inner.operands)
            if has(inner, Asserts):
                access.is_guard = True
            for value, kind in touched:
                base = self._aliases.base(value)
                if self._is_outside(base, op) and kind is not MemoryEffectKind.FREE:
                    # In a region, a value from further out may be any argument.
                    is_apart = base in self._apart and op.parent_op() is self._body.root
                    base = base if is_apart else None
                elif not self._is_followed(base, op):
                    return None
                changes = kind is not MemoryEffectKind.READ
                access.buffers[base] = changes or access.buffers.get(base, False)
        return access

    def life(self, buffer: SSAValue) -> Life:
        if buffer not in self._lives:
            aliases, position = self._aliases, self._body.position
            views = list(aliases.views(buffer))
            users = [user for view in views for user in aliases.users(view)]
            heirs = (heir for view in views for heir in aliases.successors[view])
            until = end = len(position)
            if aliases.fate(buffer, Fate.ESCAPES) or any(h not in aliases.viewed for h in heirs):
                culprits = [op for v in views for op in aliases.uses[Fate.ESCAPES].get(v, ())]
                culprits += [user for user in users if self._touched(user) is None]
                until = min((position.get(op, -1) for op in culprits), default=-1)
            uses = [position.get(user, end) for user in users]
            self._lives[buffer] = Life(min(uses, default=end), max(uses, default=-1), until)
        return self._lives[buffer]

    def is_freed(self, buffer: SSAValue | None) -> bool:
        return buffer is not None and self._aliases.fate(buffer, Fate.FREED) is not None

    def _is_outside(self, base: SSAValue, op: Operation) -> bool:
        """Whether the buffer is there for as long as the op's block runs."""
        if isinstance(owner := base.owner, Block):
            if owner.parent_op() is self._body.root and owner.prev_block is None:
                return True
        elif has(owner, YieldsGlobal):
            return True
        home, around = self._body.definition_of(base), self._body.place_of(op)
        return home.depth < around.depth and home.block.parent is not around.block.parent

    def _is_followed(self, base: SSAValue, op: Operation) -> bool:
        if isinstance(base.owner, Block) or defining_block(base) is not op.parent:
            return False
        is_new = has(base.owner, Allocation)
        return is_new and self._body.position[op] < self.life(base).followed_until

    def _touched(self, op: Operation) -> list[tuple[SSAValue, MemoryEffectKind]] | None:
        """What the op itself does to each buffer, if that and its results are all that matters."""
        if has(op, Asserts):
            return []
        if may_stop(op) or changed_buffers(op) is None or op.successors or has(op, Synchronizes):
            return None
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        values = (*op.operands, *op.results, *arguments)
        if any(is_tensor(value.type) for value in values):
            return None
        touched: list[tuple[SSAValue, MemoryEffectKind]] = []
        for effect in own_effects(op) or ():
            if not isinstance(effect.value, SSAValue) or not is_buffer(effect.value.type):
                return None
            touched.append((effect.value, effect.kind))
        named = {value for value, _ in touched}
        for result in op.results:
            if is_buffer(result.type) and result in self._aliases.viewed:
                named.update((result, source := viewed(result) or result))
                touched.append((source, MemoryEffectKind.READ))
        if has(op, InspectsShape):
            touched += [(v, MemoryEffectKind.READ) for v in op.operands if is_buffer(v.type)]
        elif not has(op, YieldsGlobal):
            if any(is_buffer(value.type) and value not in named for value in values):
                return None
        return touched
