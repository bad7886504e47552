"""The func ops and attributes that xDSL lacks."""

from xdsl.dialects import func

from xdsl_bufopt.compat.extension import extended
from xdsl_bufopt.compat.func.indirect import CallIndirectOp, ConstantOp

DIALECT = extended(func.Func, (CallIndirectOp, ConstantOp))
