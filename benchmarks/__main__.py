"""Runs the benchmark, and rewrites the tables of docs/benchmarks.md."""

import compileall
import os
import platform
import re
import subprocess
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from benchmarks import load, memory, quality, speed
from benchmarks.page import Row, publish, table
from benchmarks.tools import MLIR_PIPELINE, MLIR_TIMEOUT_SECONDS, ROOT, find_mlir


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
    ]
    return table(("Setup", ""), rows, text_columns=2)


def _quality_rows(name: str, mlir: str | None) -> list[Row]:
    return list(quality.rows(name, quality.PROGRAMS[name](), mlir))


def _untimed_tables(mlir: str | None) -> dict[str, str]:
    """Counts do not depend on the machine's load, so these run side by side."""
    with ProcessPoolExecutor() as pool:
        sizes = [pool.submit(memory.row, *each) for each in memory.SIZES.items()]
        counts = [pool.submit(_quality_rows, name, mlir) for name in quality.PROGRAMS]
        for job in tqdm([*sizes, *counts], desc="memory and quality"):
            job.result()
    return {
        "memory": memory.memory_table([job.result() for job in sizes]),
        "quality": quality.quality_table([row for job in counts for row in job.result()]),
    }


def _timed_tables(mlir: str | None) -> dict[str, str]:
    ordinary = [speed.measure(case, mlir) for case in tqdm(speed.ORDINARY, desc="ordinary shapes")]
    hard = [speed.measure(case, mlir) for case in tqdm(speed.HARD_FOR_MLIR, desc="hard shapes")]
    return {
        "ordinary-passes": speed.passes_table(ordinary),
        "ordinary-processes": speed.processes_table(ordinary),
        "hard-passes": speed.passes_table(hard),
        "hard-processes": speed.processes_table(hard),
        "parse-ratio": speed.parse_ratio_table(ordinary),
    }


def main() -> None:
    # As an installation does. Otherwise each start may compile the package again.
    compileall.compile_dir(ROOT / "xdsl_bufopt", quiet=1)
    mlir = find_mlir()
    sections = {"setup": setup_table(mlir), **_timed_tables(mlir), **_untimed_tables(mlir)}
    publish(sections | load.tables())


if __name__ == "__main__":
    main()
