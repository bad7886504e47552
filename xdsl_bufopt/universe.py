"""Lazy registration with `xdsl-opt`."""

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
from xdsl_bufopt.dialects import repairs
from xdsl_bufopt.support.errors import hide_tracebacks

PASSES = {
    "buffer-deallocation-pipeline": "passes.deallocate.buffer_deallocation:BufferDeallocationPass",
    "buffer-hoisting": "passes.placement.buffer_hoisting:BufferHoistingPass",
    "buffer-loop-hoisting": "passes.placement.buffer_loop_hoisting:BufferLoopHoistingPass",
    "bufopt": "passes.bufopt:BufoptPass",
    "buffer-results-to-out-params": "passes.signatures.out_params:BufferResultsToOutParamsPass",
    "bufferization-lower-deallocations": "passes.deallocate.lower_deallocations:LowerDeallocationsPass",
    "control-flow-sink": "passes.sink:ControlFlowSinkPass",
    "convert-bufferization-to-memref": (
        "passes.deallocate.bufferization_to_memref:ConvertBufferizationToMemrefPass"
    ),
    "drop-equivalent-buffer-results": (
        "passes.signatures.drop_equivalent_results:DropEquivalentBufferResultsPass"
    ),
    "eliminate-empty-tensors": "passes.bufferize.eliminate_empty_tensors:EliminateEmptyTensorsPass",
    "execute-region-forwarding-eliminator": (
        "passes.execute_region.forwarding:ExecuteRegionForwardingPass"
    ),
    "lower-execute-region": "passes.execute_region.lowering:LowerExecuteRegionPass",
    "one-shot-bufferize": "passes.bufferize.one_shot_bufferize:OneShotBufferizePass",
    "optimize-allocation-liveness": "passes.placement.allocation_liveness:OptimizeAllocationLivenessPass",
    "ownership-based-buffer-deallocation": (
        "passes.deallocate.buffer_deallocation:OwnershipBasedBufferDeallocationPass"
    ),
    "plan-static-memory": "passes.static_memory.plan_static_memory:PlanStaticMemoryPass",
    "promote-buffers-to-stack": "passes.placement.stack_promotion:PromoteBuffersToStackPass",
    "verify-dominance": "passes.verify_dominance:VerifyDominancePass",
}

PassFactories = dict[str, Callable[[], type[ModulePass]]]
DialectFactories = dict[str, Callable[[], Dialect]]
FactoryT = TypeVar("FactoryT")


def _load_pass(path: str) -> type[ModulePass]:
    module, name = path.split(":")
    return getattr(import_module(f"xdsl_bufopt.{module}"), name)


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


repairs.install()
_completed: DialectFactories = {name: partial(dialects.load, name) for name in dialects.NAMES}
_new = {name: _completed.pop(name) for name in dialects.NEW_NAMES}
XDSL_UNIVERSE.all_dialects.update(_completed)
UNIVERSE = _YieldingUniverse(
    all_dialects=_new, all_passes={name: partial(_load_pass, path) for name, path in PASSES.items()}
)

# Any other program that loads plug-ins keeps its tracebacks.
if splitext(basename(sys.argv[0]))[0] in ("xdsl-opt", "xdsl_opt"):
    hide_tracebacks(PASSES)
