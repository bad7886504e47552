"""
Runs the benchmark, and rewrites the tables of its page in the manual and the README's headline.

Each table is written as soon as it is measured, and one that fails does not stop the others.
"""

import argparse
import compileall
import os
import platform
import re
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from benchmarks import load, memory, native, packing, quality, speed
from benchmarks.outputs import PROGRAMS
from benchmarks.page import publish, table
from benchmarks.tools import MLIR_PIPELINE, MLIR_TIMEOUT_SECONDS, ROOT, find_mlir

Step = Callable[[], Mapping[str, str]]
"""Measures something, and gives the tables by the names of their markers."""


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.machine()


def _mlir_version(mlir: str | None) -> str:
    if mlir is None:
        return "not installed"
    done = subprocess.run(
        [mlir, "--version"], capture_output=True, text=True, timeout=MLIR_TIMEOUT_SECONDS
    )
    number = re.search(r"version (\S+)", done.stdout)
    return f"{number[1] if number else 'unknown version'}, stopped after {MLIR_TIMEOUT_SECONDS} s"


def setup_table(mlir: str | None) -> str:
    gibibytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    rows = [
        ["Hardware", f"{_processor()}, {os.cpu_count()} cores, {gibibytes:.0f} GiB"],
        ["Python", f"{platform.python_version()} on {platform.system()}"],
        ["Packages", ", ".join(f"{name} {version(name)}" for name in ("xdsl-bufopt", "xdsl"))],
        ["mlir-opt", _mlir_version(mlir)],
        ["MLIR's pipeline", " ".join(f"`{flag}`" for flag in MLIR_PIPELINE)],
        ["Native lowering", " ".join(f"`{flag}`" for flag in native.LOWERING)],
    ]
    return table(("Setup", ""), rows, text_columns=2)


def _quality(mlir: str | None) -> dict[str, str]:
    counts = {name: quality.measure(make(), mlir) for name, make in tqdm(PROGRAMS.items())}
    return {"quality": quality.quality_table(counts), "headline": quality.headline_table(counts)}


def _native(mlir: str | None) -> str:
    times = ((name, native.measure(make(), name, mlir)) for name, make in tqdm(PROGRAMS.items()))
    return native.native_table(native.row(*each) for each in times)


def steps(mlir: str | None) -> dict[str, Step]:
    def timed(cases: Sequence[speed.Case]) -> list[speed.Measurement]:
        return [speed.measure(case, mlir) for case in tqdm(cases)]

    def named(name: str, make: Callable[[], str]) -> dict[str, str]:
        return {name: make()}

    tables: dict[str, Callable[[], str]] = {
        "setup": lambda: setup_table(mlir),
        "native": lambda: _native(mlir),
        "processes": lambda: speed.processes_table(timed(speed.NETWORKS)),
        "start": load.start_table,
        "passes": lambda: speed.passes_table(timed(speed.ORDINARY)),
        "hard": lambda: speed.passes_table(timed(speed.HARD_FOR_MLIR)),
        "memory": lambda: memory.memory_table([memory.row(*x) for x in memory.SIZES.items()]),
        "functions": load.functions_table,
        "splats": load.splats_table,
        "packing": lambda: packing.packing_table([packing.row(*x) for x in packing.PROBLEMS]),
    }
    single = {name: partial(named, name, make) for name, make in tables.items()}
    return {"quality": partial(_quality, mlir), **single}


def run(chosen: Mapping[str, Step]) -> list[str]:
    """Gives the names of the steps that failed."""
    failed: list[str] = []
    for name, step in chosen.items():
        try:
            publish(step())
        except Exception:
            traceback.print_exc()
            failed.append(name)
    return failed


def main() -> int:
    known = steps(find_mlir())
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(known)}")
    names = parser.parse_args().tables or list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no table '{unknown[0]}'; choose from {', '.join(known)}")
    # As an installation does. Otherwise each start may compile the package again.
    compileall.compile_dir(ROOT / "xdsl_bufopt", quiet=1)
    if failed := run({name: known[name] for name in names}):
        print(f"These tables keep their old figures: {' '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    raise SystemExit(main())
