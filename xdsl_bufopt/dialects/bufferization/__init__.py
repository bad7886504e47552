"""MLIR 22's bufferization dialect."""

from xdsl.dialects import bufferization

from xdsl_bufopt.dialects.bufferization import syntax, traits
from xdsl_bufopt.dialects.bufferization.ops import DeallocOp, DeallocTensorOp
from xdsl_bufopt.dialects.completion import extended

__all__ = ["DIALECT", "DeallocOp", "DeallocTensorOp", "syntax", "traits"]

DIALECT = extended(bufferization.Bufferization, (DeallocOp, DeallocTensorOp))
