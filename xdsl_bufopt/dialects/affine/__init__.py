from xdsl.dialects import affine
from xdsl.traits import RegionBranchTerminatorOpTrait

from xdsl_bufopt.dialects.affine import control_flow as flow
from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.interfaces.control_flow import AffineOperands, ParallelLoop, StackScope
from xdsl_bufopt.interfaces.effects import OperandEffects

DIALECT = affine.Affine

for _op in DIALECT.operations:
    add_traits(_op, AffineOperands())
for _op in (affine.ForOp, affine.IfOp, affine.ParallelOp):
    add_traits(_op, flow.InitOperands(), OperandEffects())
for _op in (affine.LoadOp, affine.VectorLoadOp):
    add_traits(_op, OperandEffects(reads=(0,)))
for _op in (affine.StoreOp, affine.VectorStoreOp):
    add_traits(_op, OperandEffects(writes=(1,)))
add_traits(affine.MinOp, OperandEffects())
add_traits(affine.ForOp, flow.ForBranches(), flow.ForCondition())
add_traits(affine.IfOp, flow.IfBranches())
add_traits(affine.ParallelOp, flow.ParallelBranches(), ParallelLoop(), StackScope())
add_traits(affine.YieldOp, RegionBranchTerminatorOpTrait(), flow.YieldOperands())
