"""
Takes out each safety condition in turn, and looks for a program that then goes wrong.

The programs are some of those of `make exhaust`, each with a chain that it gets there, and the
first seeds of `make fuzz`. The one that caught a condition last time is tried first.
"""

import argparse
import gc
import io
import json
import random
import re
import signal
import sys
from collections import Counter
from contextlib import contextmanager, redirect_stderr
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from programs.alphabets import FAMILIES, THEMES
from programs.conditions import CONDITIONS, Probes, without
from programs.exhaust import names_of, parse_name, stages
from programs.properties import hold, parse
from programs.subject import Wrong, fingerprint
from programs.table import TABLE

CAUGHT_BY = Path(__file__).with_name("caught_by.json")
TARGET = 0.9
PER_FAMILY = 200
SEEDS = 4
PATIENCE = 30
"""How many programs in a row a condition may leave unchanged before their family is given up."""
_SECONDS_TO_HANG = 5


class Enumerated:
    def __init__(self, name, chain):
        self._name, self.chain = name, chain
        self.source = name.family, chain
        self.label = f"{name} {' '.join(chain)}"

    @cached_property
    def module(self):
        return self._name.spell()[0]

    @cached_property
    def _subject(self):
        return self._name.subject()

    def fault(self):
        try:
            module = self.module.clone()
            for _, frees_all in stages(module, self.chain) if self._subject.is_defined else ():
                self._subject.hold(module, frees_all)
        except Wrong as wrong:
            return str(wrong)
        return None


class Generated:
    def __init__(self, line, seed):
        self._line, self._seed, self.chain = line, seed, (line.pipeline,)
        self.source = line.generator
        self.label = f"{seed} {line}"

    @cached_property
    def module(self):
        return parse(self._line.seeded(self._seed))

    def fault(self):
        try:
            hold(self._line, self._line.seeded(self._seed))
        except Exception as error:
            return str(error) or repr(error)
        return None


def recall(label):
    """The case with this label, if the search still has one."""
    first = label.split()[0]
    if first.isdigit():
        cases = [Generated(line, int(first)) for line in TABLE]
    else:
        try:
            name = parse_name(first)
        except ValueError:
            return None
        cases = [Enumerated(name, chain) for chain in name.chains(every_chain=False)]
    return next((case for case in cases if case.label == label), None)


def search_order(per_family, seeds, only):
    """The themes first, since they are cheap and dense."""
    cases = []
    for family in filter(lambda family: re.search(only, family), THEMES | FAMILIES):
        names = names_of(family)
        for name in random.Random(family).sample(names, min(len(names), per_family)):
            cases += [Enumerated(name, chain) for chain in name.chains(every_chain=False)]
    lines = [line for line in TABLE if re.search(only, str(line))]
    return cases + [Generated(line, seed) for seed in range(seeds) for line in lines]


@contextmanager
def _time_limit():
    def give_up(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_TO_HANG)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def outputs(case):
    """What each pipeline gives, or None if one crashes or hangs."""
    module = case.module.clone()
    try:
        with _time_limit(), redirect_stderr(io.StringIO()):
            return [fingerprint(module) for _ in stages(module, case.chain)]
    except Exception:
        return None


class Trial:
    def __init__(self, conditions):
        self.open = list(conditions)
        self.caught = {}
        """The label of the case, and what went wrong."""
        self._tries, self._changes, self.crashes = Counter(), Counter(), Counter()
        self._unchanged = Counter()

    def recall(self, labels):
        for condition in [c for c in self.open if c.name in labels]:
            if case := recall(labels[condition.name]):
                self._try(condition, case, expected=())

    def search(self, cases):
        probes = Probes(self.open)
        cases.reverse()
        while cases and self.open:
            case = cases.pop()
            with probes.watching() as noticed:
                expected = outputs(case)
            for condition in [c for c in self.open if c.name in noticed]:
                if self._unchanged[condition, case.source] < PATIENCE:
                    self._try(condition, case, expected)
            yield

    def _try(self, condition, case, expected):
        self._tries[condition] += 1
        with without(condition):
            if (found := outputs(case)) == expected:
                self._unchanged[condition, case.source] += 1
                return
            if found is None:
                self.crashes[condition] += 1
                return
            self._unchanged[condition, case.source] = 0
            self._changes[condition] += 1
            fault = case.fault()
        # A program that fails anyway shows nothing.
        if fault and not case.fault():
            self.caught[condition] = case.label, " ".join(fault.split())[:160]
            self.open.remove(condition)

    def verdict(self, condition):
        if condition in self.caught:
            return "caught   {} by {}\n    {}".format(condition.name, *self.caught[condition])
        return (
            f"{'CRASHES ' if self.crashes[condition] else 'SURVIVES'} {condition.name}: "
            f"taken out of {self._tries[condition]} runs, it changed {self._changes[condition]} "
            f"and crashed {self.crashes[condition]}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of conditions, or parts of their files' paths")
    parser.add_argument("--per-family", type=int, default=PER_FAMILY, help="enumerated programs")
    parser.add_argument("--seeds", type=int, default=SEEDS, help="for each line of `make fuzz`")
    parser.add_argument("--only", default="", help="only the families and lines that match")
    parser.add_argument("--record", action="store_true", help=f"update {CAUGHT_BY.name}")
    options = parser.parse_args()
    texts = options.names or [""]
    chosen = [c for c in CONDITIONS if any(text == c.name or text in c.place for text in texts)]
    if not chosen:
        parser.error("no condition is chosen")
    gc.set_threshold(20_000)
    trial, labels = Trial(chosen), json.loads(CAUGHT_BY.read_text())
    trial.recall(labels)
    cases = search_order(options.per_family, options.seeds, options.only)
    interval = 0.1 if sys.stderr.isatty() else 30
    for _ in (bar := tqdm(trial.search(cases), total=len(cases), mininterval=interval)):
        bar.set_postfix(open=len(trial.open), refresh=False)
    for condition in [*trial.caught, *trial.open]:
        print(trial.verdict(condition))
    if options.record:
        labels = {
            c.name: labels[c.name] for c in CONDITIONS if c.name in labels and c not in chosen
        }
        labels |= {condition.name: label for condition, (label, _) in trial.caught.items()}
        CAUGHT_BY.write_text(json.dumps(labels, indent=0, sort_keys=True) + "\n")
    share, crashes = len(trial.caught) / len(chosen), sum(c in trial.crashes for c in trial.open)
    print(f"{len(trial.caught)} of {len(chosen)} caught ({share:.1%}); {crashes} more only crash")
    sys.exit(share < TARGET)


if __name__ == "__main__":
    main()
