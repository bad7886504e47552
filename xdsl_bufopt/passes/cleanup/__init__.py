"""
`cse` and `canonicalize` for `bufopt-opt`, in place of xDSL's, which can change a result.

Every rule replaces a value by an equal one that is visible there, and of the same type. What is
undefined, such as a division by zero, is left as it is. The ops of MLIR's core dialects get only
the rules in this folder, and every other op its own patterns.

Read `limits.py` for what may be touched, then `cse.py` and `canonicalize.py`. The rules are in
`scalars.py`, `shapes.py`, `casts.py` and `control.py`, and `sweep.py` holds what they share.
`patterns.py` runs an op's own patterns, unless `riscv.py` or `stencils.py` knows them to be wrong.
`constants.py` merges constants, and `dead.py` removes what is unused.
"""

from xdsl_bufopt.passes.cleanup.canonicalize import CanonicalizePass
from xdsl_bufopt.passes.cleanup.cse import CsePass

__all__ = ["CanonicalizePass", "CsePass"]
