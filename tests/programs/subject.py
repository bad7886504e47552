"""Holds many outputs to one program, which is run only once. Nothing is printed or parsed."""

from xdsl.dialects.func import FuncOp

from programs.own_ops import OwnOps
from programs.properties import TRIALS
from xdsl_bufopt.check.compare import leak, undefined_behaviour
from xdsl_bufopt.check.faults import RunLimits
from xdsl_bufopt.check.inputs import Input
from xdsl_bufopt.check.run import run_function
from xdsl_bufopt.check.signatures import inputs_of
from xdsl_bufopt.check.trials import Reference, Settings, Trial
from xdsl_bufopt.passes.verify_dominance import undominated_uses

GUARD = "guard"


class Wrong(Exception):
    """A pass gave invalid IR, another result, a fault or a leak."""


class Subject:
    def __init__(self, module, paths, may_leak):
        """`paths` has the arguments of `@main` for each run. The checker makes up any others."""
        self.module, self._may_leak = module, may_leak
        names = {op.name for op in module.walk()}
        self._own_ops = [OwnOps()] if "memref.realloc" in names else []
        self._stopped = []
        """The paths that end at an assertion. No other op may come to fail before it."""
        self._references = [
            Reference(n, op, self._settings(False)) for n, op in _public(module).items()
        ]
        for reference in self._references:
            if reference.name != "main":
                reference.record()
                continue
            parameters = inputs_of(reference.function)
            for path in paths:
                run = run_function(module, "main", path, functions=self._own_ops)
                if _stops_at_guard(run):
                    self._stopped.append(path)
                else:
                    reference.trials.append(Trial(Input(parameters, path), run))
        runs = [trial.run for reference in self._references for trial in reference.trials]
        self.is_defined = not any(map(undefined_behaviour, runs))
        self._frees_all = "memref.dealloc" in names and not any(map(leak, runs))

    def hold(self, output, frees_all):
        """
        With `frees_all`, nothing may leak and the caller must be able to free each result.
        A program that freed all that it allocates must still do so in any case.
        """
        try:
            output.verify()
        except Exception as error:
            raise Wrong(f"invalid IR: {error}") from None
        if use := next(undominated_uses(output), None):
            raise Wrong(f"invalid IR: an operand of {use[0].name} does not dominate it")
        for path in self._stopped:
            if not _stops_at_guard(run := run_function(output, "main", path)):
                raise Wrong(f"the assertion is not what stops it: {run.faults}\nwith {path}")
        frees_all, functions = frees_all and not self._may_leak, _public(output)
        for reference in self._references:
            reference.settings = self._settings(frees_all)
            reference.forbids_leaks = frees_all or self._frees_all
            result = reference.compare_with(functions.get(reference.name)).result
            if result.status != "same":
                raise Wrong(f"{result.status}: {result.reason}\nwith {', '.join(result.inputs)}")

    def _settings(self, no_leaks):
        return Settings(0, TRIALS, (), no_leaks, RunLimits(), self._own_ops, lambda step: None)


def _stops_at_guard(run):
    return not run.completed and run.faults[-1].message.endswith(f"fails: {GUARD}")


def _public(module):
    return {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, FuncOp) and not op.sym_visibility
    }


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
