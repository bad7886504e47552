"""Runs the table of `test_generated.py` with fresh seeds, on every core, until the time is up."""

import argparse
import os
import random
import sys
import time
import traceback
from itertools import count
from multiprocessing import Pool

from test_generated import TABLE

from programs.properties import hold


def _failure(line, seed):
    text = ""
    try:
        text = line.seeded(seed)
        hold(line, text)
    except Exception:
        again = f"make fuzz SEED={seed}"
        return f"{traceback.format_exc()}\nThe program was:\n{text}\nFAILED {line}\nRepeat: {again}"
    return None


def _search(job):
    """The number of programs that were tried, and the first failure."""
    lines, first_seed, seconds = job
    deadline, tried = time.monotonic() + seconds, 0
    for seed in count(first_seed):
        for line in lines:
            tried += 1
            if failure := _failure(line, seed):
                return tried, failure
        if time.monotonic() >= deadline:
            return tried, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, help="run only this seed")
    parser.add_argument("--only", default="", help="run only the lines that contain this text")
    arguments = parser.parse_args()
    lines = [line for line in TABLE if arguments.only in str(line)]
    if not lines:
        parser.error(f"no line of the table contains {arguments.only!r}")
    if arguments.seed is None:
        seeds = [random.randrange(10**12) for _ in range(os.cpu_count() or 1)]
        jobs = [(lines, seed, 60 * arguments.minutes) for seed in seeds]
    else:
        jobs = [(lines, arguments.seed, 0)]
    print(f"{len(lines)} pipelines, seeds from {[seed for _, seed, _ in jobs]}", flush=True)
    total = 0
    with Pool(len(jobs)) as pool:
        for tried, failure in pool.imap_unordered(_search, jobs):
            total += tried
            if failure:
                sys.exit(failure)
    print(f"{total} programs, no failure")


if __name__ == "__main__":
    main()
