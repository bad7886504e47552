"""Whether another op could tell that a temporary lives in its *home*, the other end of its copy."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property
from typing import cast

from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.sizes import has_separate_elements
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.walk import defining_block, defining_op
from xdsl_bufopt.interfaces.buffers import SelectsOperand
from xdsl_bufopt.interfaces.control_flow import RestoresStack
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Slice
from xdsl_bufopt.interfaces.views import shown_part
from xdsl_bufopt.passes.destinations.schedule import fill_inputs
from xdsl_bufopt.passes.destinations.temporaries import Stays
from xdsl_bufopt.passes.destinations.touches import Touch, Touches


class Interference:
    """Each check raises `Stays`, with the op that is in the way."""

    def __init__(self, body: Body, aliases: Aliases, touches: Touches, stops: Stops) -> None:
        self._body, self._touches, self._stops = body, touches, stops
        self._aliases = aliases
        self._sizes: dict[tuple[Block | None, SSAValue], int] = {}
        """Where each block first uses a value as a size."""
        for view in aliases.viewed:
            if isinstance(part := shown_part(view), Slice):
                op = cast(OpResult, view).op
                for size in (size for size in part.sizes if isinstance(size, SSAValue)):
                    self._sizes.setdefault((op.parent, size), body.position[op])

    def check_unseen(self, copy: Operation, home: SSAValue, start: int, stop: int) -> None:
        """No op in this stretch may reach the home without being given it."""
        scope = self._body.place_of(copy).scope
        if self._touches.is_exposed(home) or scope.unordered or scope.deferred:
            if culprit := self._touches.opaque_between(start, stop):
                raise Stays(f"{op_name(culprit)} may use the other buffer meanwhile")

    def check_unwritten(self, copy: Operation, home: SSAValue, stop: int) -> None:
        """From the copy on, the home must keep its contents."""
        if restore := self._restore_between(home, self._body.position[copy], stop):
            raise Stays(f"{op_name(restore)} may release the other buffer while it is read")
        for touch in self._meeting(copy, home, self._body.position[copy], stop):
            if touch.writes:
                raise Stays(f"{op_name(touch.op)} may write the other buffer while it is read")

    def fills_before(self, copy: Operation, destination: SSAValue, start: int) -> list[Touch]:
        """Only a fill may touch the destination before the copy, since it can go first."""
        fills = self._meeting(copy, destination, start, self._body.position[copy])
        for fill in fills:
            if fill.op.parent is not copy.parent or fill_inputs(fill.op) is None:
                raise Stays(f"{op_name(fill.op)} may use the destination meanwhile")
            # An op stays listed for a temporary that it has left, and its new home is not checked.
            if fill.buffer not in fill.op.operands:
                raise Stays(f"{op_name(fill.op)} has already been given another buffer")
            # Ops that have moved to one place share their position.
            for other in self._meeting(copy, fill.buffer, start, fill.position + 0.25):
                if other not in fills:
                    raise Stays(f"{op_name(other.op)} may use the destination meanwhile")
        return fills

    def is_surely_writable(self, copy: Operation, buffer: SSAValue) -> bool:
        """
        Whether the buffer can be written before the copy even on a path that stops in between, and
        on which it might be freed, out of scope, or larger than its allocation.
        """
        part, aliases = self._touches.parts.of(buffer), self._aliases
        if not part.is_separate or part.root in self._of_unknown_extent:
            return False
        if aliases.origin(part.root, Origin.STACK) not in (None, part.root):
            return False
        block, position = defining_block(part.root), self._body.position
        # A restore that comes later in the order may have run in an earlier iteration.
        if self._restore_between(buffer, 0, len(self._body.ops)):
            return False
        return all(
            value is part.root and free.parent is block and position[free] > position[copy]
            for value in self._touches.freed_with(buffer)
            for free in aliases.uses[Fate.FREED][value]
        )

    def _restore_between(self, buffer: SSAValue, start: int, stop: int) -> Operation | None:
        """An op that may end the buffer by restoring the stack, for which it need not name it."""
        if not self._aliases.origin(self._touches.parts.of(buffer).root, Origin.STACK):
            return None
        first, last = (bisect_left(self._restores, at) for at in (start, stop))
        return self._body.ops[self._restores[first]] if first < last else None

    @cached_property
    def _restores(self) -> list[int]:
        return [n for n, op in enumerate(self._body.ops) if has(op, RestoresStack)]

    @cached_property
    def _of_unknown_extent(self) -> dict[SSAValue, SSAValue]:
        """
        What may come from a call, from a view that need not lie within its source, or from a
        selection, which is poison if its condition is.
        """
        aliases = self._aliases
        views = [view for view in aliases.viewed if shown_part(view) is None]
        results = [r for call in self._body.calls for r in call.results if r in aliases.successors]
        selected = [v for v in aliases.successors if has(defining_op(v), SelectsOperand)]
        return aliases.downstream([*views, *results, *selected])

    def _meeting(self, copy: Operation, home: SSAValue, start: int, stop: float) -> list[Touch]:
        """The touches, other than by the copy, that may reach an element of `home`."""
        if (touches := self._touches.between(home, start, stop)) is None:
            raise Stays("too many ops use the other buffer meanwhile")
        part = self._touches.parts.of(home)

        def is_size(value: SSAValue) -> bool:
            # It may still be negative on a path that stops before that use.
            used = self._sizes.get((copy.parent, value))
            return used is not None and not self._stops.between(start, used)

        def avoids(touch: Touch) -> bool:
            reached = self._touches.reach_of(touch.buffer)
            return reached.avoids(part, is_size) and has_separate_elements(part.root.type)

        return [touch for touch in touches if touch.op is not copy and not avoids(touch)]
