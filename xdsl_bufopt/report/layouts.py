"""When each buffer is needed and where it lies: in its arena, or where the packer would put it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, MemRefType, NoneAttr, i8
from xdsl.ir import Operation, SSAValue
from xdsl.traits import ConstantLike

from xdsl_bufopt.analysis.buffers.aliases import Origin
from xdsl_bufopt.analysis.buffers.sizes import (
    allocated_bytes,
    own_alignment,
    spanned_bytes,
    static_bytes,
)
from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.interfaces.allocation import ARENA, OFFSET, Allocation, Deallocation
from xdsl_bufopt.interfaces.buffers import YieldsGlobal
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.functions import DirectCall, argument_attribute, is_parameter
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Slice
from xdsl_bufopt.interfaces.views import BufferView, shown_part
from xdsl_bufopt.packing import BufferRequest, busiest_point, pack
from xdsl_bufopt.report.figures import Amount, ArenaUsage, Box, Layout, Peak, Placed
from xdsl_bufopt.report.heap import Heap
from xdsl_bufopt.report.storage import computed_tensors, described, largest_first, space_name


class _Arena(NamedTuple):
    usage: ArenaUsage
    boxes: list[Box]


def request_for(box: Box) -> BufferRequest:
    return BufferRequest(box.start, box.stop, box.buffer.bytes or 0)


def _needed(boxes: Sequence[Box]) -> Amount:
    is_all = all(box.buffer.bytes is not None for box in boxes)
    return Amount.of(busiest_point([request_for(box) for box in boxes])[0], is_all=is_all)


class Layouts:
    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        self._bounds = Bounds(heap.program, heap.body)
        self.on_heap: list[Box] = []
        """The heap's buffers, with those of an arena in its place."""
        arenas: dict[str | None, list[_Arena]] = {}
        loose: dict[str | None, list[tuple[Box, int]]] = {}
        placed: dict[str | None, list[Box]] = {}
        for value, kind, size in self._storage():
            if not heap.within(value):
                continue
            space = space_name(value)
            if (address := _address(value)) is not None:
                self.on_heap.append(box := self._box(value, size))
                largest = replace(box.buffer, bytes=self._most_bytes(value))
                box = replace(box, buffer=largest, offset=address, in_arena=True)
                placed.setdefault(space, []).append(box)
            elif arena := self._arena(value, kind):
                arenas.setdefault(space, []).append(arena)
                self.on_heap += arena.boxes if kind == "heap" else []
            elif kind == "heap":
                self.on_heap.append(box := self._box(value, size))
                loose.setdefault(space, []).append((box, own_alignment(value)))
        self.by_space = tuple(
            _layout(space, placed.get(space, []), arenas.get(space, []), loose.get(space, []))
            for space in {**placed, **arenas, **loose}
        )

    def _most_bytes(self, buffer: SSAValue) -> int | None:
        """With each dynamic size at its bound, as it is planned."""
        type = buffer.type
        if (size := allocated_bytes(buffer)) is not None or not isinstance(type, MemRefType):
            return size
        extents = self._bounds.extents(buffer)
        return None if extents is None else spanned_bytes(type, extents)

    def _storage(self) -> Iterator[tuple[SSAValue, str, int | None]]:
        heap = self._heap
        for argument in filter(is_parameter, heap.aliases.sources[Origin.ARGUMENT]):
            if argument_attribute(heap.body.root, argument.index, ARENA) is not None:
                yield argument, "argument", None
        for op in heap.body.ops:
            for value in op.results:
                if has(op, YieldsGlobal):
                    yield value, "global", None
                elif value in heap.call_results:
                    yield value, "heap", heap.call_results[value].size
                elif value in heap.aliases.sources[Origin.HEAP]:
                    yield value, "heap", None if has(op, DirectCall) else allocated_bytes(value)

    def _box(self, value: SSAValue, size: int | None) -> Box:
        heap = self._heap
        start, stop = heap.liveness.of(value)
        if isinstance(op := value.owner, Operation) and _fills(op):
            start = min(start, heap.body.position[op])
        return Box(described(heap.names, value, size), start, stop, None)

    def _arena(self, value: SSAValue, kind: str) -> _Arena | None:
        """An array of bytes that is used only through views at constant offsets."""
        type, position = value.type, self._heap.body.position
        if not isinstance(type, MemRefType) or type.element_type != i8:
            return None
        if (size := static_bytes(type)) is None:
            return None
        users = [use.operation for use in value.uses if use.operation in position]
        boxes: list[Box] = []
        for user in sorted(users, key=position.__getitem__):
            if has(user, Deallocation):
                continue
            if (view := trait_of(user, BufferView)) is None or not (
                shift := view.byte_offset(user)
            ):
                return None
            if (offset := integer_of(shift)) is None or offset < 0:
                return None
            # A bound past the arena's end says nothing.
            most = self._most_bytes(flat := user.results[0])
            fits = most is not None and offset + most <= size
            box = self._box(_with_layout(flat), most if fits else allocated_bytes(flat))
            boxes.append(replace(box, offset=offset, in_arena=True))
        if not boxes:
            return None
        # Views of a hand-written program may name the same bytes twice.
        bound = min(_needed(boxes).at_least, size)
        return _Arena(ArenaUsage(self._heap.names.of(value), kind, size, bound), boxes)


