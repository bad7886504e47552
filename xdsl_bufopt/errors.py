"""The errors that the package raises on purpose."""

import sys
from types import TracebackType

from xdsl.utils.exceptions import DiagnosticException


class BufoptError(DiagnosticException):
    """A program or a request that is refused. The message names the cause."""


class OptionError(BufoptError, ValueError):
    """A bad pass option. It is a `ValueError` too, which is what xDSL's own passes raise."""


def hide_tracebacks() -> None:
    """Makes an uncaught `BufoptError` end the program with its message alone."""
    report_others = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        if isinstance(error, BufoptError):
            print(f"error: {error}", file=sys.stderr)
        else:
            report_others(kind, error, at)

    sys.excepthook = report
