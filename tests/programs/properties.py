"""What every pipeline owes to every generated program."""

import random
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from xdsl.context import Context
from xdsl.parser import Parser
from xdsl.passes import PassPipeline
from xdsl.universe import Universe

from xdsl_bufopt import VerifyDominancePass, check_program, register

# One for each way to set the two conditions that `@main` takes.
TRIALS = 4


class Line(NamedTuple):
    """A pipeline, and the programs that it is held to."""

    generator: Callable
    pipeline: str
    no_leaks: bool = False
    options: dict = {}
    """For the generator."""

    def __str__(self):
        options = "".join(f" {key}={value}" for key, value in self.options.items())
        return f"{self.generator.__name__}{options}: {self.pipeline}"

    def program(self, rng):
        return self.generator(rng, **self.options)

    def seeded(self, seed):
        """Each line has programs of its own, so that the table as a whole sees more."""
        return self.program(random.Random(f"{self} {seed}"))


@cache
def context():
    return register(Context())


@cache
def pipeline(spec):
    return PassPipeline.parse_spec(Universe.get_multiverse().all_passes, spec)


def parse(text):
    module = Parser(context(), text).parse_module()
    module.verify()
    return module


def hold(line, text):
    """Fails unless the pipeline keeps the program's meaning."""
    before = parse(text)
    after = before.clone()
    for step in pipeline(line.pipeline).passes:
        step.apply(context(), after)
        after.verify()
        VerifyDominancePass().apply(context(), after)
    printed = str(after)
    reread = parse(printed)
    assert str(reread) == printed, f"the output changes when it is read back:\n{printed}"
    result = check_program(before, reread, trials=TRIALS, no_leaks=line.no_leaks, ctx=context())
    assert result.status == "same", f"{result}\nThe output was:\n{printed}"
