"""Readies a `Context`. It offers no way to replace a dialect, so this edits its tables."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects as xdsl_dialects
from xdsl.dialects.builtin import UnregisteredAttr, UnregisteredOp
from xdsl.ir import Dialect, TypeAttribute
from xdsl.utils.exceptions import AlreadyRegisteredConstructException

from xdsl_bufopt import dialects
from xdsl_bufopt.compat import guard
from xdsl_bufopt.compat.core.offers import DialectFactory, Offer


def get_all_dialects() -> dict[str, DialectFactory]:
    """
    A factory for each dialect that we complete or add, by name, like xDSL's `get_all_dialects`.

    A context takes these beside xDSL's own of the same names, in either order.
    """
    guard.install()
    return {name: offer for name, offer in _offers().items() if name in dialects.NAMES}


def register(ctx: Context) -> Context:
    """
    Makes all of xDSL's dialects available in `ctx`, with the ops and syntax that we add.

    Dialects load on first use. A dialect, op or attribute of the caller's own keeps its name, and
    each dialect may still be registered afterwards. Calling this again changes nothing.
    Returns `ctx`.
    """
    guard.install()
    _forget_placeholders(ctx)
    in_use = {name.partition(".")[0] for table in _tables(ctx) for name in table}
    for name, offer in _offers().items():
        ctx.register_dialect(name, offer)
        # xDSL's lazy loading fails on a dialect of which some ops are already there.
        if name in in_use:
            _load_missing(ctx, ctx._registered_dialects[name]())
    return ctx


@dataclass(frozen=True)
class _Offered(Offer):
    """Gives our form of a dialect, until the caller registers one of that name."""

    name: str
    plain: DialectFactory

    def __call__(self) -> Dialect:
        return dialects.load(self.name) if self.name in dialects.NAMES else self.plain()

    def meet(self, ctx: Context, other: DialectFactory) -> None:
        if not isinstance(other, _Offered | _Completing):
            other = _Completing(other, self)
        if (loaded := ctx._loaded_dialects.get(self.name)) is not None:
            if ctx._registered_dialects[self.name] is self and other() is not loaded:
                raise AlreadyRegisteredConstructException(
                    f"'{self.name}' dialect is already in use. "
                    "Register your own before the context reads any of its ops"
                )
            _load_missing(ctx, other())
        ctx._registered_dialects[self.name] = other


@dataclass(frozen=True)
class _Completing:
    """Gives the completed dialect if `registered` gives xDSL's, and else what that gives."""

    registered: DialectFactory
    offer: _Offered

    def __call__(self) -> Dialect:
        dialect = self.registered()
        is_xdsls = self.offer.name not in dialects.NEW_NAMES and dialect is self.offer.plain()
        return self.offer() if is_xdsls else dialect


def _offers() -> dict[str, _Offered]:
    new = {name: partial(Dialect, name) for name in dialects.NEW_NAMES}
    return {name: _Offered(name, plain) for name, plain in (new | xdsl_dialects()).items()}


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
