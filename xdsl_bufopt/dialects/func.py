"""The traits of functions, calls and returns."""

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufopt.compat.func.indirect import CallIndirectOp, ConstantOp
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.control_flow import HoldsManyBlocks, StackScope
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn, IndirectCall


class FuncCall(DirectCall):
    def callee(self, op: Operation) -> SymbolRefAttr:
        assert isinstance(op, func.CallOp)
        return op.callee


class FuncCallIndirect(IndirectCall):
    def known_callee(self, op: Operation) -> SymbolRefAttr | None:
        constant = op.operands[0].owner
        return constant.value if isinstance(constant, ConstantOp) else None

    def direct_call(self, op: Operation, callee: SymbolRefAttr) -> Operation:
        call = func.CallOp(callee, op.operands[1:], op.result_types)
        call.properties.update(op.properties)
        call.attributes.update(op.attributes)
        call.location = op.location
        return call


TRAITS: TraitTable = {
    func.FuncOp: [StackScope(), HoldsManyBlocks()],
    func.CallOp: [FuncCall()],
    CallIndirectOp: [FuncCallIndirect()],
    func.ReturnOp: [FunctionReturn(), OperandEffects()],
    ConstantOp: [OperandEffects()],
}
