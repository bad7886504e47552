# What type checkers see of the lazy imports in `__init__.py`.

from xdsl_bufopt.check.checker import check_program as check_program
from xdsl_bufopt.check.faults import RunLimits as RunLimits
from xdsl_bufopt.check.outcome import CheckResult as CheckResult
from xdsl_bufopt.dialects.registration import get_all_dialects as get_all_dialects
from xdsl_bufopt.dialects.registration import register as register
from xdsl_bufopt.interfaces.allocation import Allocation as Allocation
from xdsl_bufopt.interfaces.allocation import Deallocation as Deallocation
from xdsl_bufopt.interfaces.allocation import FreedBy as FreedBy
from xdsl_bufopt.interfaces.bufferization import BufferBuilder as BufferBuilder
from xdsl_bufopt.interfaces.bufferization import Bufferizable as Bufferizable
from xdsl_bufopt.interfaces.bufferization import ResultStorage as ResultStorage
from xdsl_bufopt.interfaces.bufferization import Retention as Retention
from xdsl_bufopt.interfaces.buffers import BufferCopy as BufferCopy
from xdsl_bufopt.interfaces.buffers import InspectsShape as InspectsShape
from xdsl_bufopt.interfaces.buffers import KeepsBuffers as KeepsBuffers
from xdsl_bufopt.interfaces.buffers import SelectsOperand as SelectsOperand
from xdsl_bufopt.interfaces.buffers import StoresScalar as StoresScalar
from xdsl_bufopt.interfaces.buffers import YieldsAddress as YieldsAddress
from xdsl_bufopt.interfaces.buffers import YieldsExtent as YieldsExtent
from xdsl_bufopt.interfaces.control_flow import AffineOperands as AffineOperands
from xdsl_bufopt.interfaces.control_flow import BranchOperands as BranchOperands
from xdsl_bufopt.interfaces.control_flow import EntryCondition as EntryCondition
from xdsl_bufopt.interfaces.control_flow import HoldsManyBlocks as HoldsManyBlocks
from xdsl_bufopt.interfaces.control_flow import MayFail as MayFail
from xdsl_bufopt.interfaces.control_flow import MustRun as MustRun
from xdsl_bufopt.interfaces.control_flow import NeverReached as NeverReached
from xdsl_bufopt.interfaces.control_flow import ParallelLoop as ParallelLoop
from xdsl_bufopt.interfaces.control_flow import RegionOperands as RegionOperands
from xdsl_bufopt.interfaces.control_flow import StackScope as StackScope
from xdsl_bufopt.interfaces.effects import BufferEffects as BufferEffects
from xdsl_bufopt.interfaces.effects import OperandEffects as OperandEffects
from xdsl_bufopt.interfaces.functions import DirectCall as DirectCall
from xdsl_bufopt.interfaces.functions import FunctionReturn as FunctionReturn
from xdsl_bufopt.interfaces.slices import Slice as Slice
from xdsl_bufopt.interfaces.slices import WholeView as WholeView
from xdsl_bufopt.interfaces.structured import DestinationStyle as DestinationStyle
from xdsl_bufopt.interfaces.structured import Structured as Structured
from xdsl_bufopt.interfaces.views import BufferView as BufferView
from xdsl_bufopt.interfaces.work import StartsWork as StartsWork
from xdsl_bufopt.interfaces.work import Ticket as Ticket
from xdsl_bufopt.interfaces.work import WaitsForWork as WaitsForWork
from xdsl_bufopt.packing import BufferRequest as BufferRequest
from xdsl_bufopt.packing import Packing as Packing
from xdsl_bufopt.packing import pack as pack
from xdsl_bufopt.passes.bufferize.empty_tensors import (
    EliminateEmptyTensorsPass as EliminateEmptyTensorsPass,
)
from xdsl_bufopt.passes.bufferize.one_shot_bufferize import (
    OneShotBufferizePass as OneShotBufferizePass,
)
from xdsl_bufopt.passes.bufopt import BufoptPass as BufoptPass
from xdsl_bufopt.passes.deallocate.buffer_deallocation import (
    BufferDeallocationPass as BufferDeallocationPass,
)
from xdsl_bufopt.passes.deallocate.buffer_deallocation import (
    OwnershipBasedBufferDeallocationPass as OwnershipBasedBufferDeallocationPass,
)
from xdsl_bufopt.passes.deallocate.bufferization_to_memref import (
    ConvertBufferizationToMemrefPass as ConvertBufferizationToMemrefPass,
)
from xdsl_bufopt.passes.deallocate.lower_deallocations import (
    LowerDeallocationsPass as LowerDeallocationsPass,
)
from xdsl_bufopt.passes.execute_region.forwarding import (
    ExecuteRegionForwardingPass as ExecuteRegionForwardingPass,
)
from xdsl_bufopt.passes.execute_region.forwarding import (
    ForwardExecuteRegionResults as ForwardExecuteRegionResults,
)
from xdsl_bufopt.passes.execute_region.lowering import (
    LowerExecuteRegionPass as LowerExecuteRegionPass,
)
from xdsl_bufopt.passes.lower_buffers import LowerBuffersPass as LowerBuffersPass
from xdsl_bufopt.passes.lowering.affine import LowerAffinePass as LowerAffinePass
from xdsl_bufopt.passes.lowering.aliases import FoldMemrefAliasOpsPass as FoldMemrefAliasOpsPass
from xdsl_bufopt.passes.lowering.copies import (
    ConvertMemrefCopyToLoopsPass as ConvertMemrefCopyToLoopsPass,
)
from xdsl_bufopt.passes.lowering.flatten import FlattenMemrefViewsPass as FlattenMemrefViewsPass
from xdsl_bufopt.passes.lowering.indices import FoldIndexArithmeticPass as FoldIndexArithmeticPass
from xdsl_bufopt.passes.lowering.linalg_loops import (
    ConvertLinalgToLoopsPass as ConvertLinalgToLoopsPass,
)
from xdsl_bufopt.passes.lowering.parallel_loops import ScfForallToForPass as ScfForallToForPass
from xdsl_bufopt.passes.lowering.parallel_loops import ScfParallelToForPass as ScfParallelToForPass
from xdsl_bufopt.passes.peak.folding import (
    FoldTransposesAndBroadcastsPass as FoldTransposesAndBroadcastsPass,
)
from xdsl_bufopt.passes.peak.order import OrderForPeakPass as OrderForPeakPass
from xdsl_bufopt.passes.peak.remaking import (
    RemakeFillsAndBroadcastsPass as RemakeFillsAndBroadcastsPass,
)
from xdsl_bufopt.passes.placement.allocation_liveness import (
    OptimizeAllocationLivenessPass as OptimizeAllocationLivenessPass,
)
from xdsl_bufopt.passes.placement.buffer_hoisting import BufferHoistingPass as BufferHoistingPass
from xdsl_bufopt.passes.placement.buffer_hoisting import HoistBuffers as HoistBuffers
from xdsl_bufopt.passes.placement.buffer_loop_hoisting import (
    BufferLoopHoistingPass as BufferLoopHoistingPass,
)
from xdsl_bufopt.passes.placement.buffer_loop_hoisting import (
    HoistBuffersFromLoops as HoistBuffersFromLoops,
)
from xdsl_bufopt.passes.placement.stack_promotion import (
    PromoteBuffersToStackPass as PromoteBuffersToStackPass,
)
from xdsl_bufopt.passes.signatures.drop_equivalent_results import (
    DropEquivalentBufferResultsPass as DropEquivalentBufferResultsPass,
)
from xdsl_bufopt.passes.signatures.out_params import (
    BufferResultsToOutParamsPass as BufferResultsToOutParamsPass,
)
from xdsl_bufopt.passes.sink import ControlFlowSinkPass as ControlFlowSinkPass
from xdsl_bufopt.passes.sink import SinkIntoRegions as SinkIntoRegions
from xdsl_bufopt.passes.static_memory.plan_static_memory import (
    PlanStaticMemoryPass as PlanStaticMemoryPass,
)
from xdsl_bufopt.passes.verify_dominance import VerifyDominancePass as VerifyDominancePass
from xdsl_bufopt.report import FunctionUsage as FunctionUsage
from xdsl_bufopt.report import report_memory as report_memory
from xdsl_bufopt.support.errors import BufoptError as BufoptError
from xdsl_bufopt.support.errors import OptionError as OptionError
from xdsl_bufopt.universe import get_all_passes as get_all_passes
