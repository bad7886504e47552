"""
Random programs without undefined behaviour.

Each generator is a function of a `random.Random` and a size that returns MLIR text. The public
function is `@main`; whatever it computes reaches its results or its memref arguments.
"""

from hypothesis import strategies as st

from programs.buffer_ops import buffer_program
from programs.rare_tensor_ops import tensor_program

__all__ = ["buffer_program", "programs", "tensor_program"]


def programs(generator):
    """The generator as a strategy. Hypothesis makes each choice, so a failing program shrinks."""
    return st.builds(generator, st.randoms(use_true_random=False))
