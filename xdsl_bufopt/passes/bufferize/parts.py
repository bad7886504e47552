"""
Which writes surely miss which parts of a tensor.

Slices form trees, drawn as if every write were in place. That holds whatever is decided: a copy
moves a whole subtree to another buffer, where it can be hit by fewer writes, not more.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate
from operator import or_

from xdsl.ir import SSAValue

from xdsl_bufopt.analysis.buffers.equivalence import slice_key
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.passes.bufferize.graph import Kind, Tensor, TensorGraph, Use
from xdsl_bufopt.support.bits import NO_BITS, Bits


@dataclass(eq=False, slots=True)
class Part:
    parent: Part | None = None
    slice: Slice | None = None
    inside: Bits = NO_BITS
    """The writes that touch nothing but this part."""
    outside: Bits = NO_BITS
    """Those that surely do not touch it."""


class Parts:
    def __init__(self, graph: TensorGraph, same: dict[Tensor, Tensor]) -> None:
        self._graph = graph
        self._same = same
        self._of_tensor: dict[Tensor, Part] = {}
        self._of_use: dict[Use, Part] = {}
        self._children: dict[Part, dict[Hashable, Part]] = {}
        self._all: list[Part] = []
        """Each after its parent."""
        for uses in graph.uses.values():
            for use in uses:
                self._place(use)
        self.has_slices = any(part.slice is not None for part in self._all) or any(
            choice.kind is Kind.REQUIRED for choice in graph.choices
        )
        if self.has_slices:
            self._sort_writes()

    def of(self, tensor: Tensor) -> Part:
        first = self._same[tensor]
        if first not in self._of_tensor:
            self._all.append(self._of_tensor.setdefault(first, Part()))
        return self._of_tensor[first]

    def touched_by(self, use: Use) -> Part:
        """The part that the use views or writes."""
        return self._of_use.get(use) or self.of(use.tensor)

    def _place(self, use: Use) -> None:
        if use.part is None or use.part is WholeView.SAME or _is_detached(use):
            return
        parent = self.of(use.tensor)
        bounds = use.part if isinstance(use.part, Slice) else None
        key = use if bounds is None else self._key(use, bounds)
        children = self._children.setdefault(parent, {})
        if key not in children:
            self._all.append(children.setdefault(key, Part(parent, bounds)))
        self._of_use[use] = children[key]
        if use.choice is None and use.target is not None and len(use.target.shows) == 1:
            self._of_tensor[use.target] = self._of_use[use]

    def _key(self, use: Use, bounds: Slice) -> Hashable:
        leaves: list[SSAValue] = []
        key = slice_key(bounds, leaves)
        # After a loop of branches, a value from inside it is not what it was in earlier rounds.
        body = self._graph.body
        here = body.place_of(use.anchor).scope
        is_stable = all(body.definition_of(value).scope.contains(here) for value in leaves)
        return key if is_stable else use

    def _sort_writes(self) -> None:
        for choice in self._graph.choices:
            if choice.writes and choice.kind is not Kind.DETACHED:
                self.touched_by(choice.use).inside |= Bits.only(choice.point)
        for part in reversed(self._all):
            if part.parent is not None:
                part.parent.inside |= part.inside
        for part in self._all:
            if part.parent is not None:
                part.outside |= part.parent.outside
            if len(children := self._children.get(part, {})) > 1:
                _separate([child for child in children.values() if child.slice])


def _is_detached(use: Use) -> bool:
    return use.choice is not None and use.choice.kind is Kind.DETACHED


def _separate(siblings: list[Part]) -> None:
    """Two slices are disjoint if, in some dimension, one ends before the other starts."""
    # An unranked tensor may be cast to several ranks, on different paths.
    rank = min((len(part.slice.offsets) for part in siblings if part.slice), default=0)
    for dim in range(rank):
        extents = {part: extent for part in siblings if (extent := _extent(part, dim))}
        written = [part for part in extents if part.inside]
        by_stop = sorted(written, key=lambda part: extents[part].stop)
        by_start = sorted(written, key=lambda part: extents[part].start)
        stops = [extents[part].stop for part in by_stop]
        starts = [extents[part].start for part in by_start]
        before = list(accumulate((part.inside for part in by_stop), or_, initial=NO_BITS))
        after = list(accumulate((part.inside for part in by_start[::-1]), or_, initial=NO_BITS))
        for part, extent in extents.items():
            part.outside |= before[bisect_right(stops, extent.start)]
            part.outside |= after[len(starts) - bisect_left(starts, extent.stop)]


def _extent(part: Part, dim: int) -> range | None:
    bounds = part.slice
    assert bounds is not None
    offset, size, stride = (integer_of(indices[dim]) for indices in bounds[:3])
    if offset is None or size is None or stride is None or stride <= 0:
        return None
    return range(offset, offset + (size - 1) * stride + 1)
