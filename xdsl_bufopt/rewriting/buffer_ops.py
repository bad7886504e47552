"""Builds allocations, copies and casts, and takes back those that nothing came to use."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from math import prod
from typing import TypeVar

from xdsl.dialects import arith, bufferization, memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.buffers.equivalence import is_same_memory
from xdsl_bufopt.analysis.buffers.sizes import natural_alignment
from xdsl_bufopt.compat.memref.ops import ReshapeOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import extents_of
from xdsl_bufopt.interfaces.integers import INDEX_WIDTH, wrap
from xdsl_bufopt.interfaces.slices import Index, Slice, integer_array, shape_of
from xdsl_bufopt.interfaces.views import shown_part, without_casts
from xdsl_bufopt.rewriting.dead_code import erase_unused

OpT = TypeVar("OpT", bound=Operation)

DEFAULT_ALIGNMENT = 64
_INDEX = IndexType()

for _name in ("arith", "bufferization", "memref"):
    dialects.load(_name)


def can_allocate(type: layouts.BufferType) -> bool:
    """False if the allocation would need values for the symbols of its layout."""
    if not isinstance(type, MemRefType):
        return True
    if (layout := layouts.layout_of(type)) is None:
        return not (isinstance(type.layout, AffineMapAttr) and type.layout.data.num_symbols)
    numbers = (*layout.strides, layout.offset)
    return None not in numbers or all(n is None or n >= 0 for n in numbers)


def _rank(buffer: SSAValue) -> int:
    return len(shape_of(buffer))


class BufferOps:
    """Inserts at `point`, and remembers what it has made."""

    point: InsertPoint

    def __init__(self, alignment: int = DEFAULT_ALIGNMENT, *, uses_clone: bool = False) -> None:
        """With `uses_clone`, a plain duplicate is one `bufferization.clone`, as in MLIR."""
        self.uses_clone = uses_clone
        self.alignment = IntegerAttr(alignment, i64) if alignment else None
        self.made: list[Operation] = []
        self.misfits: list[tuple[SSAValue, Attribute]] = []
        """The buffers that had to be copied to get another type."""
        self.aliases: dict[SSAValue, SSAValue] = {}
        """Values that are known to be exactly another buffer."""

    def insert(self, op: OpT) -> OpT:
        block, before = self.point.block, self.point.insert_before
        if before is None:
            block.add_op(op)
        else:
            block.insert_op_before(op, before)
            op.location = before.location
        self.made.append(op)
        return op

    def index(self, index: Index) -> SSAValue:
        if not isinstance(index, int):
            return index
        value = IntegerAttr(wrap(index, INDEX_WIDTH), _INDEX)
        constant = arith.ConstantOp.create(properties={"value": value}, result_types=[_INDEX])
        return self.insert(constant).result

    def size(self, buffer: SSAValue, dim: int) -> Index:
        if (static := shape_of(buffer)[dim]) != DYNAMIC_INDEX:
            return static
        source = without_casts(buffer)
        # On a path that is never taken, casts may even change the rank.
        if not isinstance(source.type, MemRefType) or _rank(source) != _rank(buffer):
            source = buffer
        if (static := shape_of(source)[dim]) != DYNAMIC_INDEX:
            return self.index(static)
        if (extents := extents_of(source)) is not None:
            return extents[dim]
        if isinstance(part := shown_part(source), Slice):
            return part.sizes[part.kept_dims()[dim]]
        operands = [source, self.index(dim)]
        return self.insert(memref.DimOp.create(operands=operands, result_types=[_INDEX])).result

    def alignment_for(self, type: Attribute) -> IntegerAttr[IntegerType] | None:
        """A stated alignment replaces that of the elements, so it must not be less."""
        if (
            self.alignment is None
            or (needed := natural_alignment(type)) <= self.alignment.value.data
        ):
            return self.alignment
        return IntegerAttr(needed, i64)

    @contextmanager
    def aligned_to(self, least: int) -> Generator[None]:
        """Meanwhile, each new buffer has at least this alignment, which a clone cannot state."""
        usual = self.alignment, self.uses_clone
        if least > 1:
            stated = 0 if self.alignment is None else self.alignment.value.data
            self.alignment, self.uses_clone = IntegerAttr(max(least, stated), i64), False
        try:
            yield
        finally:
            self.alignment, self.uses_clone = usual

    def allocate_buffer(self, type: Attribute, sizes: Sequence[Index]) -> SSAValue:
        alignment = self.alignment_for(type)
        properties = {} if alignment is None else {"alignment": alignment}
        alloc = memref.AllocOp.create(
            operands=[self.index(size) for size in sizes],
            result_types=[type],
            properties={**properties, "operandSegmentSizes": integer_array(32, len(sizes), 0)},
        )
        return self.insert(alloc).results[0]

    def allocate_like(self, buffer: SSAValue, memory_space: Attribute | None = None) -> SSAValue:
        """A buffer of the same shape with the identity layout, and nothing in it."""
        space = layouts.space_of(buffer) if memory_space is None else memory_space
        type, source = layouts.identity_type(buffer.type, space), without_casts(buffer)
        if isinstance(buffer.type, MemRefType):
            return self.allocate_buffer(type, self._dynamic_sizes(buffer, type))
        if isinstance(source.type, MemRefType):
            return self.cast(self.allocate_like(source, space), type)
        return self._allocate_unranked(buffer, space)

    def copy(self, source: SSAValue, destination: SSAValue) -> None:
        if is_same_memory(source, destination, self.aliases):
            return
        plain = [without_casts(source), without_casts(destination)]
        shapes = [shape_of(buffer) for buffer in plain if isinstance(buffer.type, MemRefType)]
        agree = len(shapes) == 2 and shapes[0] == shapes[1]
        self.insert(memref.CopyOp.create(operands=plain if agree else [source, destination]))

    def clone(self, buffer: SSAValue, memory_space: Attribute | None = None) -> SSAValue:
        new = self.allocate_like(buffer, memory_space)
        self.copy(buffer, new)
        return new

    def cast(self, buffer: SSAValue, type: Attribute) -> SSAValue:
        """The caller knows that the buffer is of this type."""
        if buffer.type == type:
            return buffer
        return self.insert(memref.CastOp.create(operands=[buffer], result_types=[type])).dest

    def reshape(self, buffer: SSAValue, type: Attribute) -> SSAValue:
        """The start of a contiguous buffer, seen with a static shape and the identity layout."""
        if buffer.type == type:
            return buffer
        assert isinstance(type, MemRefType)
        shape = type.get_shape()
        strides = [prod(shape[dim + 1 :]) for dim in range(len(shape))]
        view = memref.ReinterpretCastOp.from_dynamic(buffer, [0], shape, strides, type)
        return self.insert(view).result

    def convert(self, buffer: SSAValue, type: Attribute) -> SSAValue:
        if buffer.type == type:
            return buffer
        assert isinstance(type, layouts.BufferType)
        for source in (without_casts(buffer), buffer):
            if layouts.can_cast(layouts.type_of(source), type):
                return self.cast(source, type)
        self.misfits.append((buffer, type))
        return self.duplicate(buffer, type)

    def duplicate(self, buffer: SSAValue, type: layouts.BufferType | None = None) -> SSAValue:
        """A copy in a new buffer of exactly this type, which is by default the buffer's own."""
        type = layouts.type_of(buffer) if type is None else type
        # MLIR cannot lower a clone of every layout.
        is_plain = isinstance(type, MemRefType) and isinstance(type.layout, NoneAttr)
        if self.uses_clone and is_plain and type == buffer.type:
            return self.insert(bufferization.CloneOp(buffer)).output
        if not isinstance(type, MemRefType):
            return self.cast(self.clone(buffer, type.memory_space), type)
        buffer = self.cast(buffer, layouts.reshaped_like(layouts.type_of(buffer), type))
        if layouts.can_cast(layouts.identity_type(type, type.memory_space), type):
            return self.cast(self.clone(buffer, type.memory_space), type)
        if not can_allocate(type):
            clone = bufferization.CloneOp.create(operands=[buffer], result_types=[type])
            return self.insert(clone).output
        layout = layouts.layout_of(type)
        if layout is None or any(n is not None and n < 0 for n in (*layout.strides, layout.offset)):
            new = self.allocate_buffer(type, self._dynamic_sizes(buffer, type))
        else:
            new = self._allocate_strided(buffer, type, layout)
        self.copy(buffer, new)
        return new

    def remove_needless(self) -> None:
        erase_unused(self.made[::-1])
        self.made = [op for op in self.made if op.parent is not None]

    def _dynamic_sizes(self, buffer: SSAValue, type: Attribute) -> list[Index]:
        assert isinstance(type, MemRefType)
        return [self.size(buffer, d) for d, n in enumerate(type.get_shape()) if n == DYNAMIC_INDEX]

    def _allocate_strided(
        self, like: SSAValue, type: MemRefType, layout: layouts.Layout
    ) -> SSAValue:
        """A view of a flat buffer. A stride that is left open steps over all that came before."""
        sizes = [self.size(like, dim) for dim in range(len(layout.strides))]
        strides: dict[int, Index] = {}
        extent: Index = 1
        for dim in sorted(range(len(sizes)), key=lambda dim: (layout.strides[dim] is None, -dim)):
            strides[dim] = extent if (stride := layout.strides[dim]) is None else stride
            extent = self._fold(
                arith.AddiOp, extent, self._fold(arith.MuliOp, sizes[dim], strides[dim])
            )
        offset = layout.offset or 0
        total = self._fold(arith.AddiOp, extent, offset)
        shape = [total if isinstance(total, int) else DYNAMIC_INDEX]
        flat_type = MemRefType(type.element_type, shape, NoneAttr(), type.memory_space)
        flat = self.allocate_buffer(flat_type, [] if isinstance(total, int) else [total])

        def stated(known: int | None, index: Index) -> Index:
            return self.index(index) if known in (None, DYNAMIC_INDEX) else known

        view = memref.ReinterpretCastOp.from_dynamic(
            flat,
            [stated(layout.offset, offset)],
            [stated(static, size) for static, size in zip(type.get_shape(), sizes)],
            [stated(static, strides[dim]) for dim, static in enumerate(layout.strides)],
            type,
        )
        return self.insert(view).result

    def _fold(self, kind: type[arith.AddiOp | arith.MuliOp], first: Index, second: Index) -> Index:
        if isinstance(first, int) and isinstance(second, int):
            return first + second if kind is arith.AddiOp else first * second
        return self.insert(kind(self.index(first), self.index(second))).result

    def _allocate_unranked(self, buffer: SSAValue, space: Attribute) -> SSAValue:
        """Gathers the shape in a loop, and gives it to a flat buffer of as many elements."""
        dialects.load("scf")
        rank = self.insert(memref.RankOp.create(operands=[buffer], result_types=[_INDEX])).rank
        shape = self.insert(
            memref.AllocaOp.get(_INDEX, shape=[DYNAMIC_INDEX], dynamic_sizes=[rank])
        )
        body = Block(arg_types=[_INDEX, _INDEX])
        dim, count = body.args
        size = memref.DimOp.create(operands=[buffer, dim], result_types=[_INDEX])
        product = arith.MuliOp(count, size)
        body.add_ops([size, memref.StoreOp.get(size, shape, [dim]), product, scf.YieldOp(product)])
        one = self.index(1)
        total = self.insert(scf.ForOp(self.index(0), rank, one, [one], body)).results
        element = layouts.type_of(buffer).element_type
        flat = self.allocate_buffer(MemRefType(element, [DYNAMIC_INDEX], NoneAttr(), space), total)
        type = layouts.identity_type(buffer.type, space)
        return self.insert(ReshapeOp(flat, shape.memref, type)).results[0]


def own_attributes(allocation: Operation) -> dict[str, Attribute]:
    """Those that another allocation op takes over, which leaves out what it defines itself."""
    inherent = ("alignment", "operandSegmentSizes")
    return {name: value for name, value in allocation.attributes.items() if name not in inherent}
