"""A seeded slice of `make exhaust`, and what its count rests on."""

import pytest
from programs.alphabets import BROAD, FAMILIES, words
from programs.exhaust import Name, names_of, sample, try_program
from programs.letters import CONSTANT, INSERT, READ, TENSOR
from programs.subject import fingerprint
from programs.words import Words

from xdsl_bufopt import VerifyDominancePass
from xdsl_bufopt.passes.bufferize.decisions import Decisions
from xdsl_bufopt.passes.deallocate.rewrite_body import Deallocator


@pytest.mark.parametrize("family", FAMILIES)
def test_a_slice(family):
    names = sample([family], 40 if family in BROAD else 4, seed=0)
    outcomes = [try_program(name) for name in names]
    failures = [failure for outcome in outcomes for failure in outcome or ()]
    assert not failures, failures[0]
    assert [] in outcomes


def test_the_words_of_a_size_are_all_there():
    found = Words((TENSOR, INSERT, READ), "T", 2)
    spelled = {" ".join(f"{getattr(w, 'name', w)}{list(on)}" for w, on in word) for word in found}
    assert spelled == {
        "argument[] insert[0] return[1]",
        "argument[] read[0] return[]",
        "argument[] read[0] return[0]",
    }


def test_a_word_belongs_to_one_alphabet():
    small, large = (TENSOR, INSERT, READ), (TENSOR, INSERT, READ, CONSTANT)
    parts = [*Words(small, "T", 4), *Words(large, "T", 4, rivals=[small])]
    assert sorted(map(repr, parts)) == sorted(map(repr, Words(large, "T", 4)))


def test_the_programs_are_many_and_distinct():
    names = [name for family in BROAD for name in names_of(family)]
    assert len(names) > 220_000
    small = [name.spell()[0] for name in names if name.size <= 3][::2]
    assert len({repr(fingerprint(module)) for module in small}) == len(small) > 1000


def test_the_programs_are_valid(mlir_opt):
    modules = [name.spell()[0] for name in sample(BROAD, 20, seed=1)]
    for module in modules:
        module.verify()
        VerifyDominancePass().run(module)
    text = "\n// -----\n".join(map(str, modules))
    assert mlir_opt(text, "--split-input-file").count("@main") == len(modules)


@pytest.mark.parametrize(
    "family, owner, method, message",
    [
        ("tensor-flow", Decisions, "_clash", "is now"),
        ("memref-flow", Deallocator, "_free", "never freed"),
    ],
)
def test_a_wrong_pass_is_caught(monkeypatch, family, owner, method, message):
    monkeypatch.setattr(owner, method, lambda *_: None)
    names = (Name(family, 3, number) for number in range(len(words(family, 3))))
    assert any(message in failure.message for name in names for failure in try_program(name) or ())
