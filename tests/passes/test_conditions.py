"""The trial of `make mutate` still fits the source, and tells a catch from a survivor."""

import json

import pytest
from programs.conditions import CONDITIONS, Condition, Probes, mutant
from programs.mutate import CAUGHT_BY, Trial, outputs, recall, search_order

BY_NAME = {condition.name: condition for condition in CONDITIONS}
LABELS = json.loads(CAUGHT_BY.read_text())


def test_every_condition_is_in_the_source():
    assert len(BY_NAME) == len(CONDITIONS)
    for condition in CONDITIONS:
        mutant(condition)


def test_a_stale_condition_is_named():
    stale = BY_NAME["write-where-live"]._replace(fragment="gone")
    with pytest.raises(LookupError, match="write-where-live.*`gone` 0 times"):
        mutant(stale)


def test_probes_change_nothing():
    probes = Probes(CONDITIONS)
    for case in filter(None, map(recall, sorted(set(LABELS.values()))[::4])):
        with probes.watching():
            probed = outputs(case)
        assert probed == outputs(case), case.label


def test_only_a_wrong_program_is_a_catch():
    needed = BY_NAME["write-where-live"]
    place = "passes/bufferize/decisions.py:Decisions._clash"
    cautious = Condition("cautious", place, "ours.live.has(choice.point)", "True")
    crashing = Condition("crashing", place, "ours is not theirs", "ours.nothing", "True")
    for condition in (needed, cautious, crashing):
        trial = Trial([condition])
        list(trial.search(search_order(20, 0, "parts-and-wholes")))
        assert (condition in trial.caught) == (condition is needed)
        assert (condition in trial.crashes) == (condition is crashing)
