"""
What is passed in the place of a view: its buffer, and the numbers that its type leaves open.

Where buffers of several types meet, one of each type is passed, with a number that says which is
meant. The others are placeholders, which are never touched.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    MemRefType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.passes.lowering.emitter import Emitter
from xdsl_bufopt.passes.lowering.flow import Distance
from xdsl_bufopt.passes.lowering.views import View
from xdsl_bufopt.rewriting.symbols import SymbolNamer


class Placeholders:
    def __init__(self, emit: Emitter) -> None:
        self._emit, self._namer = emit, SymbolNamer()
        self._made: dict[tuple[Operation, MemRefType], SSAValue] = {}

    def get(self, type: MemRefType) -> SSAValue:
        emit, function = self._emit, self._emit.point.block.parent_op()
        while function is not None and not has(function, IsolatedFromAbove):
            function = function.parent_op()
        assert function is not None
        if (function, type) not in self._made:
            point, emit.point = emit.point, InsertPoint.at_start(function.regions[0].blocks[0])
            self._made[function, type] = emit.value(self._op(function, type))
            emit.point = point
        return self._made[function, type]

    def _op(self, function: Operation, type: MemRefType) -> Operation:
        if type.has_static_shape():
            # It may be too large for the stack.
            storage = memref.GlobalOp.get(StringAttr(""), type, UnitAttr())
            name = self._namer.insert_after(function, storage, "placeholder")
            return memref.GetGlobalOp(SymbolRefAttr(name), type)
        sizes = [self._emit.index(0)] * type.get_shape().count(DYNAMIC_INDEX)
        return memref.AllocaOp.build(operands=[sizes, []], result_types=[type])


class Packet:
    """The values that stand for views of one type."""

    def __init__(
        self, type: MemRefType, kinds: Sequence[MemRefType], distance: Distance, is_tracked: bool
    ) -> None:
        self._kinds, self.is_tracked = kinds, is_tracked
        self._is_dense = distance <= Distance.RESHAPED or has_identity_layout(type)
        shape, layout = type.get_shape(), layouts.layout_of(type)
        strides, offset = layout or ([None] * len(shape), None)
        self._known: list[int | None] = [
            None if is_tracked else 0,
            None if len(kinds) > 1 else 0,
            None if distance == Distance.SHIFTED else 0,
            0 if self._is_dense else offset,
            *(None if size == DYNAMIC_INDEX else size for size in shape),
            *(() if self._is_dense else strides),
        ]
        self._rank = len(shape)
        self.types: list[Attribute] = [*kinds, *[IndexType()] * self._known.count(None)]

    def pack(self, emit: Emitter, view: View | None, spare: Placeholders) -> list[Index]:
        """`None` is a value that no buffer ever reaches."""
        view = view or View([], [0] * self._rank, [0] * self._rank)
        bases = {base.type: base for base in view.bases}
        positions = [self._kinds.index(base.type) for base in view.bases] or [0]
        choice = view.choice
        if isinstance(choice, int):
            choice = positions[choice]
        elif positions != list(range(len(positions))):
            choice = positions[0]
            for n, position in enumerate(positions[1:], 1):
                choice = emit.select(emit.compare("eq", view.choice, n), position, choice)
        numbers = [view.identity, choice, view.origin, view.offset, *view.sizes, *view.strides]
        return [
            *(bases.get(kind) or spare.get(kind) for kind in self._kinds),
            *(number for number, known in zip(numbers, self._known) if known is None),
        ]

    def unpack(self, emit: Emitter, values: Iterator[Index]) -> View:
        bases = [emit.index(next(values)) for _ in self._kinds]
        identity, choice, origin, offset, *rest = [
            next(values) if n is None else n for n in self._known
        ]
        sizes = rest[: self._rank]
        strides = emit.row_major(sizes) if self._is_dense else rest[self._rank :]
        return View(bases, sizes, strides, offset, origin, choice, identity)
