"""Checks a transformation by running the program before and after it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.interpreter import InterpreterFunctions
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from xdsl_bufopt import dialects
from xdsl_bufopt.check.faults import RunLimits
from xdsl_bufopt.check.outcome import CheckResult, FunctionResult, total
from xdsl_bufopt.check.trials import Reference, Settings, Verdict
from xdsl_bufopt.dialects.registration import register
from xdsl_bufopt.reading import new_context, read_module, read_pipeline, summary, verify
from xdsl_bufopt.support.errors import BufoptError, OptionError

DEFAULT_TRIALS = 8


class _PassFailed(Exception):
    def __init__(self, reason: str, *, invalid_output: bool = False) -> None:
        self.result = CheckResult(reason=reason, invalid_output=invalid_output)


def check_program(
    before: str | ModuleOp,
    after: str | ModuleOp | None = None,
    *,
    pipeline: str | Sequence[ModulePass] | None = None,
    function: str | None = None,
    seed: int = 0,
    trials: int = DEFAULT_TRIALS,
    no_leaks: bool = False,
    extents: Sequence[int] = (),
    limits: RunLimits | None = None,
    ctx: Context | None = None,
    functions: Sequence[InterpreterFunctions] = (),
    progress: Callable[[str], object] = lambda step: None,
) -> CheckResult:
    """
    Runs each public function of `before` and of `after`, or of what `pipeline` makes of `before`,
    on the same made-up inputs, and compares them. Neither module is changed.

    `extents` gives the dynamic extents of the arguments in order, and repeats. `functions`
    interprets ops of your own, and `ctx` parses them. `progress` is told of each step.
    A program, pipeline or option that cannot be read raises `BufoptError`.
    """
    if (after is None) == (pipeline is None):
        raise OptionError("give either a second program or a pipeline")
    limits = limits or RunLimits()
    _require_at_least(0, seed=seed, extents=min(extents, default=0))
    _require_at_least(1, trials=trials, steps=limits.steps, memory_bytes=limits.memory_bytes)
    settings = Settings(seed, trials, extents, no_leaks, limits, functions, progress)
    ctx = _default_context().clone() if ctx is None else register(ctx.clone())
    passes = _passes(pipeline) if isinstance(pipeline, str) else tuple(pipeline or ())
    original = _module(ctx, before, "the original")
    new = original if after is None else _module(ctx, after, "the new version")
    chosen = _chosen(original, function)
    if not chosen:
        return CheckResult(reason="the original has no public function with a body")
    try:
        for _, stage in _stages(ctx, original, passes, settings):
            new = stage
    except _PassFailed as failure:
        return failure.result

    new_functions = _functions(new)
    results: list[FunctionResult] = []
    for name, op in chosen.items():
        if (runnable := _runnable(op)) is None:
            reason = "only a func.func directly in a builtin.module can be run"
            results.append(FunctionResult(name, "unchecked", total([]), total([]), reason=reason))
            continue
        reference = Reference(name, runnable, settings)
        reference.record()
        verdict = reference.compare_with(_runnable(new_functions.get(name)))
        culprit = _culprit(ctx, original, passes, reference, verdict) if verdict.trial else None
        results.append(replace(verdict.result, broken_by=culprit))
    return CheckResult(tuple(results))


# Each of these looks through the installed plug-ins, which takes longer than a small check.
_default_context = cache(new_context)
_passes = lru_cache(maxsize=64)(read_pipeline)


def _require_at_least(least: int, **options: int) -> None:
    for name, value in options.items():
        if value < least:
            raise OptionError(f"{name} must be at least {least}, not {value}")


def _module(ctx: Context, program: str | ModuleOp, name: str) -> ModuleOp:
    if isinstance(program, str):
        return read_module(ctx, program, name)
    dialects.complete(program.walk())
    verify(program, name)
    return program


def _functions(module: ModuleOp) -> dict[str, Operation]:
    """The functions that have a body, of any dialect. A nested one is named `outer::inner`."""
    found: dict[str, Operation] = {}
    pending = [("", iter(module.ops))]
    while pending:
        prefix, ops = pending[-1]
        if (op := next(ops, None)) is None:
            pending.pop()
        elif op.regions and (block := op.regions[0].first_block) is not None:
            symbol = _text(op, "sym_name")
            name = prefix + (symbol or "module")
            if op.get_attr_or_prop("function_type") is None:
                pending.append((f"{name}::" if symbol else prefix, iter(block.ops)))
                continue
            # Modules without names may each define the same symbol.
            while name in found:
                name += "'"
            found[name] = op
    return found


def _text(op: Operation, key: str) -> str | None:
    attribute = op.get_attr_or_prop(key)
    return attribute.data if isinstance(attribute, StringAttr) else None


def _runnable(op: Operation | None) -> FuncOp | None:
    return op if isinstance(op, FuncOp) and isinstance(op.parent_op(), ModuleOp) else None


def _chosen(module: ModuleOp, function: str | None) -> dict[str, Operation]:
    defined = _functions(module)
    if function is None:
        return {
            name: op
            for name, op in defined.items()
            if _text(op, "sym_visibility") in (None, "public")
        }
    name = function.removeprefix("@")
    if name not in defined:
        names = [f"@{other}" for other in defined]
        listed = ", ".join(names[:10] + ["..."] * (len(names) > 10)) or "none"
        raise OptionError(f"the original has no function @{name} with a body; it has: {listed}")
    return {name: defined[name]}


def _stages(
    ctx: Context, original: ModuleOp, passes: Sequence[ModulePass], settings: Settings
) -> Iterator[tuple[str, ModuleOp]]:
    """Transforms one copy in place, and shows it after each pass."""
    if not passes:
        return
    module = original.clone()
    for number, module_pass in enumerate(passes, start=1):
        label = f"{module_pass.name} (pass {number} of {len(passes)})"
        settings.progress(label)
        settings.symbols.clear()
        try:
            module_pass.apply(ctx, module)
        except Exception as error:
            # A pass may be anyone's, and fail in any way.
            kind = "" if isinstance(error, BufoptError) else f"{type(error).__name__}: "
            raise _PassFailed(f"{label} failed: {kind}{summary(error)}") from error
        try:
            verify(module, f"the output of {label}")
        except BufoptError as error:
            raise _PassFailed(str(error), invalid_output=True) from error
        yield label, module


def _culprit(
    ctx: Context,
    original: ModuleOp,
    passes: Sequence[ModulePass],
    reference: Reference,
    failure: Verdict,
) -> str | None:
    """
    The first pass after which the failing input fails, or those among which it must be.

    A program may leak on its way through a pipeline, so a leak is blamed on the pass after the
    last stage that had none, and on no pass if there was no such stage.
    """
    if not passes:
        return None
    original_is_right = (
        reference.compare_with(reference.function, failure.trial).result.status == "same"
    )
    suspects: list[str] | None = [] if original_is_right or not failure.about_ownership else None
    shown = False
    for label, module in _stages(ctx, original, passes, reference.settings):
        verdict = reference.compare_with(
            _runnable(_functions(module).get(reference.name)), failure.trial
        )
        status = verdict.result.status
        if status == "same" or (verdict.about_ownership and not failure.about_ownership):
            suspects, shown = [], False
        elif suspects is not None and not shown:
            suspects.append(label)
            shown = status == "different"
            if shown and not failure.about_ownership:
                break
    return " or ".join(suspects) if suspects else None
