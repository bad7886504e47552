"""Lets a driver register a dialect that we have registered too, before or after us."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from xdsl.context import Context
from xdsl.ir import Dialect

from xdsl_bufopt.compat import journal

DialectFactory = Callable[[], Dialect]


class Offer(ABC):
    """A dialect's factory that shares its name with one other, instead of clashing."""

    @abstractmethod
    def __call__(self) -> Dialect: ...

    @abstractmethod
    def meet(self, ctx: Context, other: DialectFactory) -> None:
        """Registers what comes of the two."""


def shared_names() -> None:
    register, load = Context.register_dialect, Context.load_dialect

    def register_dialect(self: Context, name: str, dialect_factory: DialectFactory) -> None:
        earlier = self._registered_dialects.get(name)
        if isinstance(earlier, Offer):
            earlier.meet(self, dialect_factory)
        elif earlier is not None and isinstance(dialect_factory, Offer):
            dialect_factory.meet(self, earlier)
        else:
            register(self, name, dialect_factory)

    def load_dialect(self: Context, dialect: Dialect) -> None:
        if not isinstance(self._registered_dialects.get(dialect.name), Offer):
            return load(self, dialect)
        self.register_dialect(dialect.name, lambda: dialect)
        if dialect.name not in self._loaded_dialects:
            self.load_registered_dialect(dialect.name)

    journal.replace(Context, "register_dialect", register_dialect)
    journal.replace(Context, "load_dialect", load_dialect)
