"""A pass puts off full collections, and leaves the collector as it found it."""

import gc
from contextlib import suppress
from dataclasses import dataclass

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_bufopt import BufoptError
from xdsl_bufopt.rewriting.base import BufferPass


@dataclass(frozen=True)
class Nesting(BufferPass):
    name = "nesting"

    seen: list
    depth: int
    fails: bool

    def run(self, module):
        if self.depth:
            Nesting(self.seen, self.depth - 1, self.fails).apply(Context(), module)
        self.seen.append(gc.get_threshold())
        if self.fails:
            raise BufoptError("refused")


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("depth", [0, 1])
def test_the_thresholds_are_restored(depth, fails):
    before, seen = gc.get_threshold(), []
    with suppress(BufoptError):
        Nesting(seen, depth, fails).apply(Context(), ModuleOp([]))
    assert seen[-1][0] >= 20_000
    assert gc.get_threshold() == before
