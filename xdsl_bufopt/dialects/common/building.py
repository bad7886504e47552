"""Pieces that the rewrites of several ops are made of."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from itertools import pairwise
from operator import eq
from types import ModuleType
from typing import cast

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    ShapedType,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt import dialects
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.values import Values, unranked_refusal
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, Bufferizable, rebuilt
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.elements import groups_of
from xdsl_bufopt.interfaces.slices import Index, Slice, integer_array, shape_of


def linalg_ops() -> ModuleType:
    """The dialect is slow to load, so a program that has none of its ops waits only to get one."""
    dialects.load("linalg")
    return import_module("xdsl.dialects.linalg.ops")


def sizes_of(builder: BufferBuilder, buffer: SSAValue) -> list[Index]:
    return [builder.size(buffer, dim) for dim in range(len(shape_of(buffer)))]


def allocate_sized(
    builder: BufferBuilder, type: Attribute, sizes: Iterable[Index], near: SSAValue
) -> SSAValue:
    """A buffer in the memory space of `near`, given a size for every dimension."""
    shape = cast(ShapedType, type).get_shape()
    dynamic = [size for size, static in zip(sizes, shape) if static == DYNAMIC_INDEX]
    return builder.allocate(type, dynamic, layouts.space_of(near))


def add(builder: BufferBuilder, *terms: Index) -> Index:
    constant = sum(term for term in terms if isinstance(term, int))
    values = [term for term in terms if not isinstance(term, int)]
    if not values:
        return constant
    total, *rest = [*values, builder.index(constant)] if constant else values
    for value in rest:
        total = builder.insert(arith.AddiOp(total, value)).result
    return total


def contiguous(builder: BufferBuilder, buffer: SSAValue) -> SSAValue:
    return builder.convert(buffer, layouts.identity_type(buffer.type, layouts.space_of(buffer)))


def subview(builder: BufferBuilder, buffer: SSAValue, part: Slice) -> SSAValue:
    if layouts.layout_of(source := cast(MemRefType, buffer.type)) is None:
        return subview(builder, contiguous(builder, buffer), part)
    if (type := layouts.slice_type(source, part)) is None:
        return _collapsed_subview(builder, buffer, part)
    operands, segments, properties = [buffer], [1], dict[str, Attribute]()
    for name, indices in zip(("offsets", "sizes", "strides"), part):
        static = [index if isinstance(index, int) else DYNAMIC_INDEX for index in indices]
        dynamic = [index for index in indices if not isinstance(index, int)]
        properties[f"static_{name}"] = integer_array(64, *static)
        operands += dynamic
        segments.append(len(dynamic))
    properties["operandSegmentSizes"] = integer_array(32, *segments)
    view = memref.SubviewOp.create(operands=operands, result_types=[type], properties=properties)
    return builder.insert(view).results[0]


def _collapsed_subview(builder: BufferBuilder, buffer: SSAValue, part: Slice) -> SSAValue:
    """A view of full rank, and then a reshape, which names the dimensions that are left out."""
    shape = [size if isinstance(size, int) else DYNAMIC_INDEX for size in part.sizes]
    full = subview(builder, buffer, part._replace(shape=shape))
    groups = [range(*ends) for ends in pairwise((0, *part.kept_dims()[1:], len(shape)))]
    type = layouts.collapsed_type(cast(MemRefType, full.type), groups, part.shape)
    assert type is not None
    listed = ArrayAttr(ArrayAttr(IntegerAttr(dim, i64) for dim in group) for group in groups)
    view = memref.CollapseShapeOp.create(
        operands=[full], result_types=[type], properties={"reassociation": listed}
    )
    return builder.insert(view).results[0]


def unshaped(view: Operation, buffer: SSAValue) -> Operation | None:
    """An op that gives `buffer`, which has the shape of a whole view, that of the view's source."""
    have, want = buffer.type, view.operands[0].type
    if not isinstance(have, MemRefType) or not isinstance(want, MemRefType):
        return None
    if isinstance(view, memref.CastOp):
        type = layouts.reshaped_like(have, want)
        fits = layouts.can_cast(have, type)
        return memref.CastOp.create(operands=[buffer], result_types=[type]) if fits else None
    if not isinstance(view, memref.ExpandShapeOp | memref.CollapseShapeOp):
        return None
    if not want.has_static_shape() or have.get_shape() != shape_of(view.results[0]):
        return None
    groups = groups_of(view)
    properties: dict[str, Attribute] = {"reassociation": view.reassociation}
    if isinstance(view, memref.ExpandShapeOp):
        kind, type = memref.CollapseShapeOp, layouts.collapsed_type(have, groups, want.get_shape())
    else:
        kind, type = memref.ExpandShapeOp, layouts.expanded_type(have, groups, want.get_shape())
        properties["static_output_shape"] = DenseArrayBase.from_list(i64, want.get_shape())
    if type is None:
        return None
    return kind.create(operands=[buffer], result_types=[type], properties=properties)


