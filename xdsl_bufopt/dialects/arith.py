"""The traits of the arith ops. How the elementwise ones bufferize follows from those."""

from operator import and_, or_, xor

from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.compat.arith import DIALECT, casts
from xdsl_bufopt.dialects.common.formulas import Applies, CastsUnsigned, comparison, is_scalar
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Values, signless
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.buffers import BooleanLogic, Elementwise, SelectsOperand
from xdsl_bufopt.interfaces.control_flow import MayFail
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.integers import Formula, IntegerFormula, Operator


class Compares(IntegerFormula):
    def formula(self, op: Operation) -> Formula | None:
        assert isinstance(op, arith.CmpiOp)
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        return comparison(predicate, op.lhs, op.rhs) if is_scalar(op) else None


class Constant(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.READ_ONLY

    def fill_value(self, result: OpResult) -> SSAValue | Attribute | None:
        value = result.op.properties["value"]
        if not isinstance(value, DenseIntOrFPElementsAttr) or not len(value):
            return None
        # `arith` has no scalar constant with a sign.
        if (element := value.get_element_type()) != signless(element):
            return None
        if not value.is_splat():
            return None
        # A NaN might not survive as a Python float.
        first = next(value.iter_values())
        return None if first != first or isinstance(first, tuple) else next(value.iter_attrs())

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return [builder.constant(op.properties["value"], op.results[0].type)]


_DIVISIONS = (
    arith.CeilDivSIOp,
    arith.CeilDivUIOp,
    arith.DivSIOp,
    arith.DivUIOp,
    arith.FloorDivSIOp,
    arith.RemSIOp,
    arith.RemUIOp,
)

_OPERATORS = {
    arith.AddiOp: Operator.ADD,
    arith.SubiOp: Operator.SUB,
    arith.MuliOp: Operator.MUL,
    arith.MinSIOp: Operator.MIN,
    arith.MaxSIOp: Operator.MAX,
    arith.MinUIOp: Operator.UMIN,
    arith.FloorDivSIOp: Operator.FLOORDIV,
    arith.CeilDivSIOp: Operator.CEILDIV,
    arith.DivSIOp: Operator.DIV,
    arith.RemSIOp: Operator.REM,
    arith.DivUIOp: Operator.UDIV,
    arith.RemUIOp: Operator.UREM,
    arith.MaxUIOp: Operator.UMAX,
    arith.CeilDivUIOp: Operator.UCEILDIV,
    arith.ShLIOp: Operator.SHL,
    arith.ShRSIOp: Operator.SHR,
    arith.ShRUIOp: Operator.USHR,
    arith.OrIOp: Operator.OR,
    arith.AndIOp: Operator.AND,
    arith.XOrIOp: Operator.XOR,
}

TRAITS: TraitTable = {
    **{(op,): [Applies(operator)] for op, operator in _OPERATORS.items()},
    (arith.IndexCastOp, arith.ExtSIOp, arith.TruncIOp): [Applies()],
    (arith.ExtUIOp, casts.IndexCastUIOp): [CastsUnsigned()],
    arith.CmpiOp: [Compares()],
    tuple(op for op in DIALECT.operations if op is not arith.ConstantOp): [Elementwise()],
    arith.ConstantOp: [Constant()],
    arith.SelectOp: [SelectsOperand((1, 2), condition=0)],
    arith.AndIOp: [BooleanLogic(and_)],
    arith.OrIOp: [BooleanLogic(or_)],
    arith.XOrIOp: [BooleanLogic(xor)],
    _DIVISIONS: [MayFail()],
    (arith.ExtSIOp, arith.RemUIOp): [OperandEffects()],
}
