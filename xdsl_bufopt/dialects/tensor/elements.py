"""The tensor ops that make a new tensor, or touch one element, or look at the shape."""

from collections.abc import Sequence
from itertools import product
from typing import cast

from xdsl.builder import Builder
from xdsl.dialects import arith, memref, scf, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    UnitAttr,
    UnrealizedConversionCastOp,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.compat.tensor.ops import BitcastOp, GatherOp, GenerateOp, RankOp, ScatterOp
from xdsl_bufopt.dialects.common.building import (
    ElementLoop,
    add,
    allocate_sized,
    copy_to,
    element_loop,
    fill,
    linalg_ops,
    loop_indices,
    sizes_of,
)
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Values, signless
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.buffers import NOFOLD, BufferCopy
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Index, integers, shape_of


class Empty(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.UNDEFINED

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return [builder.allocate(op.results[0].type, operands)]


class Inspect(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return False

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        buffer = operands[0]
        if isinstance(op, tensor.DimOp) and isinstance(buffer.type, MemRefType):
            dim = integer_of(operands[1])
            if dim is not None and dim in range(len(shape_of(buffer))):
                return [builder.index(builder.size(buffer, dim))]
        kind = memref.DimOp if isinstance(op, tensor.DimOp) else memref.RankOp
        return builder.insert(kind.create(operands=operands, result_types=[IndexType()])).results


class Extract(Bufferizable):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        load = memref.LoadOp.create(operands=operands, result_types=op.result_types)
        return builder.insert(load).results


class Insert(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return any(size != 1 for size in shape_of(op.results[0]))

    def writes(self, op: Operation, index: int) -> bool:
        return True

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0]

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        builder.insert(memref.StoreOp.create(operands=operands))
        return [operands[1]]


class FromElements(Bufferizable):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        buffer = builder.allocate(op.results[0].type)
        shape = shape_of(buffer)
        numbers = [builder.index(n) for n in range(max(shape, default=0) if operands else 0)]
        for element, indices in zip(operands, product(*(numbers[:size] for size in shape))):
            builder.insert(memref.StoreOp.create(operands=[element, buffer, *indices]))
        return [buffer]


class Splat(Bufferizable):
    def fill_value(self, result: OpResult) -> SSAValue | Attribute | None:
        return result.op.operands[0]

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        buffer = builder.allocate(op.results[0].type, operands[1:])
        fill(builder, buffer, operands[0])
        return [buffer]


class Generate(Bufferizable):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        buffer = builder.allocate(op.results[0].type, operands)
        _generate(builder, buffer, op.regions[0])
        return [buffer]


class Pad(Bufferizable):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        assert isinstance(op, tensor.PadOp)
        source = operands[0]
        low = get_dynamic_index_list(op.static_low.get_values(), op.low, DYNAMIC_INDEX)
        high = get_dynamic_index_list(op.static_high.get_values(), op.high, DYNAMIC_INDEX)
        sizes = [add(builder, *terms) for terms in zip(low, sizes_of(builder, source), high)]
        buffer = allocate_sized(builder, op.result.type, sizes, source)
        block = op.regions[0].block
        last = cast(Operation, block.last_op)
        is_plain = all(inner is last or isinstance(inner, arith.ConstantOp) for inner in block.ops)
        # With a negative amount, a copy of the whole source would reach past the buffer.
        if not is_plain or any((integer_of(amount) or 0) < 0 for amount in (*low, *high)):
            _generate_around(builder, buffer, op.regions[0], source, low)
            return [buffer]
        if last is block.first_op and last.operands[0].owner is not block:
            fill(builder, buffer, last.operands[0])
        else:
            _generate(builder, buffer, op.regions[0])
        copy_to(builder, source, buffer, low)
        if op.nofold is not None and (copy := op.prev_op) is not None and has(copy, BufferCopy):
            copy.attributes[NOFOLD] = UnitAttr()
        return [buffer]


class Concat(Bufferizable):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        axis = cast(IntegerAttr, op.properties["dim"]).value.data
        starts: list[Index] = [0]
        for piece in operands:
            starts.append(add(builder, starts[-1], builder.size(piece, axis)))
        sizes = sizes_of(builder, operands[0])
        sizes[axis] = starts[-1]
        buffer = allocate_sized(builder, op.results[0].type, sizes, operands[0])
        for piece, start in zip(operands, starts):
            copy_to(builder, piece, buffer, [start if d == axis else 0 for d in range(len(sizes))])
        return [buffer]


class Gather(Bufferizable):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        source, table = operands
        dims = integers(op.properties["gather_dims"])
        leading = sizes_of(builder, table)[:-1]
        keeps_rank = len(shape_of(op.results[0])) == len(leading) + len(shape_of(source))
        trailing = [
            1 if dim in dims else size
            for dim, size in enumerate(sizes_of(builder, source))
            if keeps_rank or dim not in dims
        ]
        buffer = allocate_sized(builder, op.results[0].type, [*leading, *trailing], source)
        columns = [builder.index(n) for n in range(len(dims))]
        body = element_loop(builder, [], [buffer])
        load = memref.LoadOp.get(source, _looked_up(body, buffer, source, table, dims, columns))
        body.add_ops([load, linalg_ops().YieldOp(load.res)])
        return [buffer]


class Scatter(Bufferizable):
    def writes(self, op: Operation, index: int) -> bool:
        return index == 1

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0] if index == 1 else None

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        pieces, whole, table = operands
        dims = integers(op.properties["scatter_dims"])
        columns = [builder.index(n) for n in range(len(dims))]
        body = element_loop(builder, [pieces], [])
        indices = _looked_up(body, pieces, whole, table, dims, columns)
        body.add_ops([memref.StoreOp.get(body.args[0], whole, indices), linalg_ops().YieldOp()])
        return [whole]


class Bitcast(ElementLoop):
    def scalar_ops(self, op: Operation, elements: Values) -> list[Operation]:
        """`arith.bitcast` takes no signed or unsigned type, so the sign is changed around it."""
        value, wanted = elements[0], cast(TensorType, op.results[0].type).element_type
        steps: list[Operation] = []
        if value.type != (plain := signless(value.type)):
            steps.append(UnrealizedConversionCastOp.get([value], [plain]))
        if plain != signless(wanted) or value.type == wanted == plain:
            steps.append(arith.BitcastOp(steps[-1] if steps else value, signless(wanted)))
        if wanted != signless(wanted):
            steps.append(UnrealizedConversionCastOp.get([steps[-1] if steps else value], [wanted]))
        return steps


def _looked_up(
    body: Block,
    pieces: SSAValue,
    whole: SSAValue,
    table: SSAValue,
    dims: Sequence[int],
    columns: Values,
) -> list[SSAValue]:
    """In a loop over `pieces`, the element of `whole` that the table of indices leads to."""
    indices = loop_indices(body, len(shape_of(pieces)))
    split = len(shape_of(table)) - 1
    row, found = indices[:split], indices[split:]
    keeps_rank = len(found) == len(shape_of(whole))
    for dim, column in zip(dims, columns):
        body.add_op(index := memref.LoadOp.get(table, [*row, column]))
        if index.res.type != IndexType():
            body.add_op(index := arith.IndexCastOp(index, IndexType()))
        found[dim : dim + keeps_rank] = index.results
    return found


def _generate(builder: BufferBuilder, buffer: SSAValue, region: Region) -> None:
    """Stores what the region yields for each index."""
    body = element_loop(builder, [], [buffer])
    indices = loop_indices(body, len(shape_of(buffer)))
    Rewriter.inline_block(region.block, InsertPoint.at_end(body), indices)
    last = cast(Operation, body.last_op)
    Rewriter.replace_op(last, linalg_ops().YieldOp(*last.operands))


def _generate_around(
    builder: BufferBuilder, buffer: SSAValue, region: Region, source: SSAValue, low: Sequence[Index]
) -> None:
    """Runs the region for the border alone: for the interior, it might read out of bounds."""
    starts = [builder.index(start) for start in low]
    sizes = [builder.index(size) for size in sizes_of(builder, source)]
    body = element_loop(builder, [], [buffer])
    indices = loop_indices(body, len(starts))
    at_end = Builder(InsertPoint.at_end(body))
    shifted = [at_end.insert(arith.SubiOp(*pair)).result for pair in zip(indices, starts)]
    is_inside = at_end.insert(arith.ConstantOp(IntegerAttr.from_bool(True))).result
    for index, size in zip(shifted, sizes):
        # An index before the start has wrapped round to a large one.
        fits = at_end.insert(arith.CmpiOp(index, size, "ult"))
        is_inside = at_end.insert(arith.AndIOp(is_inside, fits)).result
    load, border = memref.LoadOp.get(source, shifted), Block()
    Rewriter.inline_block(region.block, InsertPoint.at_end(border), indices)
    last = cast(Operation, border.last_op)
    Rewriter.replace_op(last, scf.YieldOp(*last.operands))
    choice = scf.IfOp(is_inside, [load.res.type], [load, scf.YieldOp(load)], Region(border))
    body.add_ops([choice, linalg_ops().YieldOp(*choice.results)])


TRAITS: TraitTable = {
    tensor.EmptyOp: [Empty()],
    (tensor.DimOp, RankOp): [Inspect()],
    tensor.ExtractOp: [Extract()],
    tensor.InsertOp: [Insert()],
    tensor.FromElementsOp: [FromElements()],
    tensor.SplatOp: [Splat()],
    GenerateOp: [Generate()],
    tensor.PadOp: [Pad()],
    tensor.ConcatOp: [Concat()],
    GatherOp: [Gather()],
    ScatterOp: [Scatter()],
    BitcastOp: [Bitcast()],
}
