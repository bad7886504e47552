from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.dialects.func.indirect import CallIndirectOp, ConstantOp
from xdsl_bufopt.dialects.func.signatures import complete_signatures
from xdsl_bufopt.interfaces.control_flow import (
    DirectCall,
    FunctionReturn,
    HoldsManyBlocks,
    StackScope,
)
from xdsl_bufopt.interfaces.effects import OperandEffects


class FuncCall(DirectCall):
    def callee(self, op: Operation) -> SymbolRefAttr:
        assert isinstance(op, func.CallOp)
        return op.callee


add_traits(func.FuncOp, StackScope(), HoldsManyBlocks())
add_traits(func.CallOp, FuncCall())
add_traits(func.ReturnOp, FunctionReturn(), OperandEffects())

complete_signatures()

DIALECT = extended(func.Func, [CallIndirectOp, ConstantOp])
