"""
The ops and syntax that xDSL lacks, and the traits attached to xDSL's own ops.

Importing `xdsl_bufopt.dialects.NAME` completes xDSL's dialect of that name. The module's `DIALECT`
is the completed dialect.
"""

from collections.abc import Iterable
from importlib import import_module

from xdsl.ir import Dialect, Operation

NAMES = (
    "affine",
    "arith",
    "bufferization",
    "cf",
    "func",
    "index",
    "linalg",
    "math",
    "memref",
    "scf",
    "tensor",
    "ub",
    "vector",
)
NEW_NAMES = ("index",)
"""Those that xDSL lacks altogether. Anyone else's dialect of such a name takes precedence."""


def load(name: str) -> Dialect:
    return import_module(f"{__name__}.{name}").DIALECT


def complete(ops: Iterable[Operation]) -> None:
    """Completes the dialects of these ops, which may have been built without a `Context`."""
    for name in sorted({op.name.partition(".")[0] for op in ops}.intersection(NAMES)):
        load(name)
