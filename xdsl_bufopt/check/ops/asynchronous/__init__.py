"""Ops that start work or wait for it, one file to a mechanism."""

from xdsl_bufopt.check.ops.asynchronous import acc, dma, futures, gpu, omp  # noqa: F401
from xdsl_bufopt.check.ops.asynchronous.own_ops import run_own_op

__all__ = ["run_own_op"]
