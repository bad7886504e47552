"""
The ops that touch each memory, in order.

Buffers that the alias graph connects are one memory. So are all that an op could reach without
being given them: arguments, globals and whatever has escaped.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.buffers import InspectsShape, is_buffer, is_tensor
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.functions import DirectCall
from xdsl_bufopt.interfaces.integers import Asserts
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import BufferView, bridges_tensor_and_buffer
from xdsl_bufopt.interfaces.work import Synchronizes, starts_or_waits
from xdsl_bufopt.passes.destinations.parts import Part, Parts
from xdsl_bufopt.support.graphs import reached

_MOST_COMPARED = 512
"""How many touches are looked at for one copy. It keeps the pass linear."""
_POSITION = attrgetter("position")


class Touch(NamedTuple):
    """An op that reads, writes or frees a buffer, or needs it to exist."""

    position: float
    op: Operation
    buffer: SSAValue
    writes: bool


class Touches:
    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body, self._aliases = body, aliases
        self.parts = Parts()
        self._memories: dict[SSAValue, SSAValue | None] = {}
        """One buffer stands for each memory, and `None` for the shared one."""
        self._members: defaultdict[SSAValue | None, list[SSAValue]] = defaultdict(list)
        self._lists: dict[SSAValue | None, list[Touch]] = {}
        self._changes = {
            (op, index)
            for fate in (Fate.WRITTEN, Fate.FREED, Fate.ESCAPES)
            for value, ops in aliases.uses[fate].items()
            for op in ops
            for index, operand in enumerate(op.operands)
            if operand is value
        }
        self._connect([*aliases.outside_sources(), *aliases.uses[Fate.ESCAPES]], None)
        for value in aliases.successors:
            if value not in self._memories:
                self._connect([value], value)

    def _connect(self, starts: list[SSAValue], memory: SSAValue | None) -> None:
        aliases = self._aliases
        members = reached(starts, lambda v: (*aliases.successors[v], *aliases.predecessors[v]))
        self._memories.update(dict.fromkeys(members, memory))
        self._members[memory] += members

    def writes(self, op: Operation, index: int) -> bool:
        """Whether the op may change or free that operand."""
        return (op, index) in self._changes

    def note_written(self, op: Operation, index: int) -> None:
        """For an operand that was added."""
        self._changes.add((op, index))
        self.add(Touch(self._body.position[op], op, op.operands[index], True))

    def is_exposed(self, buffer: SSAValue) -> bool:
        """Whether the memory may be used by an op that is not given it."""
        return self._memory(buffer) in self._exposed

    @cached_property
    def _exposed(self) -> set[SSAValue | None]:
        # Work may end before the wait that is known to end it, as in a callee that waits.
        return {None, *(self._memories[value] for value in self._aliases.unnamed_users)}

    def freed_with(self, buffer: SSAValue) -> list[SSAValue]:
        """The buffers of its memory that an op may free."""
        return self._freed.get(self._memory(buffer), [])

    @cached_property
    def _freed(self) -> dict[SSAValue | None, list[SSAValue]]:
        freed = self._aliases.uses[Fate.FREED]
        return {key: [v for v in values if v in freed] for key, values in self._members.items()}

    def reach_of(self, buffer: SSAValue) -> Part:
        """What a use of the buffer may touch. A free or an address is not confined to a view."""
        part, uses = self.parts.of(buffer), self._aliases.uses
        is_confined = buffer not in uses[Fate.LOCATED] and buffer not in uses[Fate.FREED]
        return part if is_confined else self.parts.of(part.root)

    def _memory(self, buffer: SSAValue) -> SSAValue | None:
        return self._memories[self.parts.of(buffer).root]

    def is_followed(self, buffer: SSAValue) -> bool:
        """False if a tensor stands for the memory, which it then reads at no certain time."""
        return self._memory(buffer) not in self._behind_tensors

    @cached_property
    def _behind_tensors(self) -> set[SSAValue | None]:
        return {memory for value, memory in self._memories.items() if is_tensor(value.type)}

    def of(self, buffer: SSAValue) -> list[Touch]:
        """Must be asked before the users of that memory change."""
        if (memory := self._memory(buffer)) not in self._lists:
            position, found = self._body.position, list[Touch]()
            for value in self._members[memory]:
                for use in value.uses:
                    if _is_touch(op := use.operation) and op in position:
                        found.append(Touch(position[op], op, value, self.writes(op, use.index)))
                for op in self._aliases.unnamed_users.get(value, ()):
                    found.append(Touch(position[op], op, value, True))
            self._lists[memory] = sorted(found, key=_POSITION)
        return self._lists[memory]

    def between(self, buffer: SSAValue, start: float, stop: float) -> list[Touch] | None:
        """Those of the buffer's memory. `None` if they are too many."""
        touches = self.of(buffer)
        low, high = (bisect_left(touches, end, key=_POSITION) for end in (start, stop))
        if high - low > _MOST_COMPARED:
            return None
        return [touch for touch in touches[low:high] if touch.op.parent is not None]

    def add(self, touch: Touch) -> None:
        if _is_touch(touch.op):
            insort(self.of(touch.buffer), touch, key=_POSITION)

    def move(self, touch: Touch, position: float) -> None:
        touches = self.of(touch.buffer)
        del touches[touches.index(touch, bisect_left(touches, touch.position, key=_POSITION))]
        self.add(touch._replace(position=position))

    def opaque_between(self, start: int, stop: int) -> Operation | None:
        """An op that may touch memory that it is not given, or let another thread do so."""
        first = bisect_left(self._opaque, start)
        is_found = first < len(self._opaque) and self._opaque[first] < stop
        return self._body.ops[self._opaque[first]] if is_found else None

    @cached_property
    def _opaque(self) -> list[int]:
        ops = enumerate(self._body.ops)
        return [position for position, op in ops if op.parent is not None and _is_opaque(op)]


def _is_touch(op: Operation) -> bool:
    return not has(op, InspectsShape) and not (has(op, BufferView) and own_effects(op) == [])


def _is_opaque(op: Operation) -> bool:
    if has(op, DirectCall) or starts_or_waits(op) or bridges_tensor_and_buffer(op):
        return True
    if has(op, Synchronizes) or any(is_tensor(value.type) for value in op.operands):
        return True
    if (effects := own_effects(op)) is None:
        return not has(op, IsTerminator) and not has(op, Asserts)
    # An effect on a pointer may be one on any buffer that has escaped.
    are_named = all(isinstance(e.value, SSAValue) and is_buffer(e.value.type) for e in effects)
    return not are_named and not has(op, Asserts)
