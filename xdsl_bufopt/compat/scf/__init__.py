"""The scf ops and syntax that xDSL lacks."""

from xdsl.dialects import scf

from xdsl_bufopt.compat.extension import extended
from xdsl_bufopt.compat.scf.forall import ForallOp, InParallelOp

DIALECT = extended(scf.Scf, (ForallOp, InParallelOp))
