"""Parses the command line, runs a subcommand, and turns a refusal into one message."""

import sys
import traceback
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version

from xdsl_bufopt.cli import check, report
from xdsl_bufopt.support.error_lines import drop_standard_output, out_of_room
from xdsl_bufopt.support.errors import BufoptError

SUBCOMMANDS = {"check": check, "report": report}
"""Each has `SUMMARY`, `add_arguments(parser)`, and `run(arguments)`, which gives the exit code."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="xdsl-bufopt", description="Tools for xDSL's buffer passes.")
    parser.add_argument("--version", action="version", version=version("xdsl-bufopt"))
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, command in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.SUMMARY, description=command.__doc__)
        command.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    # Imported here, so that `--help` answers at once.
    from xdsl_bufopt.compat import guard

    try:
        guard.install()
        code = SUBCOMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
        return code
    except BufoptError as error:
        print(f"error: {guard.failure() or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        drop_standard_output()
        return 141
    except Exception as error:
        if (message := out_of_room(error)) is not None:
            print(f"error: {message}", file=sys.stderr)
        else:
            traceback.print_exc()
        # Python's exit code, 1, would read as a verdict on the program.
        return 2
