"""
Buffer optimisation passes for xDSL.

`xdsl-opt` imports this package at every start, so each public name is imported on first use.
To add one, list it below and in `__init__.pyi`.
"""

from importlib import import_module

_NAMES_BY_MODULE = {
    "xdsl_bufopt.check.checker": ["check_program"],
    "xdsl_bufopt.check.faults": ["RunLimits"],
    "xdsl_bufopt.check.outcome": ["CheckResult"],
    "xdsl_bufopt.dialects.registration": ["get_all_dialects", "register"],
    "xdsl_bufopt.interfaces.allocation": ["Allocation", "Deallocation", "FreedBy"],
    "xdsl_bufopt.interfaces.bufferization": [
        "BufferBuilder",
        "Bufferizable",
        "ResultStorage",
        "Retention",
    ],
    "xdsl_bufopt.interfaces.buffers": [
        "BufferCopy",
        "InspectsShape",
        "KeepsBuffers",
        "SelectsOperand",
        "StoresScalar",
        "YieldsAddress",
        "YieldsExtent",
    ],
    "xdsl_bufopt.interfaces.control_flow": [
        "AffineOperands",
        "BranchOperands",
        "EntryCondition",
        "HoldsManyBlocks",
        "MayFail",
        "MustRun",
        "NeverReached",
        "ParallelLoop",
        "RegionOperands",
        "StackScope",
    ],
    "xdsl_bufopt.interfaces.effects": ["BufferEffects", "OperandEffects"],
    "xdsl_bufopt.interfaces.functions": ["DirectCall", "FunctionReturn"],
    "xdsl_bufopt.interfaces.slices": ["Slice", "WholeView"],
    "xdsl_bufopt.interfaces.structured": ["DestinationStyle", "Structured"],
    "xdsl_bufopt.interfaces.views": ["BufferView"],
    "xdsl_bufopt.interfaces.work": ["StartsWork", "Ticket", "WaitsForWork"],
    "xdsl_bufopt.packing": ["BufferRequest", "Packing", "pack"],
    "xdsl_bufopt.passes.bufferize.empty_tensors": ["EliminateEmptyTensorsPass"],
    "xdsl_bufopt.passes.bufferize.one_shot_bufferize": ["OneShotBufferizePass"],
    "xdsl_bufopt.passes.bufopt": ["BufoptPass"],
    "xdsl_bufopt.passes.deallocate.buffer_deallocation": [
        "BufferDeallocationPass",
        "OwnershipBasedBufferDeallocationPass",
    ],
    "xdsl_bufopt.passes.deallocate.bufferization_to_memref": ["ConvertBufferizationToMemrefPass"],
    "xdsl_bufopt.passes.deallocate.lower_deallocations": ["LowerDeallocationsPass"],
    "xdsl_bufopt.passes.execute_region.forwarding": [
        "ExecuteRegionForwardingPass",
        "ForwardExecuteRegionResults",
    ],
    "xdsl_bufopt.passes.execute_region.lowering": ["LowerExecuteRegionPass"],
    "xdsl_bufopt.passes.lower_buffers": ["LowerBuffersPass"],
    "xdsl_bufopt.passes.lowering.affine": ["LowerAffinePass"],
    "xdsl_bufopt.passes.lowering.aliases": ["FoldMemrefAliasOpsPass"],
    "xdsl_bufopt.passes.lowering.copies": ["ConvertMemrefCopyToLoopsPass"],
    "xdsl_bufopt.passes.lowering.flatten": ["FlattenMemrefViewsPass"],
    "xdsl_bufopt.passes.lowering.indices": ["FoldIndexArithmeticPass"],
    "xdsl_bufopt.passes.lowering.linalg_loops": ["ConvertLinalgToLoopsPass"],
    "xdsl_bufopt.passes.lowering.parallel_loops": ["ScfForallToForPass", "ScfParallelToForPass"],
    "xdsl_bufopt.passes.peak.order": ["OrderForPeakPass"],
    "xdsl_bufopt.passes.placement.allocation_liveness": ["OptimizeAllocationLivenessPass"],
    "xdsl_bufopt.passes.placement.buffer_hoisting": ["BufferHoistingPass", "HoistBuffers"],
    "xdsl_bufopt.passes.placement.buffer_loop_hoisting": [
        "BufferLoopHoistingPass",
        "HoistBuffersFromLoops",
    ],
    "xdsl_bufopt.passes.placement.stack_promotion": ["PromoteBuffersToStackPass"],
    "xdsl_bufopt.passes.signatures.drop_equivalent_results": ["DropEquivalentBufferResultsPass"],
    "xdsl_bufopt.passes.signatures.out_params": ["BufferResultsToOutParamsPass"],
    "xdsl_bufopt.passes.peak.folding": ["FoldTransposesAndBroadcastsPass"],
    "xdsl_bufopt.passes.peak.remaking": ["RemakeFillsAndBroadcastsPass"],
    "xdsl_bufopt.passes.sink": ["ControlFlowSinkPass", "SinkIntoRegions"],
    "xdsl_bufopt.passes.static_memory.plan_static_memory": ["PlanStaticMemoryPass"],
    "xdsl_bufopt.passes.verify_dominance": ["VerifyDominancePass"],
    "xdsl_bufopt.report": ["FunctionUsage", "report_memory"],
    "xdsl_bufopt.support.errors": ["BufoptError", "OptionError"],
    "xdsl_bufopt.universe": ["get_all_passes"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULES)  # pyright: ignore[reportUnsupportedDunderAll]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        module = import_module(_MODULES[name])
    except (ImportError, AttributeError):
        # If an unsupported xDSL is the cause, this says so.
        import_module("xdsl_bufopt.compat.guard").install()
        raise
    value = globals()[name] = getattr(module, name)
    return value
