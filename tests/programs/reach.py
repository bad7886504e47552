"""Measures the branches of the analyses and passes that the search takes. It checks nothing."""

import argparse
import gc
import os
import sys
from contextlib import suppress
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

from coverage import Coverage
from xdsl.parser import Parser

import xdsl_bufopt
from programs.alphabets import FAMILIES
from programs.exhaust import sample
from programs.properties import Line, context, transform
from programs.table import TABLE

PACKAGE = Path(xdsl_bufopt.__file__).parent
PARTS = ("analysis", "rewriting", "passes")
GOAL = 90
SEEDS_PER_ENUMERATED = 10


def _run(job):
    data_file, seeds, names = job
    gc.freeze()
    gc.set_threshold(50_000)
    cases = [(line, seed) for seed in seeds for line in TABLE]
    coverage = Coverage(data_file, branch=True, include=[f"{PACKAGE}/{part}/*" for part in PARTS])
    for line, seed in cases:
        module = Parser(context(), line.seeded(seed)).parse_module()
        with coverage.collect(), suppress(xdsl_bufopt.BufoptError):
            transform(line, module)
    for name in names:
        module = name.spell()[0]
        for chain in name.chains(every_chain=True):
            copy = module.clone()
            with coverage.collect(), suppress(xdsl_bufopt.BufoptError):
                transform(Line(None, ",".join(chain)), copy)
    coverage.save()
    return len(cases) + len(names)


def _missed(branches):
    return sum(exits - taken for exits, taken in branches.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="programs for each pipeline")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, Pool(arguments.jobs) as pool:
        seeds = range(arguments.seeds)
        names = sample(FAMILIES, arguments.seeds // SEEDS_PER_ENUMERATED, seed=0)
        parts = [slice(n, None, arguments.jobs) for n in range(arguments.jobs)]
        jobs = [(f"{folder}/{part.start}", seeds[part], names[part]) for part in parts]
        programs = sum(pool.map(_run, jobs))
        coverage = Coverage(None, branch=True)
        coverage.combine([data_file for data_file, *_ in jobs])
    total = missed = 0
    for path in sorted(path for part in PARTS for path in (PACKAGE / part).rglob("*.py")):
        branches = coverage.branch_stats(str(path))
        total += sum(exits for exits, _ in branches.values())
        missed += _missed(branches)
        if lines := [str(n) for n, (exits, taken) in sorted(branches.items()) if taken < exits]:
            print(f"{path.relative_to(PACKAGE)}: misses {_missed(branches)}, at {' '.join(lines)}")
    share = 100 * (total - missed) / total
    print(f"{programs} programs take {total - missed} of {total} branches: {share:.1f}%")
    sys.exit(f"that is less than {GOAL}%" if share < GOAL else 0)


if __name__ == "__main__":
    main()
