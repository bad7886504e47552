"""
Applies the patches, all or none.

Dialects are patched on first use, so a patch can fail when others are in place. Those are then
undone, and from there on every request raises the same `UnsupportedXdsl`.
"""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.extension import retire_added_ops
from xdsl_bufopt.compat.patches import CORE, PATCHES, Patch
from xdsl_bufopt.compat.private_names import check_private_names
from xdsl_bufopt.support.errors import BufoptError

SUPPORTED_SERIES = "0.75"

_done: set[str] = set()
_failure: str | None = None


class UnsupportedXdsl(BufoptError):
    """The package cannot work in this process, and xDSL is as it would be without it."""


def is_switched_off() -> bool:
    return os.environ.get("XDSL_BUFOPT") == "off"


def failure() -> str | None:
    """Why the package has stopped working, if it has."""
    return _failure


def install() -> None:
    """Applies the patches that belong to no dialect, or raises `UnsupportedXdsl`."""
    run_once("the check of xDSL", _check_xdsl)
    apply(CORE)


def leave_out(module: str) -> None:
    """For a process that has no use for the patches of this module, nor time to load them."""
    _done.update(_step(patch) for patch in PATCHES[CORE] if patch.path.startswith(f"{module}:"))


def _step(patch: Patch) -> str:
    return f"the patch {patch.path}"


def apply(group: str) -> None:
    """Applies one group of the table."""
    for patch in PATCHES.get(group, ()):
        apply_patch(patch)


def apply_patch(patch: Patch) -> None:
    module, function = f"{__package__}.{patch.path}".split(":")
    run_once(_step(patch), lambda: getattr(import_module(module), function)())


def run_once(step: str, change: Callable[[], object]) -> None:
    """Makes a change to xDSL, unless it has been made. `step` names it in the message."""
    if _failure is not None:
        raise UnsupportedXdsl(_failure)
    if step in _done:
        return
    start = journal.position()
    try:
        change()
    except UnsupportedXdsl:
        raise
    except (RecursionError, MemoryError, KeyboardInterrupt):
        # These say nothing about xDSL, so the step may be tried again.
        journal.undo(start)
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        _give_up(f"{step} failed ({type(error).__name__}: {cause})")
    _done.add(step)
    journal.on_undo(partial(_done.discard, step))


def _check_xdsl() -> None:
    if is_switched_off():
        _give_up("XDSL_BUFOPT=off is set")
    if not (found := version("xdsl")).startswith(f"{SUPPORTED_SERIES}."):
        _give_up(f"xDSL {found} is installed")
    check_private_names()


def _give_up(cause: str) -> NoReturn:
    global _failure
    _failure = f"xdsl-bufopt cannot run: {cause}; it supports xDSL {SUPPORTED_SERIES}.x"
    journal.undo()
    retire_added_ops()
    raise UnsupportedXdsl(_failure)
