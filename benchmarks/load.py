"""Whole commands on a small file, on many functions and on large splats."""

import sysconfig
from collections.abc import Callable
from pathlib import Path

from benchmarks.page import Row, table
from benchmarks.shapes import GENERATORS
from benchmarks.tools import ROOT, run_command


def public_functions(n: int) -> str:
    """Each calls the same helper, which comes last."""
    body = "(%x: i32) -> i32 {\n  %y = func.call @same(%x) : (i32) -> i32\n  return %y : i32\n}\n"
    helper = "func.func private @same(%x: i32) -> i32 {\n  return %x : i32\n}\n"
    return "".join(f"func.func @f{k}{body}" for k in range(n)) + helper


def splat(n: int) -> str:
    type = f"tensor<{n}xf32>"
    return f"""func.func @f(%i: index) -> f32 {{
  %weights = arith.constant dense<1.0> : {type}
  %x = tensor.extract %weights[%i] : {type}
  return %x : f32
}}
"""


_PLANNED = "-p bufopt,plan-static-memory"
FUNCTIONS: tuple[tuple[str, str, Callable[[int], str]], ...] = (
    ("xdsl-bufopt check -p bufopt", "public_functions", public_functions),
    (f"xdsl-opt {_PLANNED}", "call_chain/tensor", GENERATORS["call_chain/tensor"]),
    (f"xdsl-bufopt report {_PLANNED}", "call_chain/tensor", GENERATORS["call_chain/tensor"]),
)


def _cost(command: str, text: str) -> tuple[float, int]:
    program, *arguments = command.split()
    return run_command([str(Path(sysconfig.get_path("scripts"), program)), *arguments], text)


def functions_row(command: str, shape: str, generate: Callable[[int], str], n: int = 100) -> Row:
    start, small, large = (_cost(command, generate(size))[0] for size in (1, n, 10 * n))
    return [f"`{command}`", f"`{shape}`", *(f"{time:.1f}" for time in (start, small, large))]


def splat_row(n: int) -> Row:
    seconds, peak = _cost("xdsl-opt -p bufopt", splat(n))
    return [f"`tensor<{n}xf32>`", f"{4 * n / 2**20:,.0f}", f"{seconds:.1f}", f"{peak / 2**20:,.0f}"]


STARTS = (
    "xdsl-opt",
    "bufopt-opt",
    "xdsl-opt -p one-shot-bufferize{bufferize-function-boundaries}",
    "bufopt-opt --one-shot-bufferize=bufferize-function-boundaries",
)


def start_table(rounds: int = 5) -> str:
    """The commands take turns, so that a change in the machine's load meets them all."""
    text = (ROOT / "examples" / "update.mlir").read_text(encoding="utf-8")
    times = zip(*([_cost(command, text)[0] for command in STARTS] for _ in range(rounds)))
    rows = ([f"`{command}`", f"{min(seconds):.2f}"] for command, seconds in zip(STARTS, times))
    return table(("Command", "Process, s"), rows, text_columns=1)


def functions_table() -> str:
    header = ("Command", "Shape", "1 function, s", "100, s", "1,000, s")
    return table(header, (functions_row(*case) for case in FUNCTIONS), text_columns=2)


def splats_table() -> str:
    header = ("Splat", "Its MiB", "Process, s", "Process, MiB")
    return table(header, (splat_row(n) for n in (1, 10**8, 2**29)), text_columns=1)
