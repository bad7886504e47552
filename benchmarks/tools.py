"""Runs `xdsl-opt` and `mlir-opt` as processes, and gives their output and what it cost."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
MLIR_TIMEOUT_SECONDS = 10
_OUR_TIMEOUT_SECONDS = 600

MLIR_BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map"
)
MLIR_PIPELINE = (
    "--eliminate-empty-tensors",
    MLIR_BUFFERIZE,
    # These remove the copies of a slice onto itself that bufferization leaves.
    *("--canonicalize", "--cse", "--canonicalize"),
    *("--buffer-hoisting", "--buffer-loop-hoisting"),
    *("--buffer-deallocation-pipeline", "--optimize-allocation-liveness"),
)
"""What comes closest to `bufopt`."""


@dataclass(frozen=True)
class Cost:
    output: str
    process_seconds: float
    process_bytes: int
    parse_seconds: float
    pass_seconds: float
    parse_bytes: int = 0
    """How far parsing raised the process's peak. This and the rest are not known for MLIR."""
    pass_bytes: int = 0
    ops: int = 0


Outcome = Cost | str
"""A cost, or why there is none."""


@dataclass(frozen=True)
class _Process:
    code: int | None
    """`None` after a timeout."""
    seconds: float
    peak_bytes: int
    output: str
    errors: str


def find_mlir() -> str | None:
    return shutil.which("mlir-opt-22") or shutil.which("mlir-opt")


def _launch(command: Sequence[str], text: str, timeout: float, to_file: bool = True) -> _Process:
    with TemporaryDirectory() as directory:
        source, target = Path(directory, "in.mlir"), Path(directory, "out.mlir")
        source.write_text(text, encoding="utf-8")
        launcher = [sys.executable, "-m", "benchmarks.launch", str(timeout)]
        done = subprocess.run(
            [*launcher, *command, str(source), *(("-o", str(target)) if to_file else ())],
            capture_output=True,
            check=True,
            cwd=ROOT,
            text=True,
        )
        output = target.read_text(encoding="utf-8") if target.exists() else ""
    return _Process(**json.loads(done.stdout), output=output, errors=done.stderr)


def run_command(command: Sequence[str], text: str) -> tuple[float, int]:
    """The CPU time and peak memory of a command that takes the text as its last argument."""
    process = _launch(command, text, _OUR_TIMEOUT_SECONDS, to_file=False)
    if process.code != 0:
        raise RuntimeError(f"{' '.join(command)} failed or ran out of time\n{process.errors}")
    return process.seconds, process.peak_bytes


def run_ours(pipeline: str, text: str) -> Cost:
    command = [sys.executable, "-m", "benchmarks.timed_opt", "-p", pipeline]
    process = _launch(command, text, _OUR_TIMEOUT_SECONDS)
    if process.code != 0:
        raise RuntimeError(f"{pipeline} failed or ran out of time\n{process.errors}")
    figures = json.loads(process.errors.splitlines()[-1])
    return Cost(process.output, process.seconds, process.peak_bytes, **figures)


def run_mlir(mlir: str | None, flags: Sequence[str], text: str) -> Outcome:
    if not flags:
        return "no such pass"
    if mlir is None:
        return "not installed"
    timing = ["--mlir-timing", "--mlir-output-format=json", "--verify-each=false"]
    command = [mlir, "--mlir-disable-threading", *timing, *flags]
    process = _launch(command, text, MLIR_TIMEOUT_SECONDS)
    if process.code is None and process.seconds < MLIR_TIMEOUT_SECONDS / 10:
        # It was stuck, not working.
        process = _launch(command, text, MLIR_TIMEOUT_SECONDS)
    if process.code != 0:
        return "timeout" if process.code is None else "fails"
    report = json.loads(process.errors[process.errors.index('[\n{"wall"') :])
    steps = [(step["name"], step["wall"]["duration"]) for step in report]
    passes = sum(time for name, time in steps if name not in ("Parser", "Output", "Rest", "Total"))
    return Cost(process.output, process.seconds, process.peak_bytes, dict(steps)["Parser"], passes)
