"""The traits of the linalg ops: their loop nests, their effects, and their models."""

from abc import ABC
from collections.abc import Iterable, Sequence
from struct import unpack
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.dialects.linalg.attrs import IteratorType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.traits import EffectInstance, HasParent, MemoryEffectKind
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.compat.linalg import named
from xdsl_bufopt.compat.linalg.common import projection, shape
from xdsl_bufopt.compat.linalg.shaped import MapOp
from xdsl_bufopt.compat.linalg.syntax import integers
from xdsl_bufopt.compat.linalg.unstructured import PackOp, SoftmaxOp, UnPackOp
from xdsl_bufopt.dialects.common.table import TraitTable, Without
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, StructuredModel
from xdsl_bufopt.interfaces.buffers import BufferCopy, StoresScalar, TakesAnyLayout, is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects
from xdsl_bufopt.interfaces.integers import RefusesConstants
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured


class LinalgStructured(Structured, ABC):
    """The body has an argument for each operand, and by default every loop is parallel."""

    def parallel_dims(self, op: Operation) -> Sequence[bool]:
        return (True,) * len(shape(op.operands[-1]))

    def body_arguments(self, op: Operation) -> Sequence[BlockArgument | None]:
        return op.regions[0].block.args


class GenericStructured(LinalgStructured):
    def inits(self, op: Operation) -> range:
        # This is asked very often, and `op.inputs` takes ten times as long.
        sizes: Any = op.properties["operandSegmentSizes"]
        inputs, outputs = unpack("<2i", sizes.data.data)
        return range(inputs, inputs + outputs)

    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        assert isinstance(op, ops.GenericOp)
        return [map.data for map in op.indexing_maps.data]

    def parallel_dims(self, op: Operation) -> Sequence[bool]:
        assert isinstance(op, ops.GenericOp)
        return [kind.data is IteratorType.PARALLEL for kind in op.iterator_types.data]


class NamedStructured(LinalgStructured):
    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        return named.indexing_maps(op)

    def parallel_dims(self, op: Operation) -> Sequence[bool]:
        return named.parallel_dims(op)


class MapStructured(LinalgStructured):
    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        return (projection(len(shape(op.operands[-1]))),) * len(op.operands)


class ReduceStructured(LinalgStructured):
    def inits(self, op: Operation) -> range:
        return range(len(op.operands) // 2, len(op.operands))

    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        loops, count = len(shape(op.operands[0])), len(op.operands) // 2
        kept = projection(loops, integers(op, "dimensions"))
        return (projection(loops),) * count + (kept,) * count

    def parallel_dims(self, op: Operation) -> Sequence[bool]:
        reduced = integers(op, "dimensions")
        return [loop not in reduced for loop in range(len(shape(op.operands[0])))]


class TransposeStructured(LinalgStructured):
    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        assert isinstance(op, ops.TransposeOp)
        return [map.data for map in op.get_indexing_maps().data]


class BroadcastStructured(LinalgStructured):
    def indexing_maps(self, op: Operation) -> Sequence[AffineMap]:
        loops = len(shape(op.operands[1]))
        return projection(loops, integers(op, "dimensions")), projection(loops)


class SecondIsDestination(DestinationStyle):
    def inits(self, op: Operation) -> range:
        return range(1, 2)


class StructuredEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        structured = trait_of(op, Structured)
        assert structured is not None
        buffers = [(n, value) for n, value in enumerate(op.operands) if is_buffer(value.type)]
        if not buffers:
            return ()
        inits = structured.inits(op)
        arguments = tuple(structured.body_arguments(op))
        unread = [n for n in inits if not ((argument := arguments[n]) and argument.first_use)]
        # Plain xDSL gives its pooling op a body that ignores the accumulator.
        if unread and isinstance(op, NamedOperation) and not all(structured.parallel_dims(op)):
            unread = []
        reads = [EffectInstance(MemoryEffectKind.READ, b) for n, b in buffers if n not in unread]
        writes = [
            EffectInstance(MemoryEffectKind.WRITE, value) for n, value in buffers if n in inits
        ]
        return reads + writes


class InStructuredOp(HasParent):
    """
    xDSL allows `linalg.index` only in `linalg.generic`.

    This is still a `HasParent`, by which passes know not to move the op into another region.
    """

    def __init__(self) -> None:
        super().__init__(ops.GenericOp)

    def verify(self, op: Operation) -> None:
        parent = op.parent_op()
        if parent is None or not has(parent, Structured):
            super().verify(op)


class Fill(StructuredModel):
    def fill_value(self, result: OpResult) -> SSAValue | Attribute | None:
        value = result.op.operands[0]
        return value if value.type == get_element_type_or_self(result.type) else None


class Copy(StructuredModel):
    def copied_from(self, op: Operation, written: int) -> int | None:
        return 0 if op.operands[0].type == op.operands[1].type else None

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        if operands[0] is operands[1]:
            return [operands[1]]
        return super().rewrite(op, operands, builder)


class FittingTiles(RefusesConstants):
    """A tile is not empty, and without padding it divides the dimension that is packed."""

    def refused(self, op: Operation) -> list[int]:
        assert isinstance(op, PackOp | UnPackOp)
        tiling = zip(integers(op, "inner_dims_pos"), integers(op, "static_inner_tiles"))
        sizes = [shape(op.source)[dim] for dim, tile in tiling if tile == DYNAMIC_INDEX]
        must_divide = isinstance(op, PackOp) and op.padding_value is None
        tiles = enumerate(
            zip(map(integer_of, op.inner_tiles), sizes), len(op.operands) - len(sizes)
        )
        return [
            position
            for position, (tile, size) in tiles
            if tile == 0 or (tile and must_divide and size != DYNAMIC_INDEX and size % tile)
        ]


_FIRST_INTO_SECOND = OperandEffects(reads=(0,), writes=(1,))

TRAITS: TraitTable = {
    named.OPS: [NamedStructured(), StructuredEffects()],
    ops.FillOp: [Fill(NamedStructured()), StoresScalar()],
    ops.CopyOp: [Copy(NamedStructured()), BufferCopy()],
    ops.GenericOp: [GenericStructured(), StructuredEffects()],
    MapOp: [MapStructured(), StructuredEffects()],
    ops.ReduceOp: [ReduceStructured(), StructuredEffects()],
    ops.TransposeOp: [TransposeStructured(), StructuredEffects()],
    ops.BroadcastOp: [BroadcastStructured(), StructuredEffects()],
    SoftmaxOp: [DestinationStyle(overwrites=True), _FIRST_INTO_SECOND, TakesAnyLayout()],
    (PackOp, UnPackOp): [SecondIsDestination(overwrites=True), _FIRST_INTO_SECOND, FittingTiles()],
    ops.IndexOp: [OperandEffects(), Without(HasParent), InStructuredOp()],
    ops.YieldOp: [OperandEffects()],
}
