"""The memref ops, types and syntax that xDSL lacks."""

from xdsl.dialects import memref

from xdsl_bufopt.compat.extension import extended
from xdsl_bufopt.compat.memref.ops import (
    AtomicYieldOp,
    DistinctObjectsOp,
    GenericAtomicRMWOp,
    PrefetchOp,
    ReallocOp,
    ReshapeOp,
    TransposeOp,
)

DIALECT = extended(
    memref.MemRef,
    (
        AtomicYieldOp,
        DistinctObjectsOp,
        GenericAtomicRMWOp,
        PrefetchOp,
        ReallocOp,
        ReshapeOp,
        TransposeOp,
    ),
)
