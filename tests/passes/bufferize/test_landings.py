"""A write that must be in place reaches the program's buffer, or the program is refused."""

import random

import pytest
from programs.landings import LINES, REFUSAL, landing_and_reference
from programs.properties import hold, parse, transform

from xdsl_bufopt import BufoptError, check_program
from xdsl_bufopt.passes.bufferize.landings import Landings


@pytest.mark.parametrize("line", LINES[:2], ids=str)
def test_exactly_the_writes_that_would_miss_are_refused(line, monkeypatch):
    outcomes = set()
    for seed in range(40):
        text, reference = landing_and_reference(random.Random(seed))
        module, expected = parse(text), "same"
        before = str(module)
        try:
            transform(line, module)
        except BufoptError as refusal:
            assert REFUSAL in str(refusal), text
            assert str(module) == before
            expected = "different"
            with monkeypatch.context() as patch:
                patch.setattr(Landings, "check", lambda *_: None)
                transform(line, module)
        result = check_program(parse(reference), module, trials=2)
        assert result.status == expected, f"{result}\n{text}"
        outcomes.add(expected)
    assert outcomes == {"same", "different"}


@pytest.mark.parametrize("line", LINES[2:], ids=str)
def test_a_layout_without_strides_is_not_cast_to_unranked(line):
    for seed in range(12):
        hold(line, line.seeded(seed))
