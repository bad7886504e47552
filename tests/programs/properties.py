"""What every pipeline owes to every generated program."""

import io
import random
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import cache
from itertools import chain, product, repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np
from xdsl.dialects.builtin import ShapedType
from xdsl.parser import Parser
from xdsl.passes import PassPipeline
from xdsl.traits import SymbolTable
from xdsl.universe import Universe

from programs.extra_passes import EXTRA_PASSES
from programs.mlir_verifier import hold_to_mlir
from programs.own_ops import OwnOps, context
from programs.pending_clashes import pending_clashes
from programs.twins import swap_in, swap_out
from programs.writer import FATAL
from xdsl_bufopt import BufoptError, VerifyDominancePass, check_program, get_all_passes
from xdsl_bufopt.check.run import run_function

# One for each way to set the two conditions that `@main` takes.
TRIALS = 4


class Line(NamedTuple):
    """A pipeline, and the programs that it is held to."""

    generator: Callable
    pipeline: str
    no_leaks: bool = False
    options: dict = {}
    """For the generator."""
    twins: bool = False
    """The passes see a twin of each op that has one."""
    excuse: str | None = None
    """Words of a documented refusal, by a pass or the checker, that some programs rightly get."""

    def __str__(self):
        options = "".join(f" {key}={value}" for key, value in self.options.items())
        return f"{self.generator.__name__}{options}{' twins' * self.twins}: {self.pipeline}"

    def excuses(self, outcome):
        return self.excuse is not None and self.excuse in str(outcome)

    def program(self, rng):
        return self.generator(rng, **self.options)

    def seeded(self, seed):
        """Each line has programs of its own, so that the table as a whole sees more."""
        return self.program(random.Random(f"{self} {seed}"))


@cache
def pipeline(spec):
    passes = Universe.get_multiverse().all_passes | get_all_passes(shared_names=True) | EXTRA_PASSES
    return PassPipeline.parse_spec(passes, spec)


def parse(text):
    module = Parser(context(), text).parse_module()
    module.verify()
    return module


def transform(line, module):
    """Runs the pipeline in place."""
    if line.twins:
        swap_in(module)
    with redirect_stderr(io.StringIO()):
        for step in pipeline(line.pipeline).passes:
            step.apply(context(), module)
            VerifyDominancePass().apply(context(), module)
            if step is not pipeline(line.pipeline).passes[-1]:
                module.verify()
    if line.twins:
        swap_out(module)


def hold(line, text, asks_mlir=False):
    """Fails unless the pipeline keeps the program's meaning."""
    # The checker verifies both modules.
    before = Parser(context(), text).parse_module()
    try:
        transform(line, after := before.clone())
    except BufoptError as refusal:
        if not line.excuses(refusal):
            raise
        earlier, _, last = line.pipeline.rpartition(",")
        if earlier and last == "lower-buffers":
            # What it can lower depends on the passes before it, so it is those that have run.
            transform(line._replace(pipeline=earlier), before)
        assert str(after) == str(before), "the refusal came after a change"
        return
    if asks_mlir:
        hold_to_mlir(text, before, after)
    # Printing and reading cost more than all the rest, and their faults are not rare.
    if crc32(text.encode()) % 8 == 0:
        printed = str(after)
        after = parse(printed)
        assert str(after) == printed, f"the output changes when it is read back:\n{printed}"
    with pending_clashes() as clashes:
        result = check_program(
            before,
            after,
            trials=TRIALS,
            no_leaks=line.no_leaks,
            ctx=context(),
            functions=[OwnOps()],
        )
    if result.status == "unchecked" and line.excuses(result):
        return
    assert result.status == "same", f"{result}\nThe output was:\n{after!s}"
    assert before in clashes or not clashes, f"{clashes[after]}\nThe output was:\n{after!s}"
    if "cf.assert" in text:
        _hold_to_assertions(before, after)


def _hold_to_assertions(before, after):
    """The checker leaves out inputs that fail an assertion. No other op may fail first on them."""
    given = _inputs(before)
    # A run that stops has no results, so nothing says how large their out-parameters are.
    open_extents = sum(map(_dynamic_extents, _inputs(after)[len(given) :]))
    for flags in product([False, True], repeat=2):
        if (fault := _fatal_fault(before, flags, repeat(4))) and fault.endswith("fails: guard"):
            for sizes in product([4, 2, 3, 1], repeat=open_extents):
                extents = chain([4] * sum(map(_dynamic_extents, given)), sizes)
                if (found := _fatal_fault(after, flags, extents)) and found.endswith(
                    "fails: guard"
                ):
                    break
            else:
                raise AssertionError(f"{found}\nThe output was:\n{after!s}")


def _inputs(module):
    return SymbolTable.lookup_symbol(module, "main").function_type.inputs.data


def _dynamic_extents(type):
    return sum(extent < 0 for extent in type.get_shape()) if isinstance(type, ShapedType) else 0


def _fatal_fault(module, flags, extents):
    scalars = iter([*flags, FATAL])
    arguments = [
        np.ones([next(extents) if extent < 0 else extent for extent in type.get_shape()], np.int8)
        if isinstance(type, ShapedType)
        else next(scalars)
        for type in _inputs(module)
    ]
    run = run_function(module, "main", arguments, functions=[OwnOps()])
    return None if run.completed else run.faults[-1].message
