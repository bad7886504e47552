"""
Says where each function's memory goes, before and after a pipeline, without running anything.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from xdsl_bufopt.cli.common import add_shared_arguments, context_for, progress_line, read_file
from xdsl_bufopt.support.errors import BufoptError, OptionError
from xdsl_bufopt.support.files import write_whole

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp
    from xdsl.passes import ModulePass

SUMMARY = "show allocations, copies and peak memory, as a table or a picture"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the program, or - for standard input")
    add_shared_arguments(parser)
    parser.add_argument(
        "--svg",
        metavar="OUT",
        help="draw the buffers, as the pipeline leaves them; - prints the picture, and no table",
    )


def run(arguments: Namespace) -> int:
    # Imported here, because they load xDSL and NumPy.
    from xdsl_bufopt.reading import read_pipeline
    from xdsl_bufopt.report import report_memory
    from xdsl_bufopt.report.json import as_json
    from xdsl_bufopt.report.picture import as_svg
    from xdsl_bufopt.report.table import as_table

    out: str | None = arguments.svg
    if out == "-" and arguments.json:
        raise OptionError("--json and --svg - cannot share standard output")
    if out not in (None, "-") and _is_same_file(arguments.file, arguments.svg):
        raise OptionError(f"the picture would overwrite the program {out}")
    passes = None if arguments.passes is None else read_pipeline(arguments.passes)
    ctx = context_for(arguments)
    with progress_line() as progress:
        module = read_file(ctx, arguments.file)
        before, after = report_memory(module), None
        if passes is not None:
            _apply(ctx, module, passes, progress)
            after = report_memory(module)
    text = (as_json if arguments.json else as_table)(before, after)
    if out is not None:
        picture = as_svg(before if after is None else after).encode()
        if out == "-":
            sys.stdout.buffer.write(picture)
            return 0
        try:
            write_whole(out, picture)
        except OSError as error:
            raise BufoptError(f"cannot write {out}: {error.strerror}") from None
    print(text)
    return 0


def _is_same_file(program: str, out: str) -> bool:
    try:
        return os.path.samefile(0 if program == "-" else program, out) and os.path.isfile(out)
    except OSError:
        return os.path.realpath(program) == os.path.realpath(out)


def _apply(
    ctx: "Context",
    module: "ModuleOp",
    passes: Sequence["ModulePass"],
    progress: Callable[[str], None],
) -> None:
    from xdsl.utils.exceptions import DiagnosticException

    from xdsl_bufopt.reading import summary, verify

    for each in passes:
        progress(each.name)
        try:
            # What a pass prints must not end up in the JSON.
            with redirect_stdout(sys.stderr):
                each.apply(ctx, module)
        except (BufoptError, DiagnosticException) as error:
            raise BufoptError(f"{each.name} failed: {summary(error)}") from None
        verify(module, f"the output of {each.name}")
