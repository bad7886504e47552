"""
Compiles what each pipeline makes of a program, by one lowering, and compares the run times.

Run it as `python -m benchmarks.native FILE...`. It calls the first public function of each file.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from select import select
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import ENTRY, harness_for, with_harness
from benchmarks.outputs import MLIR, PIPELINES, NoFigure, label, output_of
from benchmarks.page import Row, table
from benchmarks.tools import find_mlir
from xdsl_bufopt import BufoptError

LOWERING = (
    *("--convert-bufferization-to-memref", "--convert-linalg-to-loops"),
    *("--fold-memref-alias-ops", "--expand-strided-metadata", "--lower-affine"),
    *("--canonicalize", "--cse", "--convert-scf-to-cf"),
    *("--convert-math-to-llvm", "--convert-math-to-libm", "--convert-to-llvm"),
    "--reconcile-unrealized-casts",
)
SECONDS = 1.0
_CALLS_IN_A_TURN = 5
_FEWEST_TURNS = 5
_TIMEOUT_SECONDS = 120

Turns = list[float] | str
"""The seconds of the fastest call of each turn, or why there are none."""
Times = Mapping[str, Turns]


def find_runner(mlir: str | None) -> list[str] | None:
    """The `mlir-runner` that was installed with this `mlir-opt`, with its run-time library."""
    if mlir is None:
        return None
    tools = Path(mlir).resolve().parent
    runner = shutil.which("mlir-runner", path=tools)
    library = min(tools.parent.glob("lib/libmlir_c_runner_utils.*"), default=None)
    return [runner, f"--shared-libs={library}"] if runner and library else None


class _Compiled:
    """A process that holds the compiled program, and calls it on request."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout
        self.turns: list[float] = []
        self.hashes: set[int] = set()

    def _number(self) -> int:
        if not select([self._answers], [], [], _TIMEOUT_SECONDS)[0]:
            raise NoFigure("timeout")
        try:
            return int(self._answers.readline())
        except ValueError:
            raise NoFigure("does not run") from None

    def fastest_call(self) -> float:
        # A process that has died is noticed by its missing answer.
        with suppress(BrokenPipeError):
            self._requests.write(b"." * _CALLS_IN_A_TURN)
        calls = [(self._number(), self._number()) for _ in range(_CALLS_IN_A_TURN)]
        self.hashes.update(result for _, result in calls)
        return min(nanoseconds for nanoseconds, _ in calls) / 1e9


def _pin() -> None:
    """All the programs run on one core, since two cores can be under different loads."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@contextmanager
def _compiled(program: str, mlir: str, runner: list[str]) -> Iterator[_Compiled]:
    with TemporaryDirectory() as directory:
        lowered = Path(directory, "lowered.mlir")
        command = [mlir, "--mlir-disable-threading", *LOWERING, "-o", lowered]
        try:
            subprocess.run(command, input=program, text=True, check=True, timeout=_TIMEOUT_SECONDS)
        except subprocess.SubprocessError:
            raise NoFigure("does not compile") from None
        command = [*runner, "--O3", "-e", ENTRY, "--entry-point-result=void", lowered]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, bufsize=0, preexec_fn=_pin
        ) as process:
            try:
                yield _Compiled(process)
            finally:
                process.kill()


def _take_turns(programs: Iterable[_Compiled], seconds: float) -> None:
    """A change in the machine's load meets them all, so the ratio within one round stands it."""
    deadline, turns = time.monotonic() + seconds, 0
    while turns < _FEWEST_TURNS or time.monotonic() < deadline:
        turns += 1
        for program in programs:
            program.turns.append(program.fastest_call())


def measure(text: str, name: str, mlir: str | None, seconds: float = SECONDS) -> Times:
    if mlir is None or (runner := find_runner(mlir)) is None:
        return dict.fromkeys(PIPELINES, "not installed")
    harness = harness_for(text, name)
    times: dict[str, Turns] = {}
    programs: dict[str, _Compiled] = {}
    with ExitStack() as stack:
        for pipeline in PIPELINES:
            try:
                whole = with_harness(output_of(pipeline, text, mlir), harness)
                program = stack.enter_context(_compiled(whole, mlir, runner))
                # The first answer comes only when the compiler has finished.
                program.fastest_call()
                programs[pipeline] = program
            except NoFigure as reason:
                times[pipeline] = str(reason)
        if programs:
            _take_turns(programs.values(), seconds)
    for pipeline, program in programs.items():
        is_same = program.hashes == programs.get(MLIR, program).hashes
        times[pipeline] = program.turns if is_same else "different results"
    return times


def row(name: str, times: Times) -> Row:
    def microseconds(time: Turns) -> str:
        return time if isinstance(time, str) else f"{median(time) * 1e6:,.0f}"

    def ratio(time: Turns) -> str:
        theirs = times[MLIR]
        if isinstance(time, str) or isinstance(theirs, str):
            return ""
        return f"{median(a / b for a, b in zip(time, theirs, strict=True)):.2f}"

    ours = [times[pipeline] for pipeline in PIPELINES if pipeline != MLIR]
    cells = (cell for time in ours for cell in (microseconds(time), ratio(time)))
    return [name, microseconds(times[MLIR]), *cells]


def native_table(rows: Iterable[Row]) -> str:
    ours = (label(pipeline) for pipeline in PIPELINES if pipeline != MLIR)
    columns = (column for name in ours for column in (f"{name}, µs", "Ratio to MLIR"))
    return table(("Network", "MLIR, µs", *columns), rows, text_columns=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a program on tensors")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="of calls for each file")
    options = parser.parse_args()
    if find_runner(mlir := find_mlir()) is None:
        parser.error("this needs mlir-opt, with mlir-runner and its libraries")
    print(native_table([]), flush=True)
    is_complete = True
    for file in options.files:
        try:
            times = measure(file.read_text(encoding="utf-8"), str(file), mlir, options.seconds)
        except (OSError, UnicodeError, BufoptError, NoFigure) as error:
            print(f"error: {file}: {error}", file=sys.stderr)
            times = dict.fromkeys(PIPELINES, "fails")
        is_complete &= not any(isinstance(time, str) for time in times.values())
        print(native_table([row(file.stem, times)]).splitlines()[-1], flush=True)
    return int(not is_complete)


if __name__ == "__main__":
    raise SystemExit(main())
