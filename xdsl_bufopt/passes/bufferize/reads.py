"""
At which points each tensor is still to be read, and at which it is still to be used at all.

Unlike the `Liveness` of buffers, this tells paths apart, and knows which part of a tensor is read.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_

from xdsl.ir import Attribute, Operation, OpResult

from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.analysis.tensors.freed import frees_tensor
from xdsl_bufopt.interfaces.bufferization import ResultStorage, Wrapper
from xdsl_bufopt.interfaces.buffers import InspectsShape
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.bufferize.graph import (
    Choice,
    Kind,
    Tensor,
    TensorGraph,
    Use,
    possible_sinks,
    possible_slices,
)
from xdsl_bufopt.passes.bufferize.parts import Parts
from xdsl_bufopt.passes.bufferize.timeline import Timeline
from xdsl_bufopt.support.bits import NO_BITS, Bits
from xdsl_bufopt.support.graphs import reached


class TensorReads:
    def __init__(self, graph: TensorGraph) -> None:
        self.graph = graph
        self.timeline = Timeline(graph.body, graph.points)
        self.same = graph.same_buffers(hoping=True)
        self.parts = Parts(graph, self.same)
        read = (use.tensor for use in graph.all_uses() if use.reads and _counts(use))
        for tensor in reached(read, lambda tensor: tensor.shows):
            tensor.is_needed = True
        sources = (
            t for t in graph.tensors if not t.shows and t.storage is not ResultStorage.UNDEFINED
        )
        for tensor in reached(sources, _shown_by):
            tensor.is_defined = True
        self._ignored: dict[Tensor, Bits] = {}
        offers = [choice for choice in graph.choices if choice.donors]
        partial = _not_whole(graph) if offers else {}
        spaces = _in_stated_spaces(graph) if offers else []
        for choice in offers:
            donors = () if choice.use.tensor in partial else choice.donors
            choice.donors = tuple(
                use
                for use in donors
                if use.tensor not in partial
                and all((use.tensor in space) == (choice.use.tensor in space) for space in spaces)
            )
        if self.parts.has_slices:
            for tensor in reversed(graph.tensors):
                uses = [use for use in tensor.uses if use.needs_contents and _counts(use)]
                self._ignored[tensor] = reduce(and_, [*map(self._misses, uses)] or [NO_BITS])

    def of(self, tensor: Tensor) -> tuple[Bits, Bits]:
        """The points at which the tensor is live, and those at which its buffer is held."""
        live = held = NO_BITS
        for _, use_live, use_held in self.of_uses(tensor):
            live, held = live | use_live, held | use_held
        for choice in tensor.choices:
            # The other writes of the same op need buffers of their own.
            if choice.writes and choice.kind is not Kind.REQUIRED:
                live |= self._beside(choice.use)
        return live, held | live

    def of_uses(self, tensor: Tensor) -> Iterator[tuple[Use, Bits, Bits]]:
        if tensor.value is None:
            return
        unchanged, frees = self._unchanged_by(tensor), NO_BITS
        for use in tensor.uses if tensor.value in self.graph.freed else ():
            if use.choice and frees_tensor(use.op, use.index):
                frees |= Bits.only(use.choice.point)
        for use in tensor.uses:
            if not _counts(use):
                continue
            path = self.timeline.between(tensor.value, use.anchor)
            during = self._beside(use)
            is_needed = use.needs_contents
            live = path if is_needed or self._is_shared_by_threads(use) else NO_BITS
            # Even with nothing in it, the source of a copy must not overlap the destination.
            if (is_needed or use.reads) and use.choice is None and use.index >= 0:
                live |= self._disturbing(use, during)
            if is_needed and self.parts.has_slices:
                live -= self._misses(use)
            live -= unchanged
            if use.is_lasting:
                # To free a tensor is to say that its buffer is no longer read.
                later = self.timeline.from_now_on(use.anchor) - frees
                live |= later - self._spared(use, unchanged)
                # A write that spares the tensor still may not take its buffer for later ones.
                path |= later
            yield use, live, path | during

    def _spared(self, use: Use, unchanged: Bits) -> Bits:
        """A write spares the tensor of its own iteration only: an earlier one may lie elsewhere."""
        return unchanged if self.graph.body.place_of(use.anchor).scope.loop is None else NO_BITS

    def threats_to_source(self, choice: Choice) -> Bits:
        """The writes of its own op that could change what a required write stores."""
        use = choice.use
        return self._beside(use) - self._unchanged_by(use.tensor) if use.reads else NO_BITS

    def _beside(self, use: Use) -> Bits:
        """The other points of the op, less those at which it may give its buffer away."""
        if has(use.anchor, Wrapper):
            points = self.timeline.within(use.anchor)
        elif own := self.graph.points[use.anchor]:
            points = Bits.span(own.start, own.stop)
        else:
            return NO_BITS
        if use.choice is not None:
            return points - Bits.only(use.choice.point)
        choice = self.graph.choices[points.low] if points else None
        return NO_BITS if choice is not None and use in choice.donors else points

    def _disturbing(self, use: Use, points: Bits) -> Bits:
        """
        Leaves out the op's writes that are done with each element before replacing it.

            linalg.exp ins(%a) outs(%a)         // allowed in place
            linalg.transpose ins(%a) outs(%a)   // forbidden: it reads elements that it has written
        """
        if not points or (model := self.graph.models.get(use.op)) is None:
            return points
        part = self.parts.of(use.tensor)
        for write in self._writes_of(use.op):
            if self.parts.touched_by(write.use) is part:
                if model.same_element(use.op, use.index, write.use.index):
                    points -= Bits.only(write.point)
        return points

    def _unchanged_by(self, tensor: Tensor) -> Bits:
        """
        Writes to other parts, and those that put the tensor back where it is.

            %s = tensor.extract_slice %a[0] [4] [1]      // and %s is read at the end
            tensor.insert_slice %s into %a[0] [4] [1]    // allowed in place
            tensor.insert_slice %t into %a[4] [4] [1]    // allowed
            tensor.insert_slice %s into %a[2] [4] [1]    // forbidden
        """
        part = self.parts.of(tensor)
        points = part.outside
        for use in tensor.uses:
            model = self.graph.models.get(use.op)
            for write in self._writes_of(use.op) if model else ():
                if model and model.copied_from(use.op, write.use.index) == use.index:
                    if self.parts.touched_by(write.use) is part:
                        points |= Bits.only(write.point)
        return points

    def _writes_of(self, op: Operation) -> list[Choice]:
        choices = (self.graph.choices[point] for point in self.graph.points[op])
        return [c for c in choices if c.writes and c.kind is not Kind.DETACHED]

    def _misses(self, use: Use) -> Bits:
        """
        The writes to parts of the tensor that this use does not need.

            %s = tensor.extract_slice %a[%i] [4] [1]
            %t = linalg.fill outs(%s)
            tensor.insert_slice %t into %a[%i] [4] [1]   // the fill is allowed in place
            tensor.insert_slice %t into %a[%j] [4] [1]   // it is forbidden: the old slice is kept
        """
        part, whole = self.parts.touched_by(use), self.parts.of(use.tensor)
        is_view = use.choice is None and use.part is not None and not use.reads
        points = part.outside if is_view else NO_BITS
        if self._repeats(use):
            return points
        if use.index < 0:
            inserts = (u for u in use.tensor.uses if u.anchor is use.anchor and u.target)
            return reduce(or_, (self.parts.touched_by(u).inside for u in inserts), NO_BITS)
        if use.choice is not None and use.choice.writes and part is not whole:
            points = part.inside
        elif not is_view:
            return points
        assert use.target is not None
        return points | self._ignored.get(use.target, NO_BITS)

    def _repeats(self, use: Use) -> bool:
        """Whether the use may run again before its tensor is defined again."""
        loop = self.graph.body.place_of(use.anchor).scope.loop
        return loop is not None and not self._surrounds(loop, use.tensor)

    def _is_shared_by_threads(self, use: Use) -> bool:
        """
        Then even a tensor that nobody reads may not be written.

            %e = tensor.empty()
            scf.for ... { linalg.fill outs(%e) ... }      // allowed in place
            scf.forall ... { linalg.fill outs(%e) ... }   // forbidden: the iterations would race
        """
        loop = self.graph.body.place_of(use.anchor).scope.unordered
        return loop is not None and not self._surrounds(loop, use.tensor)

    def _surrounds(self, loop: Scope, tensor: Tensor) -> bool:
        assert tensor.value is not None
        return loop.contains(self.graph.body.definition_of(tensor.value).scope)


def _in_stated_spaces(graph: TensorGraph) -> list[dict[Tensor, Tensor]]:
    """The tensors of each space that an op names. A new buffer lies where its destination does."""

    def followers(tensor: Tensor) -> list[Tensor]:
        return [*tensor.sinks, *(use.target for use in tensor.uses if use.target)]

    starts: dict[Attribute, list[Tensor]] = {}
    for tensor in graph.tensors:
        if isinstance(tensor.value, OpResult):
            if (space := tensor.value.op.properties.get("memory_space")) is not None:
                starts.setdefault(space, []).append(tensor)
    return [reached(tensors, followers) for tensors in starts.values()]


def _not_whole(graph: TensorGraph) -> dict[Tensor, Tensor]:
    """The tensors that may not fill a buffer which this function has allocated."""
    foreign = [
        t for t in graph.tensors if t.storage in (ResultStorage.READ_ONLY, ResultStorage.EXTERNAL)
    ]
    foreign += graph.arguments.values()
    foreign += [
        tensor
        for tensor in graph.tensors
        if isinstance(tensor.value, OpResult)
        and (tensor.storage and tensor.sources or "memory_space" in tensor.value.op.properties)
    ]
    foreign += possible_slices(graph)
    return reached(foreign, possible_sinks)


def _counts(use: Use) -> bool:
    """A use that only wants the shape has no claim on the buffer."""
    if use.choice is not None:
        return use.choice.kind is not Kind.DETACHED
    return not has(use.op, InspectsShape)


def _shown_by(tensor: Tensor) -> Iterator[Tensor]:
    yield from (sink for sink in tensor.sinks if sink.shows)
    yield from (use.target for use in tensor.uses if use.target and use.target.shows)
