from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import DenseArrayBase, IndexType, IntegerAttr, IntegerType, i32
from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.dialects.formats import use_format
from xdsl_bufopt.dialects.observable import Observable
from xdsl_bufopt.dialects.redefinition import allow_types, optional_property
from xdsl_bufopt.interfaces.control_flow import BranchOperands, EntryCondition
from xdsl_bufopt.interfaces.effects import OperandEffects


class JumpOperands(BranchOperands):
    def forwarded(self, op: Operation, successor: int) -> range:
        return range(len(op.operands))


class ConditionalOperands(BranchOperands):
    def forwarded(self, op: Operation, successor: int) -> range:
        assert isinstance(op, cf.ConditionalBranchOp)
        split = 1 + len(op.then_arguments)
        return range(1, split) if successor == 0 else range(split, len(op.operands))


class SwitchOperands(BranchOperands):
    def forwarded(self, op: Operation, successor: int) -> range:
        assert isinstance(op, cf.SwitchOp)
        sizes = (len(op.default_operands), *op.case_operand_segments.get_values())
        start = 1 + sum(sizes[:successor])
        return range(start, start + sizes[successor])


class BranchCondition(EntryCondition):
    def inputs(self, op: Operation) -> Sequence[SSAValue]:
        return (op.operands[0],)

    def build(self, op: Operation, target: Region | int, builder: Builder) -> SSAValue:
        condition = op.operands[0]
        if target == 0:
            return condition
        true = builder.insert(arith.ConstantOp(IntegerAttr.from_bool(True)))
        return builder.insert(arith.XOrIOp(condition, true)).result


optional_property(cf.ConditionalBranchOp, "branch_weights", DenseArrayBase.constr(i32))
use_format(
    cf.ConditionalBranchOp,
    "$cond (`weights` `(` $branch_weights^ `)`)? `,` "
    "$then_block (`(` $then_arguments^ `:` type($then_arguments) `)`)? `,` "
    "$else_block (`(` $else_arguments^ `:` type($else_arguments) `)`)? attr-dict",
)
allow_types(cf.SwitchOp, flag=IntegerType | IndexType)

add_traits(cf.AssertOp, Observable())
add_traits(cf.BranchOp, JumpOperands(), OperandEffects())
add_traits(cf.ConditionalBranchOp, ConditionalOperands(), BranchCondition(), OperandEffects())
add_traits(cf.SwitchOp, SwitchOperands())

DIALECT = cf.Cf
