"""An accelerator's own layout, allocation, free and copy, known by their traits alone."""

from xdsl.dialects.builtin import IntegerAttr, MemRefLayoutAttr
from xdsl.ir import Dialect, ParametrizedAttribute
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
)

from xdsl_bufopt import Allocation, BufferCopy, Deallocation, FreedBy, OperandEffects


@irdl_attr_definition
class Banked(MemRefLayoutAttr, ParametrizedAttribute):
    """Even and odd columns lie in two banks, this many elements apart. A row has two in each."""

    name = "pad.banked"
    distance: IntegerAttr

    def get_affine_map(self):
        row, column = AffineExpr.dimension(0), AffineExpr.dimension(1)
        return AffineMap(2, 0, (column % 2 * self.distance.value.data + row * 2 + column // 2,))


@irdl_op_definition
class FreeOp(IRDLOperation):
    name = "pad.free"
    buffer = operand_def()
    traits = traits_def(OperandEffects(frees=(0,)), Deallocation())


@irdl_op_definition
class AllocOp(IRDLOperation):
    name = "pad.alloc"
    sizes = var_operand_def()
    buffer = result_def()
    traits = traits_def(OperandEffects(allocates=True), Allocation(), FreedBy(FreeOp))


@irdl_op_definition
class MoveOp(IRDLOperation):
    name = "pad.move"
    target = operand_def()
    source = operand_def()
    traits = traits_def(OperandEffects(reads=(1,), writes=(0,)), BufferCopy(1, 0))


PAD = Dialect("pad", [AllocOp, FreeOp, MoveOp], [Banked])
