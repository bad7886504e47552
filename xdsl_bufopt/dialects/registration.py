"""Readies a `Context`. It offers no way to replace a dialect, so this edits its tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr, UnregisteredOp
from xdsl.ir import Dialect, TypeAttribute

from xdsl_bufopt import dialects
from xdsl_bufopt.compat import guard


def register(ctx: Context) -> Context:
    """
    Makes all of xDSL's dialects available in `ctx`, with the ops and syntax that we add.

    Dialects load on first use. A dialect, op or attribute of the caller's own keeps its name.
    Calling this again changes nothing. Returns `ctx`.
    """
    guard.install()
    new = {name: partial(dialects.load, name) for name in dialects.NEW_NAMES}
    available = new | get_all_dialects()
    _forget_placeholders(ctx)
    in_use = {name.partition(".")[0] for table in _tables(ctx) for name in table}
    for name, plain in available.items():
        factory = ctx._registered_dialects.get(name, plain)
        if name in dialects.NAMES and name not in new and not isinstance(factory, _Completing):
            factory = _Completing(factory, plain)
        ctx._registered_dialects[name] = factory
        # xDSL's lazy loading fails on a dialect of which some ops are already there.
        if name in in_use or name in ctx._loaded_dialects:
            _load_missing(ctx, factory())
    return ctx


@dataclass(frozen=True)
class _Completing:
    """Gives the completed dialect if `registered` gives xDSL's, and else what that gives."""

    registered: Callable[[], Dialect]
    plain: Callable[[], Dialect]

    def __call__(self) -> Dialect:
        dialect = self.registered()
        return dialects.load(dialect.name) if dialect is self.plain() else dialect


def _tables(ctx: Context) -> tuple[dict[str, Any], ...]:
    return ctx._loaded_ops, ctx._loaded_attrs, ctx._loaded_types


def _forget_placeholders(ctx: Context) -> None:
    """Classes made up for unregistered names would hide the real ones. They return on demand."""
    for table in _tables(ctx):
        for name, definition in list(table.items()):
            if issubclass(definition, UnregisteredOp | UnregisteredAttr):
                del table[name]


def _load_missing(ctx: Context, dialect: Dialect) -> None:
    ctx._loaded_dialects[dialect.name] = dialect
    for op in dialect.operations:
        ctx._loaded_ops.setdefault(op.name, op)
    for attribute in dialect.attributes:
        if issubclass(attribute, TypeAttribute):
            ctx._loaded_types.setdefault(attribute.name, attribute)
        else:
            ctx._loaded_attrs.setdefault(attribute.name, attribute)
