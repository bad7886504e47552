"""The affine ops and syntax that xDSL lacks."""

from xdsl.dialects import affine

from xdsl_bufopt.compat.affine.indexing import DelinearizeIndexOp, LinearizeIndexOp, MaxOp
from xdsl_bufopt.compat.affine.memory import DmaStartOp, DmaWaitOp, PrefetchOp
from xdsl_bufopt.compat.extension import extended

DIALECT = extended(
    affine.Affine, (DelinearizeIndexOp, LinearizeIndexOp, MaxOp, DmaStartOp, DmaWaitOp, PrefetchOp)
)
