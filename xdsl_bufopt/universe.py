"""Lazy registration with `xdsl-opt`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from os.path import basename, splitext

from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe

from xdsl_bufopt import dialects
from xdsl_bufopt.dialects import repairs
from xdsl_bufopt.errors import hide_tracebacks

PASSES = {
    "buffer-hoisting": "transforms.buffer_hoisting:BufferHoistingPass",
    "buffer-loop-hoisting": "transforms.buffer_loop_hoisting:BufferLoopHoistingPass",
    "control-flow-sink": "transforms.control_flow_sink:ControlFlowSinkPass",
    "execute-region-forwarding-eliminator": (
        "transforms.execute_region_forwarding:ExecuteRegionForwardingPass"
    ),
    "lower-execute-region": "transforms.lower_execute_region:LowerExecuteRegionPass",
    "verify-dominance": "transforms.verify_dominance:VerifyDominancePass",
}

PassFactories = dict[str, Callable[[], type[ModulePass]]]


def _load_pass(path: str) -> type[ModulePass]:
    module, name = path.split(":")
    return getattr(import_module(f"xdsl_bufopt.{module}"), name)


@cache
def _plugins() -> EntryPoints:
    return entry_points(group="xdsl.universe")


class _YieldingUniverse(Universe):
    """
    Offers only the passes whose names nobody else has, since a clash stops `xdsl-opt`.

    The names are compared when xDSL reads `all_passes`, by which time it has imported every
    plug-in. Comparing them on import would be circular for a plug-in that imports this module.
    """

    _comparing = False

    @property
    def all_passes(self) -> PassFactories:
        # A plug-in that we are asking is asking back.
        if self._comparing:
            return self._offered
        taken = self._taken_names()
        return {name: load for name, load in self._offered.items() if name not in taken}

    @all_passes.setter
    def all_passes(self, passes: PassFactories) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._offered = passes

    def _taken_names(self) -> set[str]:
        taken: set[str] = set()
        self._comparing = True
        try:
            for plugin in _plugins():
                # A plug-in that reads our passes while it is imported has no universe yet.
                with suppress(AttributeError):
                    if (universe := plugin.load()) is not self:
                        taken.update(universe.all_passes)
        finally:
            self._comparing = False
        return taken


repairs.install()
XDSL_UNIVERSE.all_dialects.update({name: partial(dialects.load, name) for name in dialects.NAMES})
UNIVERSE = _YieldingUniverse(
    all_passes={name: partial(_load_pass, path) for name, path in PASSES.items()}
)

# Any other program that loads plug-ins keeps its tracebacks.
if splitext(basename(sys.argv[0]))[0] in ("xdsl-opt", "xdsl_opt"):
    hide_tracebacks()
