"""Runs every small program through the passes, and the checker on each of its paths."""

import argparse
import gc
import os
import random
import re
import sys
import traceback
from collections import Counter
from multiprocessing import Pool
from typing import NamedTuple

from tqdm import tqdm

from programs.alphabets import BROAD, FAMILIES, words
from programs.letters import DEALLOCATE, EARLY, PLAN, bufferize
from programs.properties import context, pipeline
from programs.spelling import spell
from programs.subject import Subject, Wrong, fingerprint
from xdsl_bufopt import BufoptError

_IDENTITY = "function-boundary-type-conversion=identity-layout-map"
_FREEING = ("bufopt", DEALLOCATE)

# A chain is a list of pipelines, each run on the output of the one before and checked in turn.
FIRST_CHAIN = {"T": ("bufopt",), "M": ("bufopt", f"{EARLY},{PLAN}")}
OTHER_CHAINS = {
    "T": (
        (bufferize(""), DEALLOCATE, PLAN),
        (f"eliminate-empty-tensors,{bufferize(f'analysis-heuristic=top-down {_IDENTITY}')}",),
        ("control-flow-sink,execute-region-forwarding-eliminator", "one-shot-bufferize"),
        ("bufopt{out-params promote-to-stack}",),
    ),
    "M": (
        ("control-flow-sink,buffer-hoisting", "buffer-loop-hoisting", DEALLOCATE),
        (DEALLOCATE, EARLY, "buffer-loop-hoisting", "promote-buffers-to-stack"),
        (EARLY, "promote-buffers-to-stack", f"{PLAN}{{arena=argument}}"),
        ("execute-region-forwarding-eliminator,lower-execute-region", PLAN),
        ("bufopt{out-params promote-to-stack}",),
    ),
}
_LARGEST_WITH_EVERY_CHAIN = 3
_SHARE_OF_OTHERS = 16
_CHUNK = 100


class Name(NamedTuple):
    family: str
    size: int
    number: int

    def __str__(self):
        return f"{self.family}:{self.size}:{self.number}"

    def spell(self):
        word = words(self.family, self.size)[self.number]
        return spell(word, FAMILIES[self.family].kind)

    def subject(self):
        return Subject(*self.spell(), FAMILIES[self.family].leaks)

    def chains(self, every_chain):
        """The larger programs take turns at all chains but the first."""
        family = FAMILIES[self.family]
        if family.chains:
            return family.chains
        others = OTHER_CHAINS[family.kind]
        if not every_chain and self.size > _LARGEST_WITH_EVERY_CHAIN:
            turn = random.Random(str(self)).randrange(_SHARE_OF_OTHERS * len(others))
            others = others[turn : turn + 1]
        return FIRST_CHAIN[family.kind], *others


class Failure(NamedTuple):
    name: Name
    pipeline: str
    message: str
    output: str

    def kind(self):
        """Failures of a kind most likely have one cause."""
        gist = re.sub(r"%[\w.]+|\d+", "_", self.message.splitlines()[0])
        return self.name.family, self.pipeline, gist

    def __str__(self):
        return (
            f"{self.name.spell()[0]}\nAfter {self.pipeline}:\n{self.output}\n{self.message}\n"
            f"Repeat: make exhaust PROGRAM={self.name}"
        )


def names_of(family):
    sizes = range(1, FAMILIES[family].size + 1)
    return [Name(family, size, n) for size in sizes for n in range(len(words(family, size)))]


def sample(families, count, seed):
    """As many of the largest size from each family, so that the small families are not drowned."""
    names = []
    for family in families:
        size = FAMILIES[family].size
        total = len(words(family, size))
        numbers = random.Random(f"{family} {seed}").sample(range(total), min(total, count))
        names += [Name(family, size, number) for number in numbers]
    return names


