"""The traits of functions, calls and returns."""

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufopt.compat.func.indirect import ConstantOp
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.control_flow import HoldsManyBlocks, StackScope
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn


class FuncCall(DirectCall):
    def callee(self, op: Operation) -> SymbolRefAttr:
        assert isinstance(op, func.CallOp)
        return op.callee


TRAITS: TraitTable = {
    func.FuncOp: [StackScope(), HoldsManyBlocks()],
    func.CallOp: [FuncCall()],
    func.ReturnOp: [FunctionReturn(), OperandEffects()],
    ConstantOp: [OperandEffects()],
}
