"""What the output of each tool allocates and copies, counted by the same code."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import networks
from benchmarks.page import Row, table
from benchmarks.tools import MLIR_PIPELINE, Cost, run_mlir, run_ours
from xdsl_bufopt import check_program, report_memory
from xdsl_bufopt.reading import new_context, read_module

PROGRAMS: dict[str, Callable[[], str]] = {
    "MLP, 4 hidden layers": partial(networks.mlp, 4),
    "MLP, unshared": partial(networks.mlp, 4, shared=False),
    "Convolutional, 4 residual blocks": partial(networks.convnet, 2),
    "Convolutional, unshared": partial(networks.convnet, 2, shared=False),
    "Transformer, 2 layers": partial(networks.transformer, 2),
    "Transformer, unshared": partial(networks.transformer, 2, shared=False),
    "Tiled loops, 3 nests": partial(networks.tiled_loops, 3),
}
_HEADER = (
    *("Program", "Pipeline", "Allocations", "Copies", "Copied bytes", "Peak bytes"),
    *("Allocations in the text", "Copies in the text", "Peak bytes by `report`"),
)


def figures(original: str, output: str) -> Row:
    """Counts from a run, then from the text. An output that is wrong gets none."""
    result = check_program(original, output, trials=1, no_leaks=True)
    if not result:
        return [f"check: {result.status}"]
    run = result.counts_after
    (usage,) = report_memory(read_module(new_context(), output, "the output"))
    counts = (run.allocations, run.copies, run.copied_bytes, run.peak_bytes)
    counts += (usage.allocations.count, usage.copies.count)
    return [*(f"{count:,}" for count in counts), str(usage.heap_peak.size)]


def rows(name: str, text: str, mlir: str | None) -> Iterator[Row]:
    theirs = run_mlir(mlir, MLIR_PIPELINE, text)
    yield [name, "MLIR", *(figures(text, theirs.output) if isinstance(theirs, Cost) else [theirs])]
    for pipeline in ("bufopt", "bufopt,plan-static-memory"):
        yield ["", f"`{pipeline}`", *figures(text, run_ours(pipeline, text).output)]


def quality_table(all_rows: list[Row]) -> str:
    return table(_HEADER, all_rows, text_columns=2)
