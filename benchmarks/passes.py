"""Runs our passes inside this process, where xDSL has some of the same name."""

from importlib import import_module
from io import StringIO

from xdsl.passes import ModulePass
from xdsl.printer import Printer
from xdsl.utils.arg_spec import parse_pipeline

from xdsl_bufopt import OptionError, get_all_passes
from xdsl_bufopt.reading import new_context, read_module

# Imported on demand, or it would count in the time of every process.
_CLEANUP = "xdsl_bufopt.passes.cleanup"
OUR_PASSES = get_all_passes(shared_names=True) | {
    "canonicalize": lambda: import_module(_CLEANUP).CanonicalizePass,
    "cse": lambda: import_module(_CLEANUP).CsePass,
}


def our_pipeline(pipeline: str) -> list[ModulePass]:
    try:
        return [OUR_PASSES[spec.name]().from_spec(spec) for spec in parse_pipeline(pipeline)]
    except ValueError as error:
        raise OptionError(str(error)) from None


def transform(pipeline: str, text: str) -> str:
    passes, ctx, output = our_pipeline(pipeline), new_context(), StringIO()
    module = read_module(ctx, text, "the input")
    for each in passes:
        each.apply(ctx, module)
    printer = Printer(output)
    printer.print_op(module)
    printer.print_metadata(ctx.loaded_dialects)
    return output.getvalue()
