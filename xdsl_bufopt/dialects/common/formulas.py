"""The formulas of the integer ops of `arith`, `index` and `affine`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from xdsl_bufopt.interfaces.integers import (
    Binary,
    Formula,
    IntegerFormula,
    Operator,
    is_integer,
    width_of,
)

AFFINE_OPERATORS = {
    AffineBinaryOpKind.Add: Operator.ADD,
    AffineBinaryOpKind.Mul: Operator.MUL,
    AffineBinaryOpKind.Mod: Operator.MOD,
    AffineBinaryOpKind.FloorDiv: Operator.FLOORDIV,
    AffineBinaryOpKind.CeilDiv: Operator.CEILDIV,
}
_RELATIONS = {
    "eq": Operator.EQUAL,
    "ne": Operator.UNEQUAL,
    "slt": Operator.LESS,
    "sle": Operator.AT_MOST,
    "ult": Operator.ULESS,
    "ule": Operator.UAT_MOST,
}


def is_scalar(op: Operation) -> bool:
    return all(map(is_integer, op.operand_types))


@dataclass(frozen=True)
class Applies(IntegerFormula):
    """Applies the operator to the op's two operands. Without one, the op is a signed cast."""

    operator: Operator | None = None

    def formula(self, op: Operation) -> Formula | None:
        if not is_scalar(op):
            return None
        return op.operands[0] if self.operator is None else Binary(self.operator, *op.operands)


class CastsUnsigned(IntegerFormula):
    def formula(self, op: Operation) -> Formula | None:
        if not is_scalar(op):
            return None
        source, target = map(width_of, (*op.operand_types, *op.result_types))
        value = op.operands[0]
        return Binary(Operator.AND, value, (1 << source) - 1) if source < target else value


def comparison(predicate: str, left: SSAValue, right: SSAValue) -> Formula:
    """For a predicate as `arith.cmpi` spells it."""
    if predicate in _RELATIONS:
        return Binary(_RELATIONS[predicate], left, right)
    return Binary(_RELATIONS[predicate.replace("g", "l")], right, left)


def affine_formulas(map: AffineMap, operands: Sequence[Formula]) -> list[Formula]:
    def formula(expr: AffineExpr) -> Formula:
        if isinstance(expr, AffineBinaryOpExpr):
            return Binary(AFFINE_OPERATORS[expr.kind], formula(expr.lhs), formula(expr.rhs))
        if isinstance(expr, AffineConstantExpr):
            return expr.value
        assert isinstance(expr, AffineDimExpr | AffineSymExpr)
        return operands[expr.position + map.num_dims * isinstance(expr, AffineSymExpr)]

    return [formula(result) for result in map.results]


def extreme(operator: Operator, formulas: Sequence[Formula]) -> Formula:
    """The `MIN` or the `MAX` of them all."""
    return reduce(partial(Binary, operator), formulas)
