"""How close `pack` comes to the lower bound on random lifetimes, and how long it takes."""

import time
from random import Random

from benchmarks.page import Row, table
from xdsl_bufopt import BufferRequest, pack

PROBLEMS = ((50, 10), (300, 100), (1_000, 100))
"""The number of buffers, and the longest lifetime."""
_EFFORTS = ("fast", "thorough")


def requests(buffers: int, longest: int) -> list[BufferRequest]:
    random = Random(0)
    return [
        BufferRequest(start, start + random.randint(1, longest), 64 * random.randint(1, 1024))
        for start in range(buffers)
    ]


def row(buffers: int, longest: int) -> Row:
    cells, problem = [f"{buffers:,}", f"{longest:,}"], requests(buffers, longest)
    for effort in _EFFORTS:
        start = time.process_time()
        packing = pack(problem, effort=effort)
        cells += [f"{packing.size / packing.lower_bound:.3f}", f"{time.process_time() - start:.2f}"]
    return cells


def packing_table(rows: list[Row]) -> str:
    columns = (f"`{effort}`, {figure}" for effort in _EFFORTS for figure in ("size / bound", "s"))
    return table(("Buffers", "Longest lifetime", *columns), rows, text_columns=0)
