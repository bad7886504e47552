"""
Buffer optimisation passes for xDSL.

`xdsl-opt` imports this package at every start, so each public name is imported on first use.
To add one, import it below and list it in `__all__`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl_bufopt.check.checker import check_program
    from xdsl_bufopt.check.faults import RunLimits
    from xdsl_bufopt.check.outcome import CheckResult
    from xdsl_bufopt.dialects.registration import register
    from xdsl_bufopt.interfaces.bufferization import (
        BufferBuilder,
        Bufferizable,
        ResultStorage,
        Retention,
        WholeView,
    )
    from xdsl_bufopt.interfaces.buffers import (
        Allocation,
        BufferView,
        Deallocation,
        InspectsShape,
        KeepsBuffers,
        SelectsOperand,
        YieldsExtent,
    )
    from xdsl_bufopt.interfaces.control_flow import (
        AffineOperands,
        BranchOperands,
        DirectCall,
        EntryCondition,
        FunctionReturn,
        HoldsManyBlocks,
        ParallelLoop,
        RegionOperands,
        StackScope,
    )
    from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects
    from xdsl_bufopt.interfaces.slices import Slice
    from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured
    from xdsl_bufopt.packing import BufferRequest, Packing, pack
    from xdsl_bufopt.passes.bufferize.eliminate_empty_tensors import EliminateEmptyTensorsPass
    from xdsl_bufopt.passes.bufferize.one_shot_bufferize import OneShotBufferizePass
    from xdsl_bufopt.passes.bufopt import BufoptPass
    from xdsl_bufopt.passes.deallocate.buffer_deallocation import (
        BufferDeallocationPass,
        OwnershipBasedBufferDeallocationPass,
    )
    from xdsl_bufopt.passes.deallocate.bufferization_to_memref import (
        ConvertBufferizationToMemrefPass,
    )
    from xdsl_bufopt.passes.deallocate.lower_deallocations import LowerDeallocationsPass
    from xdsl_bufopt.passes.execute_region.forwarding import (
        ExecuteRegionForwardingPass,
        ForwardExecuteRegionResults,
    )
    from xdsl_bufopt.passes.execute_region.lowering import LowerExecuteRegionPass
    from xdsl_bufopt.passes.placement.allocation_liveness import OptimizeAllocationLivenessPass
    from xdsl_bufopt.passes.placement.buffer_hoisting import BufferHoistingPass, HoistBuffers
    from xdsl_bufopt.passes.placement.buffer_loop_hoisting import (
        BufferLoopHoistingPass,
        HoistBuffersFromLoops,
    )
    from xdsl_bufopt.passes.placement.stack_promotion import PromoteBuffersToStackPass
    from xdsl_bufopt.passes.signatures.drop_equivalent_results import (
        DropEquivalentBufferResultsPass,
    )
    from xdsl_bufopt.passes.signatures.out_params import BufferResultsToOutParamsPass
    from xdsl_bufopt.passes.sink import ControlFlowSinkPass, SinkIntoRegions
    from xdsl_bufopt.passes.static_memory.plan_static_memory import PlanStaticMemoryPass
    from xdsl_bufopt.passes.verify_dominance import VerifyDominancePass
    from xdsl_bufopt.report import FunctionUsage, report_memory
    from xdsl_bufopt.support.errors import BufoptError, OptionError

__all__ = [
    "AffineOperands",
    "Allocation",
    "BranchOperands",
    "BufferBuilder",
    "BufferDeallocationPass",
    "BufferEffects",
    "BufferHoistingPass",
    "BufferLoopHoistingPass",
    "BufferRequest",
    "BufferResultsToOutParamsPass",
    "BufferView",
    "Bufferizable",
    "BufoptError",
    "BufoptPass",
    "CheckResult",
    "ControlFlowSinkPass",
    "ConvertBufferizationToMemrefPass",
    "Deallocation",
    "DestinationStyle",
    "DirectCall",
    "DropEquivalentBufferResultsPass",
    "EliminateEmptyTensorsPass",
    "EntryCondition",
    "ExecuteRegionForwardingPass",
    "ForwardExecuteRegionResults",
    "FunctionReturn",
    "FunctionUsage",
    "HoistBuffers",
    "HoistBuffersFromLoops",
    "HoldsManyBlocks",
    "InspectsShape",
    "KeepsBuffers",
    "LowerDeallocationsPass",
    "LowerExecuteRegionPass",
    "OneShotBufferizePass",
    "OperandEffects",
    "OptimizeAllocationLivenessPass",
    "OptionError",
    "OwnershipBasedBufferDeallocationPass",
    "Packing",
    "ParallelLoop",
    "PlanStaticMemoryPass",
    "PromoteBuffersToStackPass",
    "RegionOperands",
    "ResultStorage",
    "Retention",
    "RunLimits",
    "SelectsOperand",
    "SinkIntoRegions",
    "Slice",
    "StackScope",
    "Structured",
    "VerifyDominancePass",
    "WholeView",
    "YieldsExtent",
    "check_program",
    "pack",
    "register",
    "report_memory",
]


def _modules_by_name() -> dict[str, str]:
    """Reads the imports above, so that Python and type checkers go by the same list."""
    import ast
    import inspect

    source = ast.parse(inspect.getsource(import_module(__name__)))
    return {
        alias.name: node.module
        for node in ast.walk(source)
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would otherwise accept any misspelled name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_modules_by_name()[name]), name)
        return value
