"""Runs the table of pipelines with fresh seeds, and lists each distinct failure."""

import argparse
import gc
import os
import random
import re
import sys
import time
import traceback
from contextlib import suppress
from itertools import count
from multiprocessing import Pool
from typing import NamedTuple

from xdsl.utils.exceptions import DiagnosticException, ParseError

from programs.mlir_verifier import MLIR_OPT
from programs.properties import hold
from programs.shrink import shrink
from programs.table import TABLE


class Failure(NamedTuple):
    size: int
    line: int
    seed: int


def _kind(error):
    """What failures with one cause are likely to share: the message, without names and numbers."""
    headline = " ".join(re.split("input:|sum over|The output was", str(error))[0].split()[:30])
    headline = re.sub(r"[%@^]\w+|-?\d+|True|False|true|false", "_", headline)
    return f"{type(error).__name__}: {headline}"


def _command(failure):
    return f"make fuzz SEED={failure.seed} ONLY='{TABLE[failure.line]}'"


def _lines(only):
    return [line for line in TABLE if only in str(line)]


def _search(job):
    """The number of programs that were tried, and the failures of each kind."""
    # A line cannot be sent to another process, since its generator may be a closure.
    only, first_seed, seconds = job
    lines = _lines(only)
    # The collector would otherwise walk xDSL's classes again and again.
    gc.freeze()
    gc.set_threshold(50_000)
    deadline, tried, failures = time.monotonic() + seconds, 0, {}
    for seed in count(first_seed):
        for line in lines:
            if seconds and time.monotonic() >= deadline:
                return tried, failures
            tried, text = tried + 1, ""
            try:
                hold(line, text := line.seeded(seed), asks_mlir=bool(MLIR_OPT))
            except Exception as error:
                failure = Failure(len(text), TABLE.index(line), seed)
                if (kind := _kind(error)) not in failures and seconds:
                    print(f"Found {kind}\n  {_command(failure)}", flush=True)
                failures.setdefault(kind, []).append(failure)
        if not seconds:
            return tried, failures


def _error(line, text):
    try:
        hold(line, text, asks_mlir=bool(MLIR_OPT))
    except Exception as error:
        return error
    return None


def _show(kind, failure, shrinks):
    line = TABLE[failure.line]
    text = line.seeded(failure.seed)
    if shrinks:
        # A program that cannot be read is shown as it is.
        with suppress(ParseError, DiagnosticException):
            text = shrink(text, lambda smaller: _kind(_error(line, smaller)) == kind)
    traceback.print_exception(_error(line, text), file=sys.stdout)
    print(f"The program was:\n{text}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--seed", type=int, help="run only this seed, and shrink what fails")
    parser.add_argument("--only", default="", help="run only the lines that contain this text")
    arguments = parser.parse_args()
    lines = _lines(arguments.only)
    if not lines:
        parser.error(f"no line of the table contains {arguments.only!r}")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    if arguments.seed is None:
        seeds = [random.randrange(10**12) for _ in range(arguments.jobs)]
        jobs = [(arguments.only, seed, 60 * arguments.minutes) for seed in seeds]
    else:
        jobs = [(arguments.only, arguments.seed, 0)]
    print(f"{len(lines)} pipelines, seeds from {[seed for _, seed, _ in jobs]}", flush=True)
    if MLIR_OPT is None:
        print("mlir-opt-22 is not installed, so only xDSL verifies the outputs", flush=True)
    total, failures = 0, {}
    with Pool(len(jobs)) as pool:
        for tried, found in pool.imap_unordered(_search, jobs):
            total += tried
            for kind, cases in found.items():
                failures.setdefault(kind, []).extend(cases)
    for kind, cases in failures.items():
        _show(kind, min(cases), shrinks=arguments.seed is not None)
    for kind, cases in failures.items():
        print(f"FAILED {len(cases)} times: {kind}\n  {_command(min(cases))}")
    print(f"{total} programs, {len(failures) or 'no'} distinct failures")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
