"""What the subcommands share. xDSL is imported on use, so that `--help` answers at once."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from xdsl_bufopt.support.files import read_text

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp


def add_shared_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-p", "--passes", metavar="PIPELINE", help="a pipeline, as for xdsl-opt")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--allow-unregistered-dialect", action="store_true", help="read ops of unknown dialects"
    )


def at_least(least: int) -> Callable[[str], int]:
    """The type of an integer option."""

    def integer(text: str) -> int:
        if (value := int(text)) < least:
            raise ArgumentTypeError(f"must be at least {least}, not {value}")
        return value

    return integer


def context_for(arguments: Namespace) -> "Context":
    from xdsl_bufopt.reading import new_context

    return new_context(allow_unregistered=arguments.allow_unregistered_dialect)


def read_file(ctx: "Context", path: str) -> "ModuleOp":
    """The verified module in a file, or on standard input for `-`."""
    from xdsl_bufopt.reading import read_module

    return read_module(ctx, read_text(path), "<stdin>" if path == "-" else path)


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Shows the current step on a terminal, once the work has taken a second."""
    from tqdm import tqdm

    layout = "{elapsed} {desc}"
    with tqdm(bar_format=layout, delay=1, leave=False, disable=None, miniters=1) as line:

        def show(step: str) -> None:
            line.set_description_str(step, refresh=False)
            line.update()

        yield show
