"""
Looks for passes that grow faster than their input: every pass on every shape, at two sizes.

Run it as `python -m benchmarks.growth`. It prints each pair whose time grows too fast.
"""

import argparse
import gc
import multiprocessing
import re
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from benchmarks.passes import OUR_PASSES, our_pipeline
from benchmarks.shapes import GENERATORS
from xdsl_bufopt import BufoptError
from xdsl_bufopt.reading import new_context, read_module

BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
_FOR_TENSORS = ("eliminate-empty-tensors", "one-shot-bufferize")
_WHOLE = ("bufopt", "bufopt{promote-to-stack out-params}", "bufopt,plan-static-memory")
_ON_TENSORS = ("eliminate-empty-tensors", BUFFERIZE, "bufopt{minimize-peak}", *_WHOLE)
_ON_MEMREFS = (
    *(name for name in OUR_PASSES if name not in (*_FOR_TENSORS, "bufopt")),
    "buffer-results-to-out-params{hoist-static-allocs modify-public-functions}",
    "buffer-deallocation-pipeline,optimize-allocation-liveness",
    *_WHOLE,
)
# Networks have many ops to a layer, and the parser cannot read much deeper nests.
_FIXED_SIZES = {"mlp": 200, "convnet": 30, "densenet": 30, "transformer": 20, "tiled_loops": 120}
_DEEPEST = 100
_SHRINK = 4
_TOLERANCE = 1.6
_NOISE_SECONDS = 0.03
_TIMEOUT_SECONDS = 60


def _time(ctx: Context, module: ModuleOp, passes: Sequence[ModulePass], out: Connection) -> None:
    # The collector's full runs come at arbitrary sizes, and would look like growth.
    gc.disable()
    start = time.process_time()
    try:
        for each in passes:
            each.apply(ctx, module)
    except BufoptError:
        out.send(None)
    else:
        out.send(time.process_time() - start)


def seconds(ctx: Context, module: ModuleOp, pipeline: str) -> float | None:
    """CPU time, or `None` for a refusal. A forked process spares parsing the module again."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = (ctx, module, our_pipeline(pipeline), sender)
    process = multiprocessing.get_context("fork").Process(target=_time, args=arguments)
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(_TIMEOUT_SECONDS) else float("inf")
    finally:
        process.kill()
        process.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", default="", help="a pattern for the shapes' names")
    parser.add_argument("--passes", default="", help="a pattern for the pipelines")
    parser.add_argument("--size", type=int, default=800, help="the larger size")
    parser.add_argument("--all", action="store_true", help="print the linear pairs too")
    options = parser.parse_args()
    ctx, too_fast = new_context(), 0
    for shape in (name for name in GENERATORS if re.search(options.shapes, name)):
        size = _DEEPEST if "nest" in shape else _FIXED_SIZES.get(shape, options.size)
        modules = [read_module(ctx, GENERATORS[shape](n), shape) for n in (size // _SHRINK, size)]
        pipelines = _ON_MEMREFS if shape.endswith("/memref") else _ON_TENSORS
        for pipeline in (each for each in pipelines if re.search(options.passes, each)):
            small, large = (seconds(ctx, module, pipeline) for module in modules)
            if small is None or large is None:
                print(f"{shape:28}{'refused':>25}  {pipeline}", flush=True)
                continue
            is_linear = large <= _TOLERANCE * _SHRINK * small + _NOISE_SECONDS
            too_fast += not is_linear
            if options.all or not is_linear:
                growth = f"{large:7.2f} s,{large / small:6.1f}x for {_SHRINK}x"
                print(f"{shape:28}{growth}  {pipeline}", flush=True)
    print(f"{too_fast} grew faster than their input")
    return int(too_fast > 0)


if __name__ == "__main__":
    raise SystemExit(main())
