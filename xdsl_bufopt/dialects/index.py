"""What the ops of `index` compute."""

from xdsl.ir import Operation

from xdsl_bufopt.compat import index
from xdsl_bufopt.dialects.common.formulas import Applies, CastsUnsigned, comparison
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.integers import Formula, IntegerFormula, Operator


class Compares(IntegerFormula):
    def formula(self, op: Operation) -> Formula:
        assert isinstance(op, index.CmpOp)
        return comparison(op.pred.data.name.lower(), op.lhs, op.rhs)


_OPERATORS = {
    index.AddOp: Operator.ADD,
    index.SubOp: Operator.SUB,
    index.MulOp: Operator.MUL,
    index.MinSOp: Operator.MIN,
    index.MaxSOp: Operator.MAX,
    index.MinUOp: Operator.UMIN,
    index.FloorDivSOp: Operator.FLOORDIV,
    index.CeilDivSOp: Operator.CEILDIV,
    index.DivSOp: Operator.DIV,
    index.RemSOp: Operator.REM,
    index.DivUOp: Operator.UDIV,
    index.RemUOp: Operator.UREM,
    index.MaxUOp: Operator.UMAX,
    index.CeilDivUOp: Operator.UCEILDIV,
    index.ShlOp: Operator.SHL,
    index.ShrSOp: Operator.SHR,
    index.ShrUOp: Operator.USHR,
    index.OrOp: Operator.OR,
    index.AndOp: Operator.AND,
    index.XOrOp: Operator.XOR,
}

TRAITS: TraitTable = {
    **{op: [Applies(operator)] for op, operator in _OPERATORS.items()},
    index.CastSOp: [Applies()],
    index.CastUOp: [CastsUnsigned()],
    index.CmpOp: [Compares()],
}
