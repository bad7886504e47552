"""The errors that the package raises on purpose."""

from typing import Any

from xdsl.utils.exceptions import DiagnosticException, ParseError


class BufoptError(DiagnosticException):
    """A program or a request that is refused. The message names the cause."""

    at: Any = None
    """The op that is at fault, for a command that knows where each op stands in its file."""

    def __init__(self, *message: object, at: Any = None) -> None:
        super().__init__(*message)
        self.at = at


class OptionError(BufoptError, ValueError):
    """A bad pass option. It is a `ValueError` too, which is what xDSL's own passes raise."""


class TooLarge(ParseError, BufoptError):
    """Valid text that is past one of the documented limits."""
