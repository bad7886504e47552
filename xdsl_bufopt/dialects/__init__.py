"""
The traits of each dialect's ops, and how those ops bufferize.

A dialect has one module, whose `TRAITS` is a `TraitTable`, and its name in `NAMES` or
`DESCRIBED_NAMES`. Importing the module changes nothing: `load` attaches the traits, once `compat`
has completed the dialect.
"""

import sys
from collections.abc import Iterable
from functools import cache, partial
from importlib import import_module

from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Dialect, Operation

from xdsl_bufopt.compat import guard
from xdsl_bufopt.compat.patches import PATCHES
from xdsl_bufopt.dialects.common.table import TraitTable, attach_row, attach_table

NAMES = (
    "affine",
    "arith",
    "bufferization",
    "cf",
    "func",
    "gpu",
    "index",
    "linalg",
    "math",
    "memref",
    "ml_program",
    "scf",
    "tensor",
    "ub",
    "vector",
)
NEW_NAMES = ("index",)
"""Those that only `compat` defines. Anyone else's dialect of such a name takes precedence."""
DESCRIBED_NAMES = ("acc", "async", "llvm", "omp")
"""Dialects that keep xDSL's ops and syntax. They get their traits when a pass first meets them."""

_companions: dict[str, str] = {}


def load(name: str) -> Dialect:
    """The completed dialect, with its traits. It is empty if all of its ops come unregistered."""
    guard.run_once(f"loading the {name} dialect", partial(_prepare, name))
    if name in _companions:
        attach(_companions[name])
    return _definition(name)


def attach(module: str) -> None:
    """Attaches the `TRAITS` of a module of this package."""
    guard.run_once(f"attaching the traits of {module}", partial(_attach, module))


def attach_with(name: str, module: str) -> None:
    """As `attach`, but not before something else needs the dialect `name`."""
    _companions[name] = module
    if f"{__name__}.{name}" in sys.modules:
        load(name)


def complete(ops: Iterable[Operation]) -> None:
    """Loads the dialects of these ops, which may have been built without a `Context`."""
    guard.install()
    for op in {type(op): op for op in ops}.values():
        name = op.op_name.data if isinstance(op, UnregisteredOp) else op.name
        if (dialect := name.partition(".")[0]) not in (*NAMES, *DESCRIBED_NAMES):
            continue
        load(dialect)
        # Each context makes its own class for an unregistered name.
        if isinstance(op, UnregisteredOp) and not op.traits.traits:
            attach_row(type(op), _table(dialect).get(name, ()))


def _prepare(name: str) -> None:
    guard.install()
    guard.apply(name)
    _definition(name)
    _attach(name)


def _attach(module: str) -> None:
    attach_table(_table(module))


def _table(module: str) -> TraitTable:
    return import_module(f"{__name__}.{module}").TRAITS


@cache
def _definition(name: str) -> Dialect:
    if name in PATCHES or name in NEW_NAMES:
        return import_module(f"xdsl_bufopt.compat.{name}").DIALECT
    return get_all_dialects().get(name, partial(Dialect, name))()
