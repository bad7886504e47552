"""Makes changes to xDSL so that they can be taken back."""

from collections.abc import Callable
from copy import copy
from functools import partial

_reversals: list[Callable[[], object]] = []


def is_xdsls(cls: type) -> bool:
    return cls.__module__.startswith("xdsl.")


def on_undo(reversal: Callable[[], object]) -> None:
    _reversals.append(reversal)


def add(cls: type, name: str, value: object) -> None:
    """Sets an attribute that the class may not have yet."""
    if is_xdsls(cls):
        had = name in vars(cls)
        on_undo(
            partial(setattr, cls, name, vars(cls)[name]) if had else partial(delattr, cls, name)
        )
    setattr(cls, name, value)


def replace(cls: type, name: str, value: object) -> None:
    """Sets an attribute that must exist, since nothing would call one that xDSL has renamed."""
    if not any(name in vars(base) for base in cls.__mro__):
        raise AttributeError(f"{cls.__name__} has no {name}")
    add(cls, name, value)


def remember(owner: type, part: object) -> None:
    """Saves the fields of an object that belongs to the class and is about to change in place."""
    if is_xdsls(owner):
        fields = vars(part)
        saved = {name: copy(x) if isinstance(x, list | dict) else x for name, x in fields.items()}
        on_undo(partial(fields.update, saved))


def position() -> int:
    return len(_reversals)


def undo(since: int = 0) -> None:
    """Takes back the changes made after that `position`, the last one first."""
    while len(_reversals) > since:
        _reversals.pop()()
