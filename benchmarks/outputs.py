"""The networks and pipelines that are compared, and what each pipeline makes of a program."""

import sys
from collections.abc import Callable
from functools import cache, partial

from benchmarks import networks
from benchmarks.passes import transform
from benchmarks.tools import MLIR_PIPELINE, Cost, run_mlir
from xdsl_bufopt import BufoptError

MLIR = "MLIR"
PIPELINES: tuple[str, ...] = (MLIR, "bufopt", "bufopt{minimize-peak}")

PROGRAMS: dict[str, Callable[[], str]] = {
    "MLP, shared": partial(networks.mlp, 4),
    "MLP, unshared": partial(networks.mlp, 4, shared=False),
    "Residual, shared": partial(networks.convnet, 2),
    "Residual, unshared": partial(networks.convnet, 2, shared=False),
    "Concatenating, shared": partial(networks.densenet, 2),
    "Concatenating, unshared": partial(networks.densenet, 2, shared=False),
    "Transformer, shared": partial(networks.transformer, 2),
    "Transformer, unshared": partial(networks.transformer, 2, shared=False),
    "Tiled loops": partial(networks.tiled_loops, 3),
}


class NoFigure(Exception):
    """Its message takes the place of a figure in a table."""


def label(pipeline: str) -> str:
    return pipeline if pipeline == MLIR else f"`{pipeline}`"


@cache
def output_of(pipeline: str, text: str, mlir: str | None) -> str:
    if pipeline == MLIR:
        outcome = run_mlir(mlir, MLIR_PIPELINE, text)
        if not isinstance(outcome, Cost):
            raise NoFigure(outcome)
        return outcome.output
    try:
        return transform(pipeline, text)
    except BufoptError as error:
        print(f"{pipeline}: {error}", file=sys.stderr)
        raise NoFigure("refused") from None
