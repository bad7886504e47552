"""MLIR 22's `scf` dialect."""

from xdsl.dialects import scf

from xdsl_bufopt.dialects.completion import extended
from xdsl_bufopt.dialects.scf import conditionals, execute_region, loops, syntax
from xdsl_bufopt.dialects.scf.execute_region import is_no_inline
from xdsl_bufopt.dialects.scf.forall import ForallOp, InParallelOp
from xdsl_bufopt.dialects.scf.unsigned import is_unsigned

__all__ = [
    "DIALECT",
    "ForallOp",
    "InParallelOp",
    "conditionals",
    "execute_region",
    "is_no_inline",
    "is_unsigned",
    "loops",
    "syntax",
]

DIALECT = extended(scf.Scf, (ForallOp, InParallelOp))
