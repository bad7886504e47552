"""Lazy registration with `xdsl-opt`."""

from functools import partial
from importlib import import_module

from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe

from xdsl_bufopt import dialects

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


def _load_pass(path: str) -> type[ModulePass]:
    module, name = path.split(":")
    return getattr(import_module(f"xdsl_bufopt.{module}"), name)


XDSL_UNIVERSE.all_dialects.update({name: partial(dialects.load, name) for name in dialects.NAMES})
UNIVERSE = Universe(all_passes={name: partial(_load_pass, path) for name, path in PASSES.items()})
