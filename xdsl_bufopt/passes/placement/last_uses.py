"""Whether an operand is the last that is seen of a value, so that its op may have the buffer."""

from collections.abc import Container

from xdsl.ir import SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program

_PINNING = (Fate.ESCAPES, Fate.FREED, Fate.SET_APART, Fate.LOCATED)


class LastUses:
    def __init__(self, program: Program, body: Body) -> None:
        self._body = body
        self.aliases = program.aliases(body)
        self.liveness = Liveness(body, self.aliases)
        self.has_work = any(map(program.may_start_work, body.ops))
        """Work may need a buffer in a later iteration than the one that names it."""
        self._latest: dict[SSAValue, list[tuple[int, Slot | SSAValue | None]]] = {}

    def is_pinned(self, buffer: SSAValue) -> bool:
        """Whether it may matter which allocation the buffer is, and not only what it holds."""
        return any(self.aliases.fate(buffer, fate) for fate in _PINNING)

    def is_last(self, slot: Slot, receivers: Container[SSAValue] = ()) -> bool:
        """Whether, once the op starts, the value lives on only in this operand and `receivers`."""
        body, value = self._body, slot.value
        scope = body.place_of(slot.op).scope
        if scope.loop is not body.definition_of(value).scope.loop or self.is_pinned(value):
            return False
        if scope.loop is not None and scope.loop.is_tangled:
            return False
        return self.end_apart_from(slot, receivers) <= body.position[slot.op]

    def end_apart_from(self, slot: Slot, receivers: Container[SSAValue]) -> int:
        """The first position at which nothing else needs the operand's value."""
        if (value := slot.value) not in self._latest:
            spans, aliases = self.liveness.spans, self.aliases
            needs: list[tuple[int, Slot | SSAValue | None]] = [
                (spans.of_use(value, use.operation).stop, Slot(use.operation, use.index))
                for use in value.uses
            ]
            unnamed = aliases.unnamed_users.get(value, ())
            needs += [(spans.of_use(value, user).stop, None) for user in unnamed]
            needs += [(self.liveness.of(heir).stop, heir) for heir in aliases.successors[value]]
            self._latest[value] = sorted(needs, key=lambda need: -need[0])
        for stop, by in self._latest[value]:
            if not (by in receivers if isinstance(by, SSAValue) else by == slot):
                return stop
        return 0

    def end(self, value: SSAValue) -> int:
        """As `Liveness`, but for an argument of a loop it counts this iteration alone."""
        use = value.first_use
        if use is None:
            return 0
        own = self.liveness.spans.of_use(value, use.operation).stop
        return max(own, self.end_apart_from(Slot(use.operation, use.index), ()))
