"""The traits of the branches and of `cf.assert`."""

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.dialects import cf
from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufopt.dialects.common.effects import Observable
from xdsl_bufopt.dialects.common.regions import negation
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.control_flow import BranchOperands, EntryCondition
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.integers import Asserts


class JumpOperands(BranchOperands):
    def forwarded(self, op: Operation, successor: int) -> range:
        return range(len(op.operands))


class ConditionalOperands(BranchOperands):
    def forwarded(self, op: Operation, successor: int) -> range:
        assert isinstance(op, cf.ConditionalBranchOp)
        split = 1 + len(op.then_arguments)
        return range(1, split) if successor == 0 else range(split, len(op.operands))

    def condition(self, op: Operation) -> SSAValue:
        return op.operands[0]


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
        return op.operands[0] if target == 0 else negation(builder, op.operands[0])


TRAITS: TraitTable = {
    cf.AssertOp: [Observable(), Asserts()],
    cf.BranchOp: [JumpOperands(), OperandEffects()],
    cf.ConditionalBranchOp: [ConditionalOperands(), BranchCondition(), OperandEffects()],
    cf.SwitchOp: [SwitchOperands()],
}
