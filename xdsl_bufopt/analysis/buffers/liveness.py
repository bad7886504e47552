"""
For each buffer, the stretch of `Body.ops` outside which nothing needs it.

This is the liveness by which buffers are reused, placed, reported and freed early. It gives one
interval for all paths. Two features need an answer for each path, about other things than buffers:
`TensorReads` for the contents of tensors, and `HandleLiveness` for the values that own a buffer.
"""

from functools import reduce

from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.spans import Interval, Spans
from xdsl_bufopt.interfaces.allocation import Deallocation
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import BufferView, PromisesDistinct


class Liveness:
    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body = body
        self._aliases = aliases
        self.spans = Spans(body)
        self._needed = aliases.fold_downstream(self._own, Interval.hull)

    def of(self, buffer: SSAValue) -> Interval:
        """From the first use of anything that it may become to the last. Frees do not count."""
        start, stop = self._needed[buffer]
        if start >= stop:
            owner = buffer.owner
            first = owner.first_op if isinstance(owner, Block) else owner
            assert first is not None
            start = self._body.position[first]
            stop = max(stop, start + 1)
        escapes = self._aliases.fate(buffer, Fate.ESCAPES)
        return Interval(start, len(self._body.ops) if escapes else stop)

    def last_position(self, buffer: SSAValue) -> int:
        """That of the last op that uses it, or else of the op that defines it."""
        owner = buffer.owner
        defined = 0 if isinstance(owner, Block) else self._body.position[owner]
        return max(defined, self._needed[buffer].stop - 1)

    def last_use(self, buffer: OpResult) -> Operation | None:
        """The op after which it is not needed, if that lies within the block that defines it."""
        body, aliases = self._body, self._aliases
        if aliases.fate(buffer, Fate.ESCAPES) or aliases.fate(buffer, Fate.RETURNED):
            return None
        home = body.place_of(buffer.op)
        last = body.leading_to(body.ops[self.last_position(buffer)], home)
        is_inside = last.parent is home.block and (last.next_op is not None or last is buffer.op)
        return last if is_inside else None

    def _own(self, value: SSAValue) -> Interval:
        spans, aliases = self.spans, self._aliases
        home = self._body.definition_of(value).scope
        parts = [spans.of_scope(home)] if value in aliases.carried_by else []
        for user in aliases.users(value):
            if not has(user, Deallocation):
                span = spans.of_use(value, user)
                # To take a view needs no contents yet, but the buffer must not be gone.
                is_view = has(user, BufferView) and not has(user, PromisesDistinct)
                is_view = is_view and aliases.viewed.get(user.results[0]) is value
                is_alone = span.stop - span.start == 1
                parts.append(
                    span._replace(start=spans.nowhere.start) if is_view and is_alone else span
                )
        return reduce(Interval.hull, parts, spans.nowhere)
