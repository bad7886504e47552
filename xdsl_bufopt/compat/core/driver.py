"""Repairs to how `xdsl-opt`, and any driver built on its class, opens files."""

import os
import sys
from io import BytesIO, TextIOWrapper
from typing import IO
from weakref import finalize

from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.core.source_text import refuse_binary
from xdsl_bufopt.support.errors import OptionError


class _PendingOutput(TextIOWrapper):
    """
    Holds the text, and writes the file when it is closed, unless an exception is closing it.

    The stream decides, and not a wrapper of `run`, because a subclass may have its own `run`.
    """

    def __init__(self, path: str) -> None:
        held, earlier_errors = BytesIO(), _errors()
        super().__init__(held, write_through=True)

        def write(*, if_empty: bool) -> None:
            # Imported here, because every start of `xdsl-opt` loads this module.
            from xdsl_bufopt.support.files import write_whole

            if _errors() == earlier_errors and (if_empty or held.tell()):
                write_whole(path, held.getvalue())

        self._write = write
        # A driver may leave closing to Python. If it wrote nothing, it gave up.
        self._when_abandoned = finalize(self, write, if_empty=False)

    def close(self) -> None:
        try:
            if self._when_abandoned.detach():
                self._write(if_empty=True)
        finally:
            super().close()

    def __del__(self) -> None:
        """The base class would close the stream, as if the driver had finished."""


def _errors() -> tuple[object, object]:
    """The exception that is being handled, and the one that ended the program."""
    return sys.exc_info()[1], getattr(sys, "last_value", None)


def whole_output() -> None:
    """xDSL empties the output file before it reads the input, which may be the same file."""
    open_directly = xDSLOptMain.prepare_output

    def prepare_output(self: xDSLOptMain) -> IO[str]:
        from xdsl_bufopt.support.files import is_stream

        path = self.args.output_file
        if not path or is_stream(path):
            return open_directly(self)
        if os.path.exists(path):
            _refuse_losing_parts(self, path)
        return _PendingOutput(path)

    journal.replace(xDSLOptMain, "prepare_output", prepare_output)


def _refuse_losing_parts(driver: xDSLOptMain, output: str) -> None:
    for flag in ("parsing", "verify"):
        goes_on = getattr(driver.args, f"{flag}_diagnostics", False)
        if goes_on and os.path.samefile(driver.args.input_file or 0, output):
            raise OptionError(
                f"--{flag}-diagnostics leaves out what fails, "
                f"so it cannot rewrite {output} in place"
            )


def bytecode_files() -> None:
    """Says what is wrong with `f.mlirbc`, where xDSL blames the extension."""
    prepare = xDSLOptMain.prepare_input

    def prepare_input(self: xDSLOptMain) -> tuple[list[tuple[IO[bytes], int]], str]:
        try:
            return prepare(self)
        except ValueError:
            if os.path.isfile(path := self.args.input_file or ""):
                with open(path, "rb") as file:
                    refuse_binary(file.read(4).decode(errors="surrogateescape"), path)
            raise

    journal.replace(xDSLOptMain, "prepare_input", prepare_input)
