"""Holds every pass to generated programs. `make fuzz` runs the same table with fresh seeds."""

import random

import pytest
from hypothesis import given, settings
from programs import buffer_program, programs, tensor_program
from programs.properties import Line, hold

from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers

MOTION = "control-flow-sink,buffer-hoisting,buffer-loop-hoisting"
IDENTITY = "function-boundary-type-conversion=identity-layout-map"
OUT_PARAMS = "buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs}"
FREE = "buffer-deallocation-pipeline"
LENDING = f"{FREE}{{private-function-dynamic-ownership}}"
DYNAMIC = "function-boundary-type-conversion=fully-dynamic-layout-map"


def one_shot(options):
    return f"one-shot-bufferize{{bufferize-function-boundaries {options}}}"


# A new pass adds a line, which may take about 3 s.
TABLE = [
    Line(buffer_program, "buffer-hoisting"),
    Line(buffer_program, "buffer-loop-hoisting"),
    Line(buffer_program, "control-flow-sink"),
    Line(buffer_program, "execute-region-forwarding-eliminator,lower-execute-region"),
    Line(buffer_program, MOTION, no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, "optimize-allocation-liveness", no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, "promote-buffers-to-stack"),
    Line(buffer_program, f"drop-equivalent-buffer-results,{OUT_PARAMS}"),
    Line(buffer_program, OUT_PARAMS, no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, f"{FREE},{FREE}", True, {"frees": "none", "escapes": False}),
    Line(buffer_program, FREE, True, {"frees": "some", "escapes": False}),
    Line(buffer_program, LENDING, True, {"frees": "all", "escapes": False}),
    Line(buffer_program, f"{FREE},{LENDING}"),
    Line(buffer_program, "bufopt", True, {"frees": "none", "escapes": False}),
    Line(buffer_program, "bufopt,bufopt"),
    Line(tensor_program, "bufopt,bufopt", no_leaks=True),
    Line(tensor_program, "control-flow-sink"),
    Line(tensor_program, "execute-region-forwarding-eliminator,lower-execute-region"),
    Line(tensor_program, one_shot("analysis-heuristic=bottom-up")),
    Line(tensor_program, one_shot(f"analysis-heuristic=top-down {IDENTITY}")),
    Line(tensor_program, one_shot(f"analysis-heuristic=bottom-up-from-terminators {DYNAMIC}")),
    Line(tensor_program, one_shot("analysis-heuristic=fuzzer analysis-fuzzer-seed=7")),
    Line(tensor_program, one_shot("copy-before-write")),
    Line(tensor_program, f"eliminate-empty-tensors,{one_shot(IDENTITY)}"),
    Line(tensor_program, "one-shot-bufferize"),
    Line(tensor_program, "one-shot-bufferize{unknown-type-conversion=identity-layout-map}"),
    Line(tensor_program, f"{one_shot('dialect-filter=tensor,linalg')},{one_shot('')}"),
    Line(buffer_program, "plan-static-memory{arena=argument}"),
    Line(buffer_program, "plan-static-memory", options={"frees": "all"}),
    Line(tensor_program, "bufopt,plan-static-memory", no_leaks=True),
]
SEEDS = 10
EXAMPLES = 4


@pytest.mark.parametrize("line", TABLE, ids=str)
def test_seeded_programs(line):
    for seed in range(SEEDS):
        text = line.seeded(seed)
        try:
            hold(line, text)
        except Exception as error:
            error.add_note(f"The program was:\n{text}\nRepeat: make fuzz SEED={seed}")
            raise


@pytest.mark.parametrize("line", TABLE, ids=str)
def test_programs_that_shrink(line):
    @settings(max_examples=EXAMPLES)
    @given(programs(line.program))
    def holds(text):
        hold(line, text)

    holds()


@pytest.mark.parametrize("generator", [buffer_program, tensor_program])
def test_mlir_accepts_the_programs(generator, mlir_opt):
    texts = [generator(random.Random(seed)) for seed in range(200)]
    assert mlir_opt("// -----\n".join(texts), "--split-input-file").count("@main") == len(texts)


def test_the_options_are_kept():
    for seed in range(200):
        text = buffer_program(random.Random(seed), frees="none", escapes=False)
        assert not any(word in text for word in ("dealloc", "realloc", "memref<memref"))


def test_a_wrong_pipeline_is_caught(monkeypatch):
    monkeypatch.setattr(CarriedBuffers, "is_carried", lambda *_: False)
    line = Line(buffer_program, "buffer-loop-hoisting")
    with pytest.raises(AssertionError, match="different"):
        for seed in range(300):
            hold(line, line.seeded(seed))
