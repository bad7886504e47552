from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg.ops import CopyOp, FillOp, GenericOp, IndexOp, YieldOp
from xdsl.traits import HasParent

from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.dialects.linalg import generic, named
from xdsl_bufopt.dialects.linalg.attributes import ElementwiseKindAttr, TypeFnAttr
from xdsl_bufopt.dialects.linalg.shaped import MapOp
from xdsl_bufopt.dialects.linalg.traits import InStructuredOp
from xdsl_bufopt.dialects.linalg.unstructured import PackOp, SoftmaxOp, UnPackOp
from xdsl_bufopt.interfaces.effects import OperandEffects

__all__ = [
    "DIALECT",
    "CopyOp",
    "FillOp",
    "GenericOp",
    "IndexOp",
    "MapOp",
    "PackOp",
    "SoftmaxOp",
    "UnPackOp",
    "YieldOp",
    "generic",
]

add_traits(IndexOp, OperandEffects(), InStructuredOp(), without=(HasParent,))
add_traits(YieldOp, OperandEffects())

DIALECT = extended(
    Linalg,
    [*named.ADDED, MapOp, SoftmaxOp, PackOp, UnPackOp],
    [TypeFnAttr, ElementwiseKindAttr],
)
