"""What the output of each tool allocates and copies, counted by the same code."""

from collections.abc import Iterator, Mapping
from functools import cache

from benchmarks.outputs import MLIR, PIPELINES, NoFigure, label, output_of
from benchmarks.page import Row, table
from xdsl_bufopt import check_program

Counts = Mapping[str, Mapping[str, Row]]
"""The figures for each program and pipeline."""

_COLUMNS = ("Allocations", "Copies", "Copied bytes", "Peak bytes")


@cache
def figures(original: str, output: str) -> Row:
    """Counts from a run. An output that is wrong gets none."""
    result = check_program(original, output, trials=1, no_leaks=True)
    if not result:
        return [f"check: {result.status}"]
    run = result.counts_after
    return [f"{n:,}" for n in (run.allocations, run.copies, run.copied_bytes, run.peak_bytes)]


def measure(text: str, mlir: str | None) -> dict[str, Row]:
    def counts(pipeline: str) -> Row:
        try:
            return figures(text, output_of(pipeline, text, mlir))
        except NoFigure as reason:
            return [str(reason)]

    return {pipeline: counts(pipeline) for pipeline in (*PIPELINES, "bufopt,plan-static-memory")}


def quality_table(counts: Counts) -> str:
    def rows() -> Iterator[Row]:
        for name, by_pipeline in counts.items():
            for pipeline, row in by_pipeline.items():
                yield [name if pipeline == MLIR else "", label(pipeline), *row]

    return table(("Network", "Pipeline", *_COLUMNS), rows(), text_columns=2)


def headline_table(counts: Counts) -> str:
    """The README's summary. It says what its cells hold, since no prose goes with it."""

    def cell(by_pipeline: Mapping[str, Row], pipeline: str, column: str) -> str:
        row = by_pipeline[pipeline]
        return row[_COLUMNS.index(column)] if len(row) == len(_COLUMNS) else row[0]

    def summary(each: Mapping[str, Row]) -> Iterator[str]:
        for column in ("Allocations", "Copies", "Peak bytes"):
            yield f"{cell(each, MLIR, column)} → {cell(each, 'bufopt', column)}"
        yield cell(each, "bufopt{minimize-peak}", "Peak bytes")

    header = ("Network", "Allocations", "Copies", "Peak bytes", "Peak with `minimize-peak`")
    rows = ([name, *summary(each)] for name, each in counts.items())
    return f"{table(header, rows, text_columns=1)}\n\n{_LEGEND}"


_LEGEND = """\
An arrow leads from MLIR's figure to that of `bufopt`. In a *shared* network, ops share equal
`tensor.empty`s and fills, as in a PyTorch export. In an *unshared* one, each op has its own."""
