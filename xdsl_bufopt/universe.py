"""Lazy registration with `xdsl-opt`, and with a project's own driver."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from operator import attrgetter
from os.path import basename, splitext
from typing import TypeVar

from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe

from xdsl_bufopt import dialects
from xdsl_bufopt.compat import guard
from xdsl_bufopt.support.error_lines import hide_tracebacks

PASSES = {
    "buffer-deallocation-pipeline": "BufferDeallocationPass",
    "buffer-hoisting": "BufferHoistingPass",
    "buffer-loop-hoisting": "BufferLoopHoistingPass",
    "buffer-results-to-out-params": "BufferResultsToOutParamsPass",
    "bufferization-lower-deallocations": "LowerDeallocationsPass",
    "bufopt": "BufoptPass",
    "control-flow-sink": "ControlFlowSinkPass",
    "fold-transposes-and-broadcasts": "FoldTransposesAndBroadcastsPass",
    "remake-fills-and-broadcasts": "RemakeFillsAndBroadcastsPass",
    "convert-bufferization-to-memref": "ConvertBufferizationToMemrefPass",
    "convert-linalg-to-loops": "ConvertLinalgToLoopsPass",
    "convert-memref-copy-to-loops": "ConvertMemrefCopyToLoopsPass",
    "drop-equivalent-buffer-results": "DropEquivalentBufferResultsPass",
    "eliminate-empty-tensors": "EliminateEmptyTensorsPass",
    "execute-region-forwarding-eliminator": "ExecuteRegionForwardingPass",
    "flatten-memref-views": "FlattenMemrefViewsPass",
    "fold-index-arithmetic": "FoldIndexArithmeticPass",
    "fold-memref-alias-ops": "FoldMemrefAliasOpsPass",
    "lower-affine": "LowerAffinePass",
    "lower-buffers": "LowerBuffersPass",
    "lower-execute-region": "LowerExecuteRegionPass",
    "one-shot-bufferize": "OneShotBufferizePass",
    "optimize-allocation-liveness": "OptimizeAllocationLivenessPass",
    "order-for-peak": "OrderForPeakPass",
    "ownership-based-buffer-deallocation": "OwnershipBasedBufferDeallocationPass",
    "plan-static-memory": "PlanStaticMemoryPass",
    "promote-buffers-to-stack": "PromoteBuffersToStackPass",
    "scf-forall-to-for": "ScfForallToForPass",
    "scf-parallel-to-for": "ScfParallelToForPass",
    "verify-dominance": "VerifyDominancePass",
}
"""The public name of each pass's class."""
_SHARED_NAMES = ("convert-linalg-to-loops", "lower-affine")

PassFactories = dict[str, Callable[[], type[ModulePass]]]
DialectFactories = dict[str, Callable[[], Dialect]]
FactoryT = TypeVar("FactoryT")


def get_all_passes(*, shared_names: bool = False) -> PassFactories:
    """
    A factory for each of our passes, by name, like xDSL's `get_all_passes`. Those whose names xDSL
    has too come only with `shared_names`, since a driver cannot register a name twice.
    """
    _end_drivers_cleanly()
    factories = _pass_factories().items()
    return {name: load for name, load in factories if shared_names or name not in _SHARED_NAMES}


def _pass_factories() -> PassFactories:
    return {name: partial(_load_pass, class_name) for name, class_name in PASSES.items()}


def _is_xdsl_opt() -> bool:
    return splitext(basename(sys.argv[0]))[0] in ("xdsl-opt", "xdsl_opt")


@cache
def _end_drivers_cleanly() -> None:
    hide_tracebacks(PASSES, guard.failure, only_in_drivers=not _is_xdsl_opt())


def _load_pass(class_name: str) -> type[ModulePass]:
    _end_drivers_cleanly()
    guard.install()
    return getattr(import_module("xdsl_bufopt"), class_name)


def _load_dialect(name: str, plain: Callable[[], Dialect]) -> Dialect:
    """A failed patch must not stop a command that needs nothing of ours."""
    try:
        return dialects.load(name)
    except guard.UnsupportedXdsl:
        return plain()


@cache
def _plugins() -> EntryPoints:
    return entry_points(group="xdsl.universe")


class _YieldingUniverse(Universe):
    """
    Offers only the passes and dialects whose names are free, since a clash stops `xdsl-opt`.

    The names are compared when xDSL reads them, by which time it has imported every
    plug-in. Comparing them on import would be circular for a plug-in that imports this module.
    """

    _comparing = False

    @property
    def all_passes(self) -> PassFactories:
        return self._untaken(self._passes, attrgetter("all_passes"))

    @all_passes.setter
    def all_passes(self, passes: PassFactories) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._passes = passes

    @property
    def all_dialects(self) -> DialectFactories:
        return self._untaken(self._dialects, attrgetter("all_dialects"))

    @all_dialects.setter
    def all_dialects(self, factories: DialectFactories) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._dialects = factories

    def _untaken(
        self, offered: dict[str, FactoryT], names_of: Callable[[Universe], Iterable[str]]
    ) -> dict[str, FactoryT]:
        # A plug-in that we are asking is asking back.
        if self._comparing:
            return offered
        taken: set[str] = set()
        self._comparing = True
        try:
            for plugin in _plugins():
                # A plug-in that reads our names while it is imported has no universe yet.
                with suppress(AttributeError):
                    if (universe := plugin.load()) is not self:
                        taken.update(names_of(universe))
        finally:
            self._comparing = False
        return {name: load for name, load in offered.items() if name not in taken}


def _offer_dialects() -> DialectFactories:
    """Puts the completed dialects in the place of xDSL's, and gives those that are new."""
    try:
        guard.install()
    except guard.UnsupportedXdsl:
        return {}
    factories = XDSL_UNIVERSE.all_dialects
    for name in factories.keys() & (set(dialects.NAMES) - set(dialects.NEW_NAMES)):
        factories[name] = partial(_load_dialect, name, factories[name])
    return {
        name: partial(_load_dialect, name, partial(Dialect, name)) for name in dialects.NEW_NAMES
    }


def _plug_in() -> Universe:
    # Any other program that loads plug-ins keeps its tracebacks.
    if _is_xdsl_opt():
        _end_drivers_cleanly()
    # The passes are offered beside any xDSL, so that asking for one can say what is wrong.
    return _YieldingUniverse(all_dialects=_offer_dialects(), all_passes=_pass_factories())


UNIVERSE = Universe() if guard.is_switched_off() else _plug_in()
