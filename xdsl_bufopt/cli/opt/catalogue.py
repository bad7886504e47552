"""Finds the pass that a name stands for, and gives it its options."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from xdsl.passes import ModulePass

from xdsl_bufopt.cli.opt.flags import SWITCHES, TRUTH, VALUED
from xdsl_bufopt.cli.opt.pipeline import MODULE, Request, read_option_texts
from xdsl_bufopt.reading import multiverse, summary
from xdsl_bufopt.rewriting.options import spec_from_texts
from xdsl_bufopt.support.errors import OptionError

PassFactories = dict[str, Callable[[], type[ModulePass]]]

_WHOLE_MODULE = {
    "bufopt",
    "buffer-results-to-out-params",
    "drop-equivalent-buffer-results",
    "flatten-memref-views",
    "lower-buffers",
    "one-shot-bufferize",
    "plan-static-memory",
}
"""These change signatures or globals, so they cannot stay inside a function."""

_ALREADY_SO = {
    ("one-shot-bufferize", "check-parallel-regions"): (True, False),
    ("one-shot-bufferize", "dump-alias-sets"): (False,),
}
"""MLIR's options that our pass lacks, with the values that forbid nothing that it does."""

_ADVICE = {
    "buffer-deallocation": "use --buffer-deallocation-pipeline",
    "buffer-deallocation-simplification": "leave it out, since deallocation does not need it",
    "expand-realloc": "leave it out, since deallocation does not need it",
    "emit-bytecode": "only text is read and written",
}


class Step(NamedTuple):
    request: Request
    module_pass: ModulePass

    @property
    def is_ours(self) -> bool:
        return self.request.name in _our_passes()


def all_passes() -> PassFactories:
    """Where xDSL or a plug-in has a pass of the same name, ours is taken."""
    return multiverse().all_passes | _our_passes()


@cache
def _our_passes() -> PassFactories:
    # The registry lies in a layer above the commands, and is reached as an entry point is.
    return import_module("xdsl_bufopt.universe").get_all_passes(shared_names=True) | {
        "canonicalize": lambda: import_module("xdsl_bufopt.passes.cleanup").CanonicalizePass,
        "cse": lambda: import_module("xdsl_bufopt.passes.cleanup").CsePass,
    }


def check_names(names: Iterable[str], *, as_flags: bool = False) -> None:
    passes = all_passes()
    for name in names:
        if name in passes:
            continue
        from difflib import get_close_matches

        dashes, flags = ("--", [*SWITCHES, *VALUED]) if as_flags else ("", [])
        close = get_close_matches(name, [*passes, *flags], n=1, cutoff=0.85)
        advice = _ADVICE.get(name, f"did you mean '{dashes}{close[0]}'?" if close else "")
        kind = "pass or flag" if as_flags else "pass"
        raise OptionError(f"there is no {kind} '{dashes}{name}'" + (advice and f"; {advice}"))


def make_step(request: Request) -> Step:
    name = request.name
    if name in _WHOLE_MODULE and request.anchors[-1:] not in ((), (MODULE,)):
        raise OptionError(f"{name} runs on '{MODULE}', and not inside '{request.anchors[-1]}(...)'")
    pass_class = all_passes()[name]()
    texts = read_option_texts(request.options)
    for option, items in list(texts.items()):
        harmless = _ALREADY_SO.get((name, option))
        if harmless is None:
            continue
        if TRUTH.get(value := ",".join(items)) not in harmless:
            raise OptionError(f"{name} cannot honour '{option}{value and '='}{value}'")
        del texts[option]
    try:
        return Step(request, pass_class.from_spec(spec_from_texts(pass_class, texts)))
    except OptionError:
        raise
    except ValueError as error:
        raise OptionError(f"{name}: {summary(error)}") from None
