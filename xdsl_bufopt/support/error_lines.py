"""The one line with which a command ends when it fails, in place of a traceback."""

import errno
import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Collection
from types import TracebackType

from xdsl.utils.exceptions import DiagnosticException, ParseError

from xdsl_bufopt.support.errors import BufoptError


def out_of_room(error: BaseException) -> str | None:
    """The message for a full disk, or for a stack that an affine expression has filled."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        if error.filename is None:
            drop_standard_output()
        return f"cannot write {error.filename or 'the output'}: {error.strerror}"
    if isinstance(error, RecursionError):
        # Imported here, because every start of `xdsl-opt` loads this module.
        from traceback import walk_tb

        # Any other endless recursion is a fault in some pass, whose author needs the traceback.
        values = (x for frame, _ in walk_tb(error.__traceback__) for x in frame.f_locals.values())
        if any(type(value).__name__ == "AffineBinaryOpExpr" for value in values):
            return "an affine expression is too long for the depth of the regions around it"
    return None


def drop_standard_output() -> None:
    """After a failed write, Python would flush again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def hide_tracebacks(
    our_passes: Collection[str], failure: Callable[[], str | None], *, only_in_drivers: bool = False
) -> None:
    """
    Makes a refusal end `xdsl-opt` with its message alone. `failure` gives the reason why the
    plug-in has withdrawn, which is then what stopped any pipeline with one of our passes.
    `only_in_drivers` leaves alone an error that has passed through no `xDSLOptMain`.
    """
    report_others = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        if only_in_drivers and not _is_from_a_driver(at):
            message = None
        elif isinstance(error, BufoptError):
            message = str(error)
        elif (cause := failure()) is not None:
            message = None if set(our_passes).isdisjoint(_passes_on_command_line()) else cause
        else:
            message = out_of_room(error) or _bad_input(error, our_passes)
        if message is None:
            report_others(kind, error, at)
        else:
            print(f"error: {message.rstrip()}", file=sys.stderr)

    sys.excepthook = report


def _is_from_a_driver(at: TracebackType | None) -> bool:
    # Imported here, because every start of `xdsl-opt` loads this module.
    from traceback import walk_tb

    from xdsl.xdsl_opt_main import xDSLOptMain

    return any(isinstance(frame.f_locals.get("self"), xDSLOptMain) for frame, _ in walk_tb(at))


def _bad_input(error: BaseException, our_passes: Collection[str]) -> str | None:
    """
    The message for a file or pipeline that xDSL's driver cannot read. A command that asks for
    none of our passes gets none, so that it fails as it does without the plug-in.
    """
    # Imported here, because every start of `xdsl-opt` loads this module.
    from difflib import get_close_matches

    from xdsl.utils.exceptions import ArgSpecParseError

    asked = _passes_on_command_line()
    if isinstance(error, ValueError) and str(error).startswith("Unrecognized passes"):
        for name in asked:
            if repr(name) in str(error) and (close := get_close_matches(name, our_passes, n=1)):
                return f"there is no pass '{name}'; did you mean '{close[0]}'?"
    if not any(name in our_passes for name in asked):
        return None
    if isinstance(error, OSError) and error.filename in sys.argv:
        return f"cannot open {error.filename}: {error.strerror}"
    if isinstance(error, ParseError | ArgSpecParseError | DiagnosticException) or (
        isinstance(error, ValueError) and str(error).startswith("Unrecognized ")
    ):
        # A verifier's notes are all that says which op is meant.
        return "\n".join([str(error), *getattr(error, "__notes__", ())])
    return None


def _passes_on_command_line() -> list[str]:
    """Their names, also where the pipeline does not parse."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--passes", nargs="?", const="", default="")
    pipeline: str = parser.parse_known_args()[0].passes
    return re.findall(r"[\w-]+", re.sub(r"\{[^}]*", "", pipeline))
