"""Time and memory of each pass and of the whole process, at one size and at ten times that."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.page import Row, table
from benchmarks.shapes import GENERATORS
from benchmarks.tools import MLIR_BUFFERIZE, MLIR_PIPELINE, Cost, Outcome, run_mlir, run_ours

_BUFFERIZE = "one-shot-bufferize{" + MLIR_BUFFERIZE.partition("=")[2] + "}"
_OUT_PARAMS = "buffer-results-to-out-params"


@dataclass(frozen=True)
class Case:
    pipeline: str
    shape: str
    size: int
    """The smaller of the two."""
    mlir_flags: Sequence[str] | None = None
    """By default the pass of the same name."""

    @property
    def name(self) -> str:
        return self.pipeline.partition("{")[0]


NETWORKS = (
    Case("bufopt", "mlp", 10, MLIR_PIPELINE),
    Case("bufopt", "convnet", 2, MLIR_PIPELINE),
    Case("bufopt", "densenet", 2, MLIR_PIPELINE),
    Case("bufopt", "transformer", 2, MLIR_PIPELINE),
    Case("bufopt{minimize-peak}", "transformer", 2, ()),
    Case("bufopt", "tiled_loops", 10, MLIR_PIPELINE),
)
ORDINARY = (
    Case("bufopt", "call_chain/tensor", 20, MLIR_PIPELINE),
    Case(_BUFFERIZE, "transformer", 2, [MLIR_BUFFERIZE]),
    Case("eliminate-empty-tensors", "tiled_loops", 10),
    Case("fold-transposes-and-broadcasts", "transformer", 2, ()),
    Case("remake-fills-and-broadcasts", "transformer", 2, ()),
    Case("buffer-hoisting", "conditional_buffers/memref", 30),
    Case("buffer-loop-hoisting", "loop_temporaries/memref", 50),
    Case("buffer-deallocation-pipeline", "call_chain/memref", 20),
    Case("ownership-based-buffer-deallocation", "temporaries/memref", 50),
    Case("bufferization-lower-deallocations", "clones/memref", 50),
    Case("convert-bufferization-to-memref", "clones/memref", 50),
    Case("optimize-allocation-liveness", "late_frees/memref", 50),
    Case("promote-buffers-to-stack", "temporaries/memref", 50),
    Case(_OUT_PARAMS, "call_chain/memref", 20),
    Case("drop-equivalent-buffer-results", "call_fan/memref", 20),
    Case("order-for-peak", "all_live/memref", 50, ()),
    Case("control-flow-sink", "guarded_values/memref", 50),
    Case("execute-region-forwarding-eliminator", "forwarding_regions/memref", 50, ()),
    Case("lower-execute-region", "forwarding_regions/memref", 50, ()),
    Case("plan-static-memory", "late_frees/memref", 50, ()),
    Case("lower-buffers", "call_chain/memref", 20, ()),
    Case("convert-linalg-to-loops", "row_kernels/memref", 20),
    Case("lower-affine", "row_kernels/memref", 20),
    Case("convert-memref-copy-to-loops", "row_kernels/memref", 20, ()),
    Case("scf-forall-to-for", "row_kernels/memref", 20),
    Case("scf-parallel-to-for", "row_kernels/memref", 20, ()),
    Case("fold-memref-alias-ops", "row_kernels/memref", 20),
    Case("flatten-memref-views", "call_chain/memref", 20, ()),
    Case("fold-index-arithmetic", "row_kernels/memref", 20, ()),
    Case("cse", "row_kernels/memref", 20),
    Case("canonicalize", "row_kernels/memref", 20),
    Case("verify-dominance", "branch_chain/memref", 30, ()),
)
HARD_FOR_MLIR = (
    Case(_BUFFERIZE, "update_chain/tensor", 200, [MLIR_BUFFERIZE]),
    Case("buffer-hoisting", "branch_chain/memref", 100),
    Case("buffer-deallocation-pipeline", "conditional_buffers/memref", 50),
    Case("buffer-deallocation-pipeline", "live_across_ifs/memref", 100),
    Case("bufopt", "if_chain/tensor", 50, MLIR_PIPELINE),
)


@dataclass(frozen=True)
class Measurement:
    """Each list has the smaller size, then the larger."""

    case: Case
    ours: list[Outcome]
    mlir: list[Outcome]


def _ours(pipeline: str, text: str) -> Outcome:
    """One case that fails must not cost a table all the others."""
    try:
        return run_ours(pipeline, text)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return "fails"


def measure(case: Case, mlir: str | None) -> Measurement:
    flags = [f"--{case.name}"] if case.mlir_flags is None else case.mlir_flags
    texts = [GENERATORS[case.shape](size) for size in (case.size, 10 * case.size)]
    ours = [_ours(case.pipeline, text) for text in texts]
    return Measurement(case, ours, [run_mlir(mlir, flags, text) for text in texts])


def _pair(outcomes: Sequence[Outcome], figure: Callable[[Cost], str]) -> str:
    small, large = (figure(each) if isinstance(each, Cost) else each for each in outcomes)
    return small if isinstance(outcomes[0], str) and small == large else f"{small} → {large}"


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f}" if seconds >= 0.01 else f"{seconds * 1000:.1f}"


def _mebibytes(size: int) -> str:
    return f"{size / 2**20:.0f}"


def _label(each: Measurement) -> Row:
    return [f"`{each.case.name}`", f"`{each.case.shape}`"]


def passes_table(measurements: Sequence[Measurement]) -> str:
    header = ("Pass", "Shape", "Ops", "Parsing, ms", "Pass, ms", "MLIR's pass, ms")
    rows = (
        [
            *_label(each),
            _pair(each.ours, lambda cost: f"{cost.ops:,}"),
            _pair(each.ours, lambda cost: _milliseconds(cost.parse_seconds)),
            _pair(each.ours, lambda cost: _milliseconds(cost.pass_seconds)),
            _pair(each.mlir, lambda cost: _milliseconds(cost.pass_seconds)),
        ]
        for each in measurements
    )
    return table(header, rows, text_columns=2)


def processes_table(measurements: Sequence[Measurement]) -> str:
    header = ("Pipeline", "Network", "Ops", "xdsl-opt, s", "mlir-opt, s")
    header += ("xdsl-opt, MiB", "mlir-opt, MiB", "Pass / parsing")
    figures: list[Callable[[Cost], str]] = [
        lambda cost: f"{cost.process_seconds:.2f}",
        lambda cost: _mebibytes(cost.process_bytes),
    ]
    rows = (
        [
            *(f"`{each.case.pipeline}`", f"`{each.case.shape}`"),
            _pair(each.ours, lambda cost: f"{cost.ops:,}"),
            *(_pair(tool, figure) for figure in figures for tool in (each.ours, each.mlir)),
            _pair(each.ours, lambda cost: f"{cost.pass_seconds / cost.parse_seconds:.2f}"),
        ]
        for each in measurements
    )
    return table(header, rows, text_columns=2)
