"""Holds many outputs to one program, which is run only once. Nothing is printed or parsed."""

from programs.properties import TRIALS
from xdsl_bufopt.check.compare import undefined_behaviour
from xdsl_bufopt.check.faults import RunLimits
from xdsl_bufopt.check.inputs import Input
from xdsl_bufopt.check.run import run_function
from xdsl_bufopt.check.signatures import inputs_of
from xdsl_bufopt.check.trials import Reference, Settings, Trial
from xdsl_bufopt.passes.verify_dominance import undominated_uses


class Wrong(Exception):
    """A pass gave invalid IR, another result, a fault or a leak."""


class Subject:
    def __init__(self, module, paths=None):
        """`paths` has the arguments of `@main` for each run. Without it, the checker makes some."""
        self.module = module
        self._reference = reference = Reference("main", _main(module), _settings(False))
        if paths is None:
            reference.record()
        else:
            parameters = inputs_of(reference.function)
            for path in paths:
                run = run_function(module, "main", path)
                reference.trials.append(Trial(Input(parameters, path), run))
        runs = [trial.run for trial in reference.trials]
        self.is_defined = not reference.obstacle and not any(map(undefined_behaviour, runs))

    def hold(self, output, frees_all):
        """With `frees_all`, nothing may leak and the caller must be able to free each result."""
        try:
            output.verify()
        except Exception as error:
            raise Wrong(f"invalid IR: {error}") from None
        if use := next(undominated_uses(output), None):
            raise Wrong(f"invalid IR: an operand of {use[0].name} does not dominate it")
        reference = self._reference
        reference.settings, reference.forbids_leaks = _settings(frees_all), frees_all
        result = reference.compare_with(_main(output)).result
        if result.status != "same":
            raise Wrong(f"{result.status}: {result.reason}\nwith {', '.join(result.inputs)}")


def _settings(no_leaks):
    return Settings(0, TRIALS, (), no_leaks, RunLimits(), (), lambda step: None)


def _main(module):
    return next(op for op in module.ops if op.properties["sym_name"].data == "main")


def fingerprint(module):
    """Equal for modules that are the same but for names. It costs far less than their text."""
    numbers, parts = {}, []

    def number(thing):
        return numbers.setdefault(thing, len(numbers))

    def add(block):
        parts.append((number(block), [(number(value), value.type) for value in block.args]))
        for op in block.ops:
            used = [*map(number, op.operands), *map(number, op.successors)]
            made = [(number(value), value.type) for value in op.results]
            parts.append((op.name, used, made, dict(op.properties), dict(op.attributes)))
            for region in op.regions:
                parts.append("region")
                for inner in region.blocks:
                    add(inner)

    add(module.body.block)
    return parts
