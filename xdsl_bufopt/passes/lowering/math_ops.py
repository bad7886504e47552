"""Spells with other ops those of `math` that plain xDSL lacks, where that is exact."""

from math import inf

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Operation

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.passes.lowering.emitter import Emitter, Values

_AGAINST_INFINITY = {"math.isinf": "oeq", "math.isfinite": "olt"}


def lower_math_ops(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if op.name.startswith("math.") and isinstance(type := op.operands[0].type, AnyFloat):
            emit.before(op)
            if results := _equivalent(emit, op, type):
                emit.replace(op, results)


def _equivalent(emit: Emitter, op: Operation, type: AnyFloat) -> Values:
    x = op.operands[0]
    if op.name == "math.isnan":
        return [emit.value(arith.CmpfOp(x, x, "uno"))]
    if op.name == "math.sincos":
        return [emit.value(math.SinOp(x)), emit.value(math.CosOp(x))]
    # The narrowest types may have no infinity.
    if op.name in _AGAINST_INFINITY and type.bitwidth >= 16:
        size, limit = emit.value(math.AbsFOp(x)), emit.float_constant(inf, type)
        return [emit.value(arith.CmpfOp(size, limit, _AGAINST_INFINITY[op.name]))]
    return ()