def tensor_values(heap: Heap) -> tuple[Peak, Layout] | tuple[None, None]:
    """Each computed tensor as if it had a buffer of its own. Constants are left out."""
    body, boxes = heap.body, list[Box]()
    for value in computed_tensors(body):
        assert isinstance(op := value.owner, Operation)
        if not has(op, ConstantLike):
            start = heap.liveness.spans.of_op(op).stop - 1
            stop = max(start + 1, heap.liveness.spans.of_uses(value).stop)
            buffer = described(heap.names, value, static_bytes(value.type))
            boxes.append(Box(buffer, start, stop, None))
    if not boxes:
        return None, None
    layout = _layout(None, [], [], [(box, 1) for box in boxes])
    live = busiest_point([request_for(box) for box in boxes])[1]
    return Peak(layout.lower_bound, largest_first(boxes[n].buffer for n in live)), layout


def _layout(
    space: str | None, placed: list[Box], arenas: list[_Arena], loose: list[tuple[Box, int]]
) -> Layout:
    used = Placed.hull([Placed(b.offset or 0, Amount.total([b.buffer.bytes])) for b in placed])
    boxes, base = list(placed), 0 if used is None else used.first_address + used.size.at_least
    for arena in arenas:
        boxes += [replace(box, offset=base + (box.offset or 0)) for box in arena.boxes]
        base += arena.usage.bytes
    packing = pack([request_for(box)._replace(alignment=alignment) for box, alignment in loose])
    for (box, _), offset in zip(loose, packing.offsets):
        boxes.append(box if box.buffer.bytes is None else replace(box, offset=base + offset))
    return Layout(space, tuple(arena.usage for arena in arenas), tuple(boxes), _needed(boxes), used)


def _fills(op: Operation) -> bool:
    """Whether the op's new buffer has contents from the start."""
    return not (has(op, Allocation) or has(op, BufferView))


def _address(value: SSAValue) -> int | None:
    if isinstance(op := value.owner, Operation) and has(op, Allocation):
        if isinstance(stated := op.attributes.get(OFFSET), IntegerAttr):
            return stated.value.data
    return None


def _with_layout(view: SSAValue) -> SSAValue:
    """What a flat view stands for, if it only serves to be cast to a layout."""
    user = view.get_user_of_unique_use()
    if user is None or len(user.results) != 1 or own_effects(user):
        return view
    cast = user.results[0]
    has_layout = isinstance(cast.type, MemRefType) and not isinstance(cast.type.layout, NoneAttr)
    is_whole = not isinstance(shown_part(cast), Slice) and not has(user, DirectCall)
    return cast if has_layout and is_whole else view
