"""MLIR 22's memref dialect."""

from xdsl.dialects import memref

from xdsl_bufopt.dialects import repairs
from xdsl_bufopt.dialects.completion import extended
from xdsl_bufopt.dialects.memref import dma, syntax, traits, verifiers
from xdsl_bufopt.dialects.memref.ops import (
    AtomicYieldOp,
    DistinctObjectsOp,
    GenericAtomicRMWOp,
    PrefetchOp,
    ReallocOp,
    ReshapeOp,
    TransposeOp,
)

__all__ = [
    "DIALECT",
    "AtomicYieldOp",
    "DistinctObjectsOp",
    "GenericAtomicRMWOp",
    "PrefetchOp",
    "ReallocOp",
    "ReshapeOp",
    "TransposeOp",
    "dma",
    "syntax",
    "traits",
    "verifiers",
]

# Layout maps multiply dimensions by symbols.
repairs.install()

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
