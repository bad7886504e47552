"""The bufferization ops, types and spellings that xDSL lacks."""

from xdsl.dialects import bufferization

from xdsl_bufopt.compat.bufferization.ops import DeallocOp, DeallocTensorOp
from xdsl_bufopt.compat.extension import extended

DIALECT = extended(bufferization.Bufferization, (DeallocOp, DeallocTensorOp))
