"""The arith ops, types and flags that xDSL lacks."""

from xdsl.dialects import arith

from xdsl_bufopt.compat.arith.arithmetic import RemfOp
from xdsl_bufopt.compat.arith.casts import IndexCastUIOp, ScalingExtFOp, ScalingTruncFOp
from xdsl_bufopt.compat.extension import extended

DIALECT = extended(arith.Arith, (IndexCastUIOp, RemfOp, ScalingExtFOp, ScalingTruncFOp))
