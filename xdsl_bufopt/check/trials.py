"""Runs one function on made-up inputs, and holds other versions of it to those runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.interpreter import InterpreterFunctions

from xdsl_bufopt.check.compare import (
    describe,
    fault_before_the_stop,
    first_difference,
    leak,
    undefined_behaviour,
)
from xdsl_bufopt.check.faults import CannotRun, Counts, RunLimits
from xdsl_bufopt.check.inputs import ATTEMPTS, Input, InputMaker, show, unwritten
from xdsl_bufopt.check.outcome import FunctionResult, Status, total
from xdsl_bufopt.check.run import Run, run_in
from xdsl_bufopt.check.signatures import (
    Reading,
    ambiguity,
    inputs_of,
    parameters,
    readings,
)
from xdsl_bufopt.check.symbols import Symbols


@dataclass(frozen=True)
class Settings:
    seed: int
    trials: int
    extents: Sequence[int]
    no_leaks: bool
    limits: RunLimits
    functions: Sequence[InterpreterFunctions]
    progress: Callable[[str], object]
    symbols: dict[ModuleOp, Symbols] = field(default_factory=dict[ModuleOp, Symbols])
    """Of the modules that have run. Whoever changes one must empty this."""

    def symbols_around(self, function: FuncOp) -> Symbols:
        module = function.parent_op()
        assert isinstance(module, ModuleOp)
        if module not in self.symbols:
            self.symbols[module] = Symbols(module)
        return self.symbols[module]


class Trial(NamedTuple):
    given: Input
    run: Run


class Verdict(NamedTuple):
    result: FunctionResult
    trial: Trial | None = None
    """The trial that showed a difference."""
    about_ownership: bool = False
    """The values agree, but a buffer leaks or cannot be freed."""


class _Difference(NamedTuple):
    message: str
    about_ownership: bool = False


@dataclass
class Reference:
    """The runs of the original function on inputs for which it is defined."""

    name: str
    function: FuncOp
    settings: Settings
    trials: list[Trial] = field(default_factory=list[Trial])
    stopped: list[Trial] = field(default_factory=list[Trial])
    """The runs that fail an assertion. Another version must get as far as one too."""
    obstacle: str | None = None
    """Why the trials, if there are any, cannot show that another version is the same."""
    notes: list[str] = field(default_factory=list[str])
    forbids_leaks: bool = False

    def record(self) -> None:
        try:
            self._record_trials()
        except CannotRun as error:
            self.obstacle = f"in the original, {error}"
        runs = [trial.run for trial in self.trials]
        frees_its_buffers = (
            any(run.counts.allocations for run in runs)
            and not any(map(leak, runs))
            and self.settings.symbols_around(self.function).manages_its_memory
        )
        self.forbids_leaks = self.settings.no_leaks or frees_its_buffers

    def run_original(self, given: Input) -> Run:
        return self._run(self.function, given, {})

    def compare_with(self, after: FuncOp | None, only: Trial | None = None) -> Verdict:
        """Holds `after` to every trial, or to `only` that one."""
        verdict = self._compare(after, only, only_updates=False)
        if after is not None and verdict.result.reason == ambiguity(self.function, after):
            # The types leave it open, but a caller looks for an update in what was updated.
            narrowed = self._compare(after, only, only_updates=True)
            return narrowed if narrowed.result.status == "same" else verdict
        return verdict

    def _compare(self, after: FuncOp | None, only: Trial | None, *, only_updates: bool) -> Verdict:
        agreed: list[tuple[Counts, Counts]] = []
        notes = dict.fromkeys(self.notes)

        def result(status: Status, reason: str | None = None) -> FunctionResult:
            old, new = total(pair[0] for pair in agreed), total(pair[1] for pair in agreed)
            return FunctionResult(self.name, status, old, new, len(agreed), reason, notes=(*notes,))

        if after is None:
            return Verdict(result("unchecked", "the new program does not define this function"))
        obstacle = self.obstacle if only is None else None
        try:
            alive = possible = readings(self.function, after, only_updates=only_updates)
        except CannotRun as error:
            return Verdict(result("unchecked", obstacle or str(error)))
        try:
            for number, trial in enumerate([only] if only else self.trials + self.stopped, start=1):
                self.settings.progress(f"@{self.name}, new version, input {number}")
                if trial.run.failed_assertion:
                    if message := self._missed_assertion(trial, after, alive[0]):
                        found = result("different", message)
                        return Verdict(replace(found, inputs=trial.given.describe()), trial)
                    continue
                outcomes = self._try_readings(trial, after, alive)
                alive = [way for way, outcome in zip(alive, outcomes) if isinstance(outcome, Run)]
                run = next((outcome for outcome in outcomes if isinstance(outcome, Run)), None)
                if run is None:
                    differences = [found for found in outcomes if isinstance(found, _Difference)]
                    closest = max(differences, key=lambda found: found.about_ownership)
                    found = result("different", closest.message)
                    found = replace(found, inputs=trial.given.describe())
                    return Verdict(found, trial, closest.about_ownership)
                agreed.append((trial.run.counts, run.counts))
                if leak(run) and not leak(trial.run):
                    notes["the new version leaks; --no-leaks makes that a fault"] = None
            if len(alive) < len(possible):
                obstacle = obstacle or ambiguity(self.function, after)
        except CannotRun as error:
            obstacle = obstacle or f"in the new version, {error}"
        return Verdict(result("unchecked", obstacle) if obstacle else result("same"))

    def _record_trials(self) -> None:
        settings = self.settings
        maker = InputMaker(
            self.function, settings.seed, settings.extents, settings.limits.memory_bytes
        )
        defined: dict[tuple[object, ...], bool] = {}
        first_fault = None
        for number in range(max(settings.trials, maker.combinations)):
            self.settings.progress(f"@{self.name}, original, input {number + 1}")
            for attempt in range(ATTEMPTS):
                try:
                    given = maker.make(number, attempt)
                    if (identity := given.identity()) in defined:
                        continue
                    run = self.run_original(given)
                except CannotRun as error:
                    if not maker.is_at_bounds(number, attempt):
                        raise
                    maker.tries_bounds = False
                    self.notes.append(f"an input as large as bufopt.max_shape is left out: {error}")
                    continue
                fault = undefined_behaviour(run)
                defined[identity] = fault is None
                if fault is None:
                    self.trials.append(Trial(given, run))
                    break
                if run.failed_assertion and len(self.stopped) < settings.trials:
                    self.stopped.append(Trial(given, run))
                first_fault = first_fault or describe(fault)
            # Every style has failed with every combination of flags.
            if not self.trials and number + 1 >= max(2, maker.combinations):
                break
        if not self.trials:
            self.obstacle = (
                f"the original is undefined on every input tried ({len(defined)}); "
                f"the first gave {first_fault}"
            )
            return
        for flag in maker.flags:
            index = inputs_of(self.function).index(flag)
            for side in {True, False} - {trial.given.values[index] for trial in self.trials}:
                setting = f"{flag.name} = {show(side)}"
                self.notes.append(f"the original is undefined on each input with {setting}")

    def _missed_assertion(self, trial: Trial, after: FuncOp, reading: Reading) -> str | None:
        # A run that stopped has no results to give the out-parameters their shapes.
        if any(place.kind == "out-parameter" for place in reading):
            return None
        new = self._run(after, trial.given, {}, trial.run)
        if new.failed_assertion:
            if (fault := fault_before_the_stop(new)) is None or fault_before_the_stop(trial.run):
                return None
            instead = f"first has {describe(fault)}"
        else:
            instead = "runs to its end" if new.completed else f"has {describe(new.faults[-1])}"
        return f"the original stops at an assertion, but the new version {instead}"

    def _try_readings(
        self, trial: Trial, after: FuncOp, ways: Sequence[Reading]
    ) -> list[Run | _Difference]:
        """For each reading, the new run if it agrees, and else the difference."""
        runs: dict[tuple[object, ...], Run] = {}
        outcomes: list[Run | _Difference] = []
        for reading in ways:
            out_shapes = {
                place.position: np.shape(result)
                for place, result in zip(reading, trial.run.results)
                if place.kind == "out-parameter"
            }
            if (key := tuple(out_shapes.items())) not in runs:
                runs[key] = self._run(after, trial.given, out_shapes, trial.run)
            outcomes.append(self._difference(trial, runs[key], after, reading) or runs[key])
        return outcomes

    def _difference(
        self, trial: Trial, new: Run, after: FuncOp, reading: Reading
    ) -> _Difference | None:
        _require_same_declarations(trial.run, new)
        if fault := undefined_behaviour(new):
            return _Difference(describe(fault))
        if message := first_difference(trial.given, trial.run, new, inputs_of(after), reading):
            return _Difference(message)
        if self.forbids_leaks and (fault := leak(new)):
            return _Difference(describe(fault), about_ownership=True)
        if self.settings.no_leaks and new.borrowed_results:
            message = f"the caller cannot free result {new.borrowed_results[0]}"
            return _Difference(message, about_ownership=True)
        return None

    def _run(
        self,
        function: FuncOp,
        given: Input,
        out_shapes: dict[int, tuple[int, ...]],
        original: Run | None = None,
    ) -> Run:
        limits = self.settings.limits
        values = iter(given.values)
        arguments: list[Any] = []
        for parameter in parameters(function):
            kind = parameter.type
            if parameter.is_arena:
                if not isinstance(kind, MemRefType) or DYNAMIC_INDEX in kind.get_shape():
                    raise CannotRun(f"the arena {parameter.name} has no static size")
                arguments.append(unwritten(kind, kind.get_shape(), limits.memory_bytes))
            elif (shape := out_shapes.get(parameter.position)) is not None:
                arguments.append(unwritten(kind, shape, limits.memory_bytes))
            else:
                arguments.append(next(values))
        may_free = [
            now.position
            for was, now in zip(given.parameters, inputs_of(function))
            if original and was.position in original.freed_tensors and not was.is_read_only
        ]
        return run_in(
            self.settings.symbols_around(function),
            function,
            arguments,
            limits,
            self.settings.functions,
            is_original=original is None,
            original_calls=original.calls if original else (),
            may_free=may_free,
        )


def _require_same_declarations(old: Run, new: Run) -> None:
    """What a declaration does with an added parameter is anyone's guess."""
    signatures = {call.name: call.signature for call in old.calls}
    for call in new.calls:
        if signatures.get(call.name, call.signature) != call.signature:
            raise CannotRun(f"{call.name} has other parameters or results than in the original")
