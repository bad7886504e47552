"""The tensor ops that become views, and those that write a slice."""

from typing import cast

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ShapedType
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.compat.memref.ops import ReshapeOp
from xdsl_bufopt.compat.tensor.ops import ParallelInsertSliceOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.building import contiguous, subview
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, Bufferizable
from xdsl_bufopt.interfaces.elements import groups_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView, shape_of


class _View(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return index != 0

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0] if index == 0 else None

    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        return WholeView.RESHAPED


class Cast(_View):
    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        return WholeView.SAME

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        type = layouts.reshaped_like(layouts.type_of(operands[0]), op.results[0].type)
        return [builder.convert(operands[0], type)]


class ExtractSlice(_View):
    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        return _slice_of(op, op.results[0], op.operands[0])

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        source, part = operands[0], Slice.of(op, op.results[0])
        return [source if _is_whole(part, source) else subview(builder, source, part)]


class Regroup(_View):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        source, *sizes = operands
        expands = isinstance(op, tensor.ExpandShapeOp)
        groups = groups_of(op)
        infer = layouts.expanded_type if expands else layouts.collapsed_type
        type = infer(cast(MemRefType, source.type), groups, shape_of(op.results[0]))
        if type is None:
            plain = contiguous(builder, source)
            return self.rewrite(op, [plain, *sizes], builder)
        view = memref.ExpandShapeOp if expands else memref.CollapseShapeOp
        built = view.create(operands=operands, result_types=[type], properties=op.properties)
        return builder.insert(built).results


class Reshape(_View):
    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        source, shape = operands
        plain = (
            contiguous(builder, source)
            if isinstance(source.type, MemRefType)
            else builder.clone(source)
        )
        type = layouts.identity_type(op.results[0].type, layouts.space_of(source))
        return builder.insert(ReshapeOp(plain, shape, type)).results


class InsertSlice(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return index == 0 or self.part(op, index) is not WholeView.SAME

    def writes(self, op: Operation, index: int) -> bool:
        return index == 1

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0] if index == 1 and op.results else None

    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        return _slice_of(op, op.operands[0], op.operands[1])

    def copied_from(self, op: Operation, written: int) -> int | None:
        return 0

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        source, whole = operands[:2]
        part = Slice.of(op, source)
        if _is_whole(part, whole):
            builder.copy(source, whole)
        elif layouts.layout_of(cast(MemRefType, whole.type)) is None:
            # No view can be taken of such a layout.
            plain = builder.clone(whole)
            builder.copy(source, subview(builder, plain, part))
            builder.copy(plain, whole)
        else:
            builder.copy(source, subview(builder, whole, part))
        return [whole] * len(op.results)


class ParallelInsertSlice(InsertSlice):
    def reads(self, op: Operation, index: int) -> bool:
        return index == 0

    def must_be_in_place(self, op: Operation, index: int) -> bool:
        return True


def _slice_of(op: Operation, part: SSAValue, whole: SSAValue) -> Slice | WholeView:
    found = Slice.of(op, part)
    return WholeView.SAME if _is_whole(found, whole) else found


def _is_whole(part: Slice, whole: SSAValue) -> bool:
    shape = cast(ShapedType, whole.type).get_shape()
    return (
        DYNAMIC_INDEX not in shape
        and tuple(part.sizes) == tuple(part.shape) == shape
        and all(offset == 0 for offset in part.offsets)
        and all(stride == 1 for stride in part.strides)
    )


TRAITS: TraitTable = {
    tensor.CastOp: [Cast()],
    tensor.ExtractSliceOp: [ExtractSlice()],
    (tensor.ExpandShapeOp, tensor.CollapseShapeOp): [Regroup()],
    tensor.ReshapeOp: [Reshape()],
    tensor.InsertSliceOp: [InsertSlice()],
    ParallelInsertSliceOp: [ParallelInsertSlice()],
}
