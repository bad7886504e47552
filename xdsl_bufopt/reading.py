"""Reads programs and pipelines as `xdsl-opt` does, and turns bad ones into a `BufoptError`."""

from collections.abc import Sequence
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException, ParseError

from xdsl_bufopt.dialects.registration import register
from xdsl_bufopt.support.errors import BufoptError, OptionError

_ALSO_IN_MLIR = (
    "acc affine arith arm_neon bufferization builtin cf complex dlti emitc func gpu index irdl "
    "linalg llvm math memref ml_program mpi omp pdl pdl_interp scf shard smt tensor tosa "
    "transform ub vector wasmssa "
).split()


@cache
def multiverse() -> Universe:
    """The dialects and passes of xDSL and of every installed plug-in."""
    return Universe.get_multiverse()


def new_context(*, allow_unregistered: bool = False, without_xdsls_own: bool = False) -> Context:
    """
    A context with the dialects of xDSL and of every installed plug-in. `without_xdsls_own` leaves
    out those of xDSL that MLIR lacks.
    """
    ctx = Context(allow_unregistered=allow_unregistered)
    for name, factory in multiverse().all_dialects.items():
        ctx.register_dialect(name, factory)
    register(ctx)
    for name in XDSL_UNIVERSE.all_dialects.keys() - _ALSO_IN_MLIR if without_xdsls_own else ():
        del ctx._registered_dialects[name]
    return ctx


def read_module(ctx: Context, text: str, name: str) -> ModuleOp:
    """The verified module. Messages call the text `name`."""
    try:
        module = Parser(ctx, text, name).parse_module()
    except ParseError as error:
        raise BufoptError(str(error).rstrip()) from None
    except BufoptError:
        raise
    except DiagnosticException as error:
        raise BufoptError(f"{name} is not valid: {summary(error)}") from None
    verify(module, name)
    return module


def verify(module: ModuleOp, name: str) -> None:
    try:
        module.verify()
    except (DiagnosticException, ValueError) as error:
        raise BufoptError(f"{name} is not valid: {summary(error)}") from None


def summary(error: BaseException) -> str:
    """The message without xDSL's notes, which print the whole module."""
    return str(error).strip() or type(error).__name__


def read_pipeline(pipeline: str | Sequence[ModulePass]) -> tuple[ModulePass, ...]:
    if not isinstance(pipeline, str):
        return tuple(pipeline)
    available = Universe.get_multiverse().all_passes
    try:
        specs = tuple(parse_pipeline(pipeline))
    except ArgSpecParseError as error:
        raise OptionError(str(error).rstrip()) from None
    for spec in specs:
        if spec.name not in available:
            from difflib import get_close_matches

            close = get_close_matches(spec.name, available, n=1)
            hint = f"; did you mean '{close[0]}'?" if close else ""
            raise OptionError(f"there is no pass '{spec.name}'{hint}")
    try:
        return tuple(available[spec.name]().from_spec(spec) for spec in specs)
    except ValueError as error:
        raise OptionError(summary(error)) from None