def copy_to(
    builder: BufferBuilder, source: SSAValue, whole: SSAValue, offsets: Sequence[Index]
) -> None:
    # There is nothing to copy, and MLIR refuses a view that starts at the end.
    if 0 in (*shape_of(source), *shape_of(whole)) or any(map(eq, offsets, shape_of(whole))):
        return
    part = Slice(offsets, sizes_of(builder, source), [1] * len(offsets), shape_of(source))
    # An op whose part cannot fit never runs, but what replaces it must still be valid.
    if part.may_fit(shape_of(whole)):
        builder.copy(source, subview(builder, whole, part))


def fill(builder: BufferBuilder, buffer: SSAValue, value: SSAValue | Attribute) -> None:
    if not isinstance(value, SSAValue):
        constant = arith.ConstantOp.create(
            properties={"value": value}, result_types=[get_element_type_or_self(buffer.type)]
        )
        value = builder.insert(constant).result
    if isinstance(value.type, ShapedType):
        element_loop(builder, [], [buffer]).add_op(linalg_ops().YieldOp(value))
    else:
        builder.insert(linalg_ops().FillOp([value], [buffer]))


def element_loop(builder: BufferBuilder, inputs: Values, outputs: Values) -> Block:
    """A parallel loop over buffers of one shape, and scalars. Returns its empty body."""
    operands = [*inputs, *outputs]
    rank = len(shape_of(operands[-1]))
    body = Block(arg_types=[get_element_type_or_self(value.type) for value in operands])
    maps = [
        AffineMapAttr(AffineMap.identity(rank) if is_buffer(v.type) else AffineMap(rank, 0, ()))
        for v in operands
    ]
    parallel = [linalg_ops().IteratorTypeAttr.parallel()] * rank
    builder.insert(linalg_ops().GenericOp(inputs, outputs, Region(body), maps, parallel))
    return body


def loop_indices(body: Block, rank: int) -> list[SSAValue]:
    """Adds the indices of the enclosing `element_loop` to its body."""
    indices = [linalg_ops().IndexOp(dim) for dim in range(rank)]
    body.add_ops(indices)
    return [index.result for index in indices]


class ElementLoop(Bufferizable):
    """The model of an elementwise op."""

    def refusal(self, op: Operation) -> str | None:
        return unranked_refusal(op)

    def scalar_ops(self, op: Operation, elements: Values) -> list[Operation]:
        """The last one gives the results."""
        return [rebuilt(op, elements, [get_element_type_or_self(type) for type in op.result_types])]

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        first = next(value for value in operands if is_buffer(value.type))
        sizes = sizes_of(builder, first)
        outputs = [allocate_sized(builder, type, sizes, first) for type in op.result_types]
        body = element_loop(builder, operands, outputs)
        scalars = self.scalar_ops(op, body.args[: len(operands)])
        body.add_ops([*scalars, linalg_ops().YieldOp(*scalars[-1].results)])
        return outputs
