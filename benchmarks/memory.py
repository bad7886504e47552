"""The memory that `bufopt` needs, as a multiple of that of the IR that it is given."""

import gc
import tracemalloc

from benchmarks.page import Row, table
from benchmarks.shapes import GENERATORS
from benchmarks.tools import run_ours
from xdsl_bufopt import BufoptPass
from xdsl_bufopt.reading import new_context, read_module

SIZES = {"transformer": 67, "update_chain/tensor": 10_000, "conditional_buffers/tensor": 1_430}
"""Each gives a function of about 10,000 ops."""


def traced_ratios(shape: str, size: int) -> tuple[float, float]:
    """The peak during the pass, and what is held after it."""
    ctx, text = new_context(), GENERATORS[shape](size)
    # Imports and caches are no part of the IR.
    BufoptPass().apply(ctx, read_module(ctx, GENERATORS[shape](2), shape))
    tracemalloc.start()
    try:
        module = read_module(ctx, text, shape)
        parsed = _held()
        tracemalloc.reset_peak()
        BufoptPass().apply(ctx, module)
        _, peak = tracemalloc.get_traced_memory()
        return peak / parsed, _held() / parsed
    finally:
        tracemalloc.stop()


def _held() -> int:
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def row(shape: str, size: int) -> Row:
    cost = run_ours("bufopt", GENERATORS[shape](size))
    ratios = (1 + cost.pass_bytes / cost.parse_bytes, *traced_ratios(shape, size // 10))
    sizes = (f"{cost.ops:,}", f"{cost.parse_bytes / 2**20:.0f}")
    return [f"`{shape}`", *sizes, *(f"{ratio:.2f}" for ratio in ratios)]


def memory_table(rows: list[Row]) -> str:
    header = ("Shape", "Ops", "Parsed IR, MiB", "Resident peak", "Traced peak", "Traced output")
    return table(header, rows, text_columns=1)
