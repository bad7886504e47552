"""Loads, stores and frees through a view, as ops on the whole buffer behind it."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import element_bytes
from xdsl_bufopt.interfaces.slices import Index, shape_of
from xdsl_bufopt.passes.lowering.emitter import Emitter, Values
from xdsl_bufopt.passes.lowering.storage import ranked
from xdsl_bufopt.passes.lowering.views import View


class Cells:
    """An element in a buffer of narrower integers takes several cells, the lowest bits first."""

    def __init__(self, emit: Emitter) -> None:
        self._emit = emit
        self.sizes: dict[SSAValue, Sequence[Index]] = {}
        """Of each base."""

    def load(self, view: View, indices: Values, element: Attribute, is_whole: bool) -> SSAValue:
        emit = self._emit

        def load_from(base: SSAValue) -> Values:
            places = self._places(view, base, indices, element, is_whole)
            cells = [emit.load(base, place) for place in places]
            return cells if cells[0].type == element else [self._assemble(cells, element)]

        return self._on_base(view, [element], load_from)[0]

    def store(self, view: View, indices: Values, value: SSAValue, is_whole: bool) -> None:
        def store_in(base: SSAValue) -> Values:
            places = self._places(view, base, indices, value.type, is_whole)
            cell = ranked(base).element_type
            parts = [value] if cell == value.type else self._split(value, cell, len(places))
            for part, place in zip(parts, places):
                self._emit.store(part, base, place)
            return ()

        self._on_base(view, [], store_in)

    def free(self, view: View) -> None:
        self._on_base(view, [], lambda base: self._emit.insert(memref.DeallocOp.get(base)).results)

    def _on_base(
        self, view: View, types: Sequence[Attribute], act: Callable[[SSAValue], Values], n: int = 0
    ) -> Values:
        if isinstance(view.choice, int):
            return act(view.bases[view.choice])
        if n == len(view.bases) - 1:
            return act(view.bases[n])
        return self._emit.branch(
            self._emit.compare("eq", view.choice, n),
            types,
            lambda: act(view.bases[n]),
            lambda: self._on_base(view, types, act, n + 1),
        )

    def _places(
        self, view: View, base: SSAValue, indices: Values, element: Attribute, is_whole: bool
    ) -> list[Sequence[Index]]:
        emit, cell = self._emit, ranked(base).element_type
        if is_whole and len(shape_of(base)) == len(indices):
            return [indices]
        count = (
            1 if cell == element else (element_bytes(element) or 1) // (element_bytes(cell) or 1)
        )
        first = emit.add(view.origin, emit.mul(emit.dot(indices, view.strides, view.offset), count))
        return [emit.delinearize(emit.add(first, n), self.sizes[base]) for n in range(count)]

    def _resized(self, value: SSAValue, type: IntegerType) -> SSAValue:
        own: Any = value.type
        if own == type:
            return value
        kind = arith.ExtUIOp if own.bitwidth < type.bitwidth else arith.TruncIOp
        return self._emit.value(kind(value, type))

    def _number(self, number: int, type: IntegerType) -> SSAValue:
        return self._emit.value(arith.ConstantOp(IntegerAttr(number, type)))

    def _assemble(self, cells: Values, element: Any) -> SSAValue:
        emit, width = self._emit, 8 * (element_bytes(cells[0].type) or 1)
        word = IntegerType(width * len(cells))
        bits = self._resized(cells[0], word)
        for n, cell in enumerate(cells[1:], 1):
            part = arith.ShLIOp(self._resized(cell, word), self._number(n * width, word))
            bits = emit.value(arith.OrIOp(bits, emit.value(part)))
        if isinstance(element, IndexType):
            return emit.value(arith.IndexCastOp(bits, element))
        bits = self._resized(bits, IntegerType(element.bitwidth))
        return emit.value(arith.BitcastOp(bits, element)) if isinstance(element, AnyFloat) else bits

    def _split(self, value: SSAValue, cell: Any, count: int) -> Values:
        emit, word = self._emit, IntegerType(cell.bitwidth * count)
        if isinstance(value.type, IndexType):
            value = emit.value(arith.IndexCastOp(value, word))
        elif isinstance(value.type, AnyFloat):
            value = emit.value(arith.BitcastOp(value, IntegerType(value.type.bitwidth)))
        parts = [bits := self._resized(value, word)]
        for n in range(1, count):
            parts.append(emit.value(arith.ShRUIOp(bits, self._number(n * cell.bitwidth, word))))
        return [self._resized(part, cell) for part in parts]
