"""`linalg.pack` and `linalg.unpack`. MLIR 22 has them on tensors only, so they become loops."""

from xdsl.builder import Builder
from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.compat.linalg.unstructured import PackOp, UnPackOp
from xdsl_bufopt.dialects.common.building import element_loop, fill, loop_indices
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.dialects.linalg import SecondIsDestination
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, DestinationModel
from xdsl_bufopt.interfaces.slices import integers, shape_of


class Packing(DestinationModel):
    """Either way, one loop visits the plain buffer and finds each element's place in the tiles."""

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        assert isinstance(op, PackOp | UnPackOp)
        source, destination = operands[:2]
        static = integers(op.properties["static_inner_tiles"])
        sizes = get_dynamic_index_list(static, op.inner_tiles, DYNAMIC_INDEX)
        tiles = [builder.index(size) for size in sizes]
        if isinstance(op, UnPackOp):
            body = element_loop(builder, [], [destination])
            load = memref.LoadOp.get(source, _tiled_indices(op, body, destination, tiles))
            body.add_ops([load, linalg.YieldOp(load.res)])
            return [destination]
        if op.padding_value is not None:
            fill(builder, destination, op.padding_value)
        body = element_loop(builder, [source], [])
        indices = _tiled_indices(op, body, source, tiles)
        body.add_ops([memref.StoreOp.get(body.args[0], destination, indices), linalg.YieldOp()])
        return [destination]


def _tiled_indices(op: Operation, body: Block, plain: SSAValue, tiles: Values) -> list[SSAValue]:
    outer = loop_indices(body, len(shape_of(plain)))
    inside, inner = Builder(InsertPoint.at_end(body)), list[SSAValue]()
    for dim, tile in zip(integers(op.properties["inner_dims_pos"]), tiles):
        inner.append(inside.insert(arith.RemUIOp(outer[dim], tile)).result)
        outer[dim] = inside.insert(arith.DivUIOp(outer[dim], tile)).result
    order = integers(op.properties["outer_dims_perm"]) if "outer_dims_perm" in op.properties else ()
    return [*([outer[dim] for dim in order] or outer), *inner]


TRAITS: TraitTable = {(PackOp, UnPackOp): [Packing(SecondIsDestination(overwrites=True))]}
