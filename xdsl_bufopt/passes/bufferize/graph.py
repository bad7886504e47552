"""The tensors of one function, their uses, and the choices that are to be made about them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.interfaces.bufferization import Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.support.graphs import reached, representatives

T = TypeVar("T")


class Kind(Enum):
    """What a choice is about, from the first to be decided to the last."""

    REQUIRED = auto()
    """A write that must be in place."""
    SOURCE = auto()
    """What such a write stores. It is copied aside if the write would disturb it."""
    UPDATE = auto()
    """A write that needs the old contents, so that losing costs a copy."""
    HAND_OVER = auto()
    """The buffer leaves the world of tensors for good."""
    NEXT_ITERATION = auto()
    LOOP_ENTRY = auto()
    OVERWRITE = auto()
    """A write that ignores the old contents, so that losing costs only an allocation."""
    DETACHED = auto()
    """A write that does not want its operand's buffer: it takes a dying input's, or a new one."""


@dataclass(eq=False, slots=True)
class Tensor:
    value: SSAValue | None
    """`None` for a web, and for the buffer that an op writes without returning it."""
    storage: ResultStorage | None = None
    """`None` if the buffer comes only from other tensors."""
    stays: bool = False
    """Whether the value remains a tensor, because what defines it is not bufferized."""
    uses: Sequence[Use] = ()
    sources: Sequence[Tensor] = ()
    """The tensors whose buffer this may share. Choices that go in place add to it."""
    sinks: Sequence[Tensor] = ()
    shows: Sequence[Tensor] = ()
    """For a view or a join, the tensors from which all its contents come."""
    equals: Sequence[Tensor] = ()
    """Its buffer is exactly that of one of these, if all of `choices` go in place."""
    choices: Sequence[Choice] = ()
    origin: OpResult | None = None
    """The result of which this is, at most, a view."""
    is_defined: bool = False
    is_needed: bool = False
    """Whether the contents may matter."""
    is_written: bool = False
    """Whether the buffer is written in place, at once or later."""


@dataclass(eq=False, slots=True)
class Use:
    op: Operation
    index: int
    tensor: Tensor
    anchor: Operation
    """The op, or the wrapper of which it is a part."""
    reads: bool
    target: Tensor | None = None
    """The view, join or written buffer that it becomes."""
    part: Slice | WholeView | None = None
    choice: Choice | None = None
    is_lasting: bool = False
    """Whether the buffer may be read at any later time."""

    @property
    def needs_contents(self) -> bool:
        passes_on = bool(self.target and self.target.is_needed)
        is_write = bool(self.choice and self.choice.writes)
        return (self.reads or passes_on and not is_write) and self.tensor.is_defined


@dataclass(eq=False, slots=True)
class Choice:
    """Whether a use gets its tensor's own buffer or a new one."""

    kind: Kind
    use: Use
    point: int
    writes: bool
    in_place: bool = False
    donors: tuple[Use, ...] = ()
    """The inputs that a detached write could overwrite. Once decided, the one that it does."""


@dataclass
class TensorGraph:
    body: Body
    webs: Webs
    tensors: list[Tensor] = field(default_factory=list)
    """A tensor comes after those that it is made from, but for the joins of loops."""
    of_value: dict[SSAValue, Tensor] = field(default_factory=dict)
    of_web: dict[Web, Tensor] = field(default_factory=dict)
    """Only the webs that become buffers."""
    arguments: dict[int, Tensor] = field(default_factory=dict)
    uses: dict[Operation, Sequence[Use]] = field(default_factory=dict)
    """For every op that takes or gives a tensor."""
    models: dict[Operation, Bufferizable] = field(default_factory=dict)
    choices: list[Choice] = field(default_factory=list)
    """Indexed by point."""
    points: dict[Operation, range] = field(default_factory=dict)
    returns: list[Operation] = field(default_factory=list)
    """Those that will return buffers."""
    snapshots: list[OpResult] = field(default_factory=list)
    """The loads of globals that are copied at once."""
    kept_outputs: list[Slot] = field(default_factory=list)
    """The updates of shared outputs whose old contents may still be read afterwards."""
    received_parts: list[Tensor] = field(default_factory=list)
    """The results of calls that may be only a part of a buffer."""
    external: Set[SSAValue] = frozenset()
    """The tensors of the whole module whose writes may be seen through a buffer."""
    freed: Set[SSAValue] = frozenset()
    """Those whose buffer the program may free."""
    imported: Set[SSAValue] = frozenset()
    """The `imported_tensors` of the module."""
    once_empty: Set[Slot] = frozenset()
    """The operands that stand in for a `tensor.empty`, so that a new buffer needs no copy."""
    is_called: bool = False
    """Whether the module may call the function, and so pass it buffers that overlap."""

    def all_uses(self) -> Iterator[Use]:
        return (use for tensor in self.tensors for use in tensor.uses)

    def dismantle(self) -> None:
        """Breaks the cycles, so that the memory is free at once and not at the next collection."""
        for choice in self.choices:
            choice.use.choice, choice.donors = None, ()
        for tensor in self.tensors:
            tensor.uses = tensor.sources = tensor.sinks = ()
            tensor.shows = tensor.equals = tensor.choices = ()

    def same_buffers(self, *, hoping: bool) -> dict[Tensor, Tensor]:
        """The first tensor with the same buffer: as decided, or if every choice goes in place."""

        def inputs(tensor: Tensor) -> Sequence[Tensor]:
            for choice in tensor.choices:
                if choice.kind is Kind.DETACHED:
                    return () if hoping else tuple(donor.tensor for donor in choice.donors)
                if not (hoping or choice.in_place):
                    return ()
            return tensor.equals

        return representatives(self.tensors, inputs)


def link(source: Tensor, sink: Tensor) -> None:
    source.sinks, sink.sources = plus(source.sinks, sink), plus(sink.sources, source)


def plus(items: Sequence[T], added: T) -> Sequence[T]:
    """Appends, maybe in place. Most hold one item, for which a tuple is far smaller than a list."""
    if isinstance(items, list):
        items.append(added)
        return items
    return [*items, added] if items else (added,)


def possible_slices(graph: TensorGraph) -> dict[Tensor, Tensor]:
    """The tensors that may get only a part of a buffer, each with the view that takes it."""
    views = (use for use in graph.all_uses() if use.op in graph.models and not use.choice)
    parts = (use.target for use in views if use.target and not isinstance(use.part, WholeView))
    return reached([*parts, *graph.received_parts], possible_sinks)


def possible_sinks(tensor: Tensor) -> Iterator[Tensor]:
    """Those that share the tensor's buffer if every choice goes in place."""
    yield from tensor.sinks
    for use in tensor.uses:
        if use.target and use.choice and use.choice.kind is not Kind.DETACHED:
            yield use.target
