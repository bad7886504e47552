"""Holds every pass to generated programs. `make fuzz` runs the same table with fresh seeds."""

import random
import re

import pytest
from hypothesis import given, settings
from programs import buffer_program, programs, tensor_program
from programs.properties import Line, hold
from programs.table import TABLE

from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers

SEEDS = 5
EXAMPLES = 2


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
    texts = [generator(random.Random(seed)) for seed in range(300)]
    # MLIR looks for no symbol outside a region op that it does not know.
    texts = [text for text in texts if not re.search(r'"(toy|unknown)\.end"', text)]
    assert mlir_opt(
        "// -----\n".join(texts), "--split-input-file", "--allow-unregistered-dialect"
    ).count("@main") == len(texts)


def test_the_options_are_kept():
    for seed in range(200):
        text = buffer_program(random.Random(seed), frees="none", escapes=False)
        assert not any(word in text for word in ("memref.dealloc", "memref<memref", "unknown."))


def test_a_wrong_pipeline_is_caught(monkeypatch):
    monkeypatch.setattr(CarriedBuffers, "is_carried", lambda *_: False)
    line = Line(buffer_program, "buffer-loop-hoisting")
    with pytest.raises(AssertionError, match="different"):
        for seed in range(300):
            hold(line, line.seeded(seed))
