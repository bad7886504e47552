"""The linalg ops and syntax that xDSL lacks."""

from xdsl.dialects.linalg import Linalg

from xdsl_bufopt.compat.extension import extended
from xdsl_bufopt.compat.linalg import named
from xdsl_bufopt.compat.linalg.attributes import ElementwiseKindAttr, TypeFnAttr
from xdsl_bufopt.compat.linalg.shaped import MapOp
from xdsl_bufopt.compat.linalg.unstructured import PackOp, SoftmaxOp, UnPackOp

DIALECT = extended(
    Linalg, [*named.ADDED, MapOp, SoftmaxOp, PackOp, UnPackOp], [TypeFnAttr, ElementwiseKindAttr]
)
