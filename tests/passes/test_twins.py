"""The passes do as well on a user's ops as on MLIR's."""

import random

import pytest
from programs import buffer_program, tensor_program
from programs.own_ops import OwnOps
from programs.properties import TRIALS, context, parse, pipeline
from programs.twins import TWINS, swap_in, swap_out

from xdsl_bufopt import check_program

FREE = "buffer-deallocation-pipeline"
OUT_PARAMS = "buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs}"
SEEDS = 12


def costs(text, spec, with_twins):
    before = parse(text)
    after = before.clone()
    if with_twins:
        swap_in(after)
    for step in pipeline(spec).passes:
        step.apply(context(), after)
    swap_out(after)
    result = check_program(
        before, parse(str(after)), trials=TRIALS, ctx=context(), functions=[OwnOps()]
    )
    assert result.status == "same", f"{result}\n{text}\n{after}"
    return result.functions[0].counts_after


@pytest.mark.parametrize(
    ("generator", "spec"),
    [
        (tensor_program, "bufopt"),
        (buffer_program, "bufopt"),
        (buffer_program, "bufopt{promote-to-stack}"),
        (buffer_program, f"buffer-hoisting,buffer-loop-hoisting,{FREE}"),
        (buffer_program, f"drop-equivalent-buffer-results,{OUT_PARAMS}"),
        (buffer_program, "optimize-allocation-liveness"),
        (buffer_program, "plan-static-memory"),
    ],
)
def test_twins_cost_what_their_originals_do(generator, spec):
    for seed in range(SEEDS):
        text = generator(random.Random(f"{spec} {seed}"))
        assert costs(text, spec, with_twins=True) == costs(text, spec, with_twins=False), text


def test_every_twin_is_generated():
    texts = (buffer_program(random.Random(seed)) for seed in range(SEEDS))
    assert {type(op) for text in texts for op in parse(text).walk()} >= TWINS.keys()
