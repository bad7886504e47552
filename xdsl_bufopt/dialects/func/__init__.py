from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufopt.dialects.completion import add_traits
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

DIALECT = func.Func
