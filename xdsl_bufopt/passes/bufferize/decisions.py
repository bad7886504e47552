"""
Makes the choices, dearest first.

A choice goes in place in one of two ways. Its two classes *merge* if neither writes where the
other is live. Or the buffer *moves*: nothing of the first class is used after that point, so the
second gets the buffer as good as new. That is what lets a loop swap its tensors without a copy.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from math import inf
from random import Random
from typing import NamedTuple

from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.interfaces.bufferization import ResultStorage
from xdsl_bufopt.interfaces.functions import is_private
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.bufferize.branches import given_up_by_branches
from xdsl_bufopt.passes.bufferize.graph import (
    Choice,
    Kind,
    Tensor,
    TensorGraph,
    link,
    possible_slices,
)
from xdsl_bufopt.passes.bufferize.reads import TensorReads
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.support.bits import NO_BITS, Bits
from xdsl_bufopt.support.graphs import Partition, reached


class Clash(NamedTuple):
    """The choice at `point` would take a buffer from a tensor that shares one with `member`."""

    point: int
    member: Tensor


class ReadOnly(NamedTuple):
    origin: Tensor
    verb: str = "written"


@dataclass(slots=True)
class _Class:
    live: Bits = NO_BITS
    held: Bits = NO_BITS
    writes: Bits = NO_BITS
    moves: Bits = NO_BITS
    open_choices: int = 0
    """How many choices may yet merge it with another class."""
    is_read_later: bool = False
    """Whether its buffer is also read as a buffer, and so maybe through an unrelated tensor."""


class Decisions:
    def __init__(
        self, graph: TensorGraph, settings: Settings, copy_before_write: bool, ties_iterations: bool
    ) -> None:
        self.graph = graph
        self.reads = TensorReads(graph)
        self.partition = Partition[Tensor]()
        self.obstacles: dict[Choice, Clash | ReadOnly] = {}
        self.read_only = reached(
            (t for t in graph.tensors if t.storage is ResultStorage.READ_ONLY), lambda t: t.sinks
        )
        self._classes: dict[Tensor, _Class] = {}
        self._exposed_writes = NO_BITS
        """The updates of shared outputs that are also read as buffers."""
        if not graph.choices:
            return
        self._slices = possible_slices(graph) if graph.freed else {}
        self._form_classes(ties_iterations)
        choices = graph.choices
        if copy_before_write:
            choices = [choice for choice in choices if not _is_copied_on_request(choice)]
        else:
            self._move_uncontested()
        returns_cost = not settings.drops_returned_arguments and not is_private(graph.body.root)
        if settings.short_lives and returns_cost:
            self._spare_returned_arguments()
        for choice in self._in_order([c for c in choices if not c.in_place], settings):
            self._decide(choice)
        self._classes.clear()

    def _class_of(self, tensor: Tensor) -> _Class:
        return self._classes[self.partition.find(tensor)]

    def _form_classes(self, ties_iterations: bool) -> None:
        graph, same = self.graph, self.reads.same
        # A buffer from outside serves no other tensor, but it may go back to being a buffer.
        pinned = Bits.span(0, len(graph.choices))
        for choice in graph.choices if graph.external else ():
            if choice.kind is Kind.HAND_OVER and choice.use.reads:
                pinned -= Bits.only(choice.point)
        for tensor in graph.tensors:
            live, held = self.reads.of(tensor)
            if tensor.storage is ResultStorage.EXTERNAL:
                held |= pinned
            near = (*tensor.choices, *(use.choice for use in tensor.uses if use.choice))
            waiting = sum(choice.kind is not Kind.DETACHED for choice in near)
            is_read_later = any(use.is_lasting for use in tensor.uses)
            self._classes[tensor] = _Class(
                live, held, open_choices=waiting, is_read_later=is_read_later
            )
        given_up = given_up_by_branches(graph)
        for tensor in graph.tensors:
            for sink in tensor.sinks:
                if (tensor, sink) not in given_up:
                    self._merge(tensor, sink)
        for choice in graph.choices if ties_iterations else ():
            source, target = choice.use.tensor, choice.use.target
            # No write is in place yet, so this cannot clash.
            if choice.kind is Kind.NEXT_ITERATION and target and same[source] is same[target]:
                self._merge(source, target)
                self._grant(choice, source)

    def _move_uncontested(self) -> None:
        """The last use of a buffer that nothing else can come to share simply takes it."""
        for choice in self.graph.choices:
            source, target = choice.use.tensor, choice.use.target
            spares_a_copy = choice.kind is Kind.UPDATE or (
                choice.kind is Kind.OVERWRITE and not source.is_defined
            )
            if spares_a_copy and target and source not in self.read_only:
                if self._class_of(source).open_choices == 1 and self._try_move(choice, source):
                    self._class_of(target).open_choices -= 1

    def _spare_returned_arguments(self) -> None:
        """A result that is an argument's buffer would have to be copied for the caller."""
        graph, same = self.graph, self.reads.same
        returned = {same[use.tensor] for op in graph.returns for use in graph.uses[op]}
        for argument in returned.intersection(graph.arguments.values()):
            if argument.value in graph.external:
                continue
            choices = [use.choice for use in argument.uses if use.choice]
            if len(choices) == 1 and choices[0].kind is Kind.OVERWRITE:
                if graph.body.place_of(choices[0].use.anchor).scope.loop is None:
                    choices[0].kind = Kind.DETACHED

    def _in_order(self, choices: list[Choice], settings: Settings) -> list[Choice]:
        if settings.heuristic == "fuzzer":
            Random(settings.seed).shuffle(choices := list(choices))
        elif settings.heuristic != "top-down":
            choices = choices[::-1]
        if settings.heuristic == "bottom-up-from-terminators":
            ends = (use.tensor for use in self.graph.all_uses() if has(use.op, IsTerminator))
            early = reached(ends, lambda tensor: (*tensor.shows, *tensor.equals))
            choices = sorted(choices, key=lambda choice: choice.use.target not in early)
        if settings.short_lives and (slices := possible_slices(self.graph)):
            choices = sorted(choices, key=lambda choice: _smallness(choice, slices))
        return sorted(choices, key=self._rank)

    def _rank(self, choice: Choice) -> tuple[int, int]:
        if choice.kind is Kind.DETACHED:
            return choice.kind.value, choice.point
        is_costless = choice.kind is Kind.UPDATE and not choice.use.needs_contents
        loop = self.graph.body.place_of(choice.use.anchor).scope.loop
        return (Kind.OVERWRITE if is_costless else choice.kind).value, -loop.depth if loop else 0

    def _decide(self, choice: Choice) -> None:
        source = choice.use.tensor
        if choice.kind is Kind.DETACHED:
            taken = next((d for d in choice.donors if not self._try(choice, d.tensor)), None)
            choice.donors, choice.in_place = () if taken is None else (taken,), False
        elif choice.kind is Kind.SOURCE:
            threats, own = self.reads.threats_to_source(choice), self._class_of(source)
            unseen = self._exposed_writes if source in self.read_only else NO_BITS
            if clashing := threats & (own.writes | unseen):
                self.obstacles[choice] = Clash(clashing.first(), source)
            else:
                own.live |= threats
                choice.in_place = True
        elif choice.kind is Kind.REQUIRED and choice.use.anchor is not choice.use.op:
            # An update of a shared output. The choice about the output protects all else.
            if self._class_of(source).is_read_later:
                self._exposed_writes |= Bits.only(choice.point)
            self._class_of(source).writes |= Bits.only(choice.point)
            self._grant(choice, source)
        elif (obstacle := self._try(choice, source)) is not None:
            self.obstacles[choice] = obstacle

    def _try(self, choice: Choice, source: Tensor) -> Clash | ReadOnly | None:
        target = choice.use.target
        if source in self.read_only and (choice.writes or target and target.is_written):
            return ReadOnly(self.read_only[source])
        if choice.kind is Kind.HAND_OVER and source in self._slices:
            if source.value in self.graph.freed:
                return ReadOnly(self._slices[source], "freed")
        clash = Clash(choice.point, source)
        if target is not None and (clash := self._clash(choice, source, target)) is None:
            self._merge(source, target)
            if choice.writes:
                self._class_of(source).writes |= Bits.only(choice.point)
            self._grant(choice, source)
            return None
        return None if self._try_move(choice, source) else clash

    def _clash(self, choice: Choice, source: Tensor, target: Tensor) -> Clash | None:
        """
        Two classes may merge unless one is written where the other is still to be read.

            %x = tensor.extract %a[%i]              %b = tensor.insert %v into %a[%j]
            %b = tensor.insert %v into %a[%j]       %x = tensor.extract %a[%i]
            // allowed: %b takes the buffer of %a   // forbidden: %x could be %v
        """
        for member, other in ((source, target), (target, source)):
            ours, theirs = self._class_of(member), self._class_of(other)
            if choice.writes and ours.live.has(choice.point):
                return Clash(choice.point, member)
            if ours is not theirs:
                if points := ours.live & theirs.writes or ours.held & theirs.moves:
                    return Clash(points.first(), member)
        return None

    def _try_move(self, choice: Choice, source: Tensor) -> bool:
        """
        A buffer may pass to another class where nothing of its own class is used again.

            scf.for ... iter_args(%a = ..., %b = ...) {
              scf.yield %b, %a      // allowed: each buffer ends here as what it was
              scf.yield %b, %outer  // forbidden for %outer: the next iteration uses it again
            }
        """
        own = self._class_of(source)
        if own.held.has(choice.point):
            return False
        own.moves |= Bits.only(choice.point)
        self._grant(choice, source)
        return True

    def _merge(self, first: Tensor, second: Tensor) -> None:
        first, second = self.partition.find(first), self.partition.find(second)
        if first is second:
            return
        self.partition.join(first, second)
        kept, gone = self._classes[first], self._classes.pop(second)
        kept.live |= gone.live
        kept.held |= gone.held
        kept.writes |= gone.writes
        kept.moves |= gone.moves
        kept.open_choices += gone.open_choices
        kept.is_read_later |= gone.is_read_later

    def _grant(self, choice: Choice, source: Tensor) -> None:
        choice.in_place = True
        target = choice.use.target
        if target is not None:
            link(source, target)
        pending = [source] if choice.writes or target and target.is_written else []
        while pending:
            if not (tensor := pending.pop()).is_written:
                tensor.is_written = True
                pending += tensor.sources
        pending = [target] if target is not None and source in self.read_only else []
        while pending:
            if (tensor := pending.pop()) not in self.read_only:
                self.read_only[tensor] = self.read_only[source]
                pending += tensor.sinks


def _smallness(choice: Choice, slices: Container[Tensor]) -> tuple[bool, float]:
    """Of two writes that clash, the one that is decided last gets a buffer of its own."""
    if not choice.writes or choice.use.tensor not in slices:
        return False, 0
    size = static_bytes(choice.use.op.operands[choice.use.index].type)
    return True, -inf if size is None else -size


def _is_copied_on_request(choice: Choice) -> bool:
    """Not a required write, nor a free: to free a copy would leak the original."""
    frees = choice.kind is Kind.HAND_OVER and not choice.use.reads
    return choice.writes and choice.kind is not Kind.REQUIRED and not frees
