"""
Runs each public function before and after a transformation, on made-up inputs, and compares.
Exits with 0 if they are the same, 1 if they differ, and 2 if they could not be checked.
"""

import json
from argparse import ArgumentParser, Namespace

from xdsl_bufopt.cli.common import (
    add_shared_arguments,
    at_least,
    context_for,
    progress_line,
    read_file,
)
from xdsl_bufopt.support.errors import OptionError

SUMMARY = "check a transformation by running the program before and after it"
_EXIT_CODES = {"same": 0, "different": 1, "unchecked": 2}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE -p PIPELINE [options]\n       %(prog)s BEFORE AFTER [options]"
    add = parser.add_argument
    add("before", metavar="FILE", help="the original program, or - for standard input")
    add("after", metavar="AFTER", nargs="?", help="the transformed program, or -")
    add_shared_arguments(parser)
    add("--function", metavar="NAME", help="check only this function, which may be private")
    add("--seed", metavar="N", type=at_least(0), default=0, help="the seed of the inputs (0)")
    add("--trials", metavar="N", type=at_least(1), default=8, help="inputs for each function (8)")
    add(
        "--extents",
        metavar="N,...",
        type=extents,
        default=(),
        help="the arguments' dynamic extents, in order; the list repeats",
    )
    add("--no-leaks", action="store_true", help="fail on a leak, or a result that cannot be freed")
    add("--max-steps", metavar="N", type=at_least(1), help="the most steps that one run may take")
    add("--max-memory", metavar="BYTES", type=at_least(1), help="the most that one run may hold")


def extents(text: str) -> list[int]:
    return [at_least(0)(item) for item in text.split(",")]


def run(arguments: Namespace) -> int:
    if (arguments.after is None) == (arguments.passes is None):
        raise OptionError("give either a second file or a pipeline (-p)")
    if arguments.before == arguments.after == "-":
        raise OptionError("only one of the two programs can come from standard input")
    # Imported here, because they load NumPy.
    from xdsl_bufopt.check.checker import check_program
    from xdsl_bufopt.check.faults import RunLimits

    ctx = context_for(arguments)
    before = read_file(ctx, arguments.before)
    after = None if arguments.after is None else read_file(ctx, arguments.after)
    limits = RunLimits(
        steps=arguments.max_steps or RunLimits.steps,
        memory_bytes=arguments.max_memory or RunLimits.memory_bytes,
    )
    with progress_line() as progress:
        result = check_program(
            before,
            after,
            pipeline=arguments.passes,
            function=arguments.function,
            seed=arguments.seed,
            trials=arguments.trials,
            no_leaks=arguments.no_leaks,
            extents=arguments.extents,
            limits=limits,
            ctx=ctx,
            progress=progress,
        )
    print(json.dumps(result.to_json(), indent=2) if arguments.json else result)
    return _EXIT_CODES[result.status]