def stages(module, chain):
    """Changes the module. After each pipeline, gives all so far, and whether that frees all."""
    for count, spec in enumerate(chain, start=1):
        try:
            for step in pipeline(spec).passes:
                step.apply(context(), module)
        except BufoptError as refusal:
            if "cannot have arena=" in str(refusal):
                return
            raise
        yield ",".join(chain[:count]), any(each.startswith(_FREEING) for each in chain[:count])


def try_program(name, every_chain=False):
    """The failures, or None if the program itself is undefined on some path."""
    subject = name.subject()
    if not subject.is_defined:
        return None
    failures, held = [], [(fingerprint(subject.module), False)]
    for chain in name.chains(every_chain):
        module, done = subject.module.clone(), ",".join(chain)
        try:
            for so_far, frees_all in stages(module, chain):
                if (output := (fingerprint(module), frees_all)) not in held:
                    held.append(output)
                    done = so_far
                    subject.hold(module, frees_all)
                    done = ",".join(chain)
        except Wrong as wrong:
            failures.append(Failure(name, done, str(wrong), str(module)))
        except Exception as error:
            failures.append(Failure(name, done, f"{error!r}\n{traceback.format_exc()}", ""))
    return failures


def _try_chunk(job):
    names, every_chain = job
    return [(name, try_program(name, every_chain)) for name in names]


def _load():
    """Loads everything, and takes it out of the sight of the garbage collector."""
    for name in sample(BROAD, 1, seed=0):
        try_program(name, every_chain=True)
    gc.freeze()
    gc.set_threshold(20_000)


def search(names, jobs, every_chain):
    """How many programs of each family were defined, and the failures by kind."""
    tried, kinds = Counter(), {}
    chunks = [(names[n : n + _CHUNK], every_chain) for n in range(0, len(names), _CHUNK)]
    interval = 0.1 if sys.stderr.isatty() else 30
    with Pool(jobs, _load) as pool, tqdm(total=len(names), mininterval=interval) as progress:
        for outcomes in pool.imap(_try_chunk, chunks):
            progress.update(len(outcomes))
            for name, failures in outcomes:
                tried[name.family] += failures is not None
                for failure in failures or ():
                    if failure.kind() not in kinds:
                        progress.write(f"FAILED {name} {failure.pipeline}")
                    kinds.setdefault(failure.kind(), []).append(failure)
    return tried, kinds


def parse_name(text):
    family, size, number = text.split(":")
    is_known = family in FAMILIES and 0 < int(size) <= FAMILIES[family].size
    if not is_known or not 0 <= int(number) < len(words(family, int(size))):
        raise ValueError(text)
    return Name(family, int(size), int(number))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--only", default="", help="only the families that contain this text")
    parser.add_argument("--sample", type=int, help="only this many programs of each family")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--program", type=parse_name, help="only this one, as FAMILY:SIZE:NUMBER")
    parser.add_argument("--every-chain", action="store_true", help="for the larger programs too")
    options = parser.parse_args()
    if options.program:
        print(options.program.spell()[0])
        names = [options.program]
    elif options.sample is None:
        names = [name for family in FAMILIES for name in names_of(family)]
    else:
        names = sample(FAMILIES, options.sample, options.seed)
    if not (names := [name for name in names if options.only in name.family]):
        parser.error("no program is chosen")
    tried, kinds = search(names, options.jobs, options.every_chain or bool(options.program))
    for first, *others in kinds.values():
        print(f"\n{first}\n{len(others)} more programs fail in this way")
    for family, count in tried.items():
        print(f"{count:9,} {family}")
    broad = sum(tried[family] for family in BROAD)
    print(f"{broad:9,} distinct programs in the broad families")
    print(f"{tried.total() - broad:9,} programs in the themes, which may repeat those")
    print(f"{len(names) - tried.total():9,} left out, since they fault on some path")
    print(f"{len(kinds):9,} kinds of failure")
    sys.exit(bool(kinds))


if __name__ == "__main__":
    main()
