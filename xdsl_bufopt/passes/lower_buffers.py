"""From any buffers to whole ones, with loads, stores and loops: the steps, in their order."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from xdsl_bufopt.passes import lowering
from xdsl_bufopt.passes.deallocate import convert_bufferization_to_memref
from xdsl_bufopt.passes.execute_region import LowerExecuteRegionPass
from xdsl_bufopt.rewriting.base import BufferPass


@dataclass(frozen=True)
class LowerBuffersPass(BufferPass):
    """Leaves only the ops that xDSL's interpreter and back ends know, or refuses."""

    name = "lower-buffers"

    def run(self, module: ModuleOp) -> None:
        lowering.require_no_tensors(module)
        # Whether an op can be lowered may show only after the steps before it.
        with lowering.all_or_nothing(module) as draft:
            # Clones become copies, so they go first. Addresses can be lowered only where they are
            # compared directly.
            convert_bufferization_to_memref(draft, uses_tables=False)
            lowering.lower_linalg(draft)
            lowering.lower_copies(draft)
            lowering.lower_affine(draft)
            lowering.lower_forall(draft)
            lowering.lower_parallel(draft)
            LowerExecuteRegionPass().run(draft)
            lowering.lower_index_ops(draft)
            lowering.lower_math_ops(draft)
            lowering.require_known_dialects(draft)
            # Every access is now a load or a store. A collapse would cost them divisions, which
            # a flat buffer does not need.
            lowering.fold_aliases(draft, through_collapses=False)
            lowering.flatten_views(draft)
            lowering.require_plain_ops(draft)
            lowering.drop_added_hints(draft)
            lowering.fold_indices(draft)
