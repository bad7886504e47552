from xdsl.dialects import affine
from xdsl.traits import RegionBranchTerminatorOpTrait

from xdsl_bufopt.dialects import repairs
from xdsl_bufopt.dialects.affine import control_flow as flow
from xdsl_bufopt.dialects.affine import indexing, memory, regions
from xdsl_bufopt.dialects.completion import add_traits, extended
from xdsl_bufopt.interfaces.control_flow import AffineOperands, ParallelLoop, StackScope
from xdsl_bufopt.interfaces.effects import OperandEffects

DIALECT = extended(
    affine.Affine,
    [
        indexing.DelinearizeIndexOp,
        indexing.LinearizeIndexOp,
        indexing.MaxOp,
        memory.DmaStartOp,
        memory.DmaWaitOp,
        memory.PrefetchOp,
    ],
)

repairs.install()
indexing.complete_maps()
memory.complete_accesses()
regions.complete_regions()

for _op in DIALECT.operations:
    add_traits(_op, AffineOperands())
for _op in (affine.ForOp, affine.IfOp, affine.ParallelOp):
    add_traits(_op, flow.InitOperands(), OperandEffects())
add_traits(affine.ForOp, flow.ForBranches(), flow.ForCondition())
add_traits(affine.IfOp, flow.IfBranches())
add_traits(affine.ParallelOp, flow.ParallelBranches(), ParallelLoop(), StackScope())
add_traits(affine.YieldOp, RegionBranchTerminatorOpTrait(), flow.YieldOperands())
