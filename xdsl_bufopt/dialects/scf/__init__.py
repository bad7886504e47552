"""The traits of the scf ops."""

from collections.abc import Set

from xdsl.dialects import scf
from xdsl.ir import Block, BlockArgument, Operation, OpResult
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import (
    EffectInstance,
    HasCanonicalizationPatternsTrait,
    RecursiveMemoryEffect,
    RegionBranchTerminatorOpTrait,
    get_effects,
)

from xdsl_bufopt.compat.scf.execute_region import is_no_inline
from xdsl_bufopt.compat.scf.forall import ForallOp, InParallelOp
from xdsl_bufopt.dialects.common.regions import RunsOnce
from xdsl_bufopt.dialects.common.table import TraitTable, Without
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.dialects.operand_lists import resize_segments
from xdsl_bufopt.dialects.scf.conditionals import IfCondition, IfFlow, SwitchCondition, SwitchFlow
from xdsl_bufopt.dialects.scf.loops import (
    ForallFlow,
    ForCondition,
    ForCounter,
    ForFlow,
    GridCounters,
    InitialValues,
    ParallelFlow,
    PositiveSteps,
    WhileFlow,
)
from xdsl_bufopt.interfaces.bufferization import (
    BufferBuilder,
    Bufferizable,
    BufferizesWith,
    Wrapper,
    rebuilt,
)
from xdsl_bufopt.interfaces.control_flow import (
    HoldsManyBlocks,
    MustRun,
    ParallelLoop,
    RegionOperands,
    StackScope,
)
from xdsl_bufopt.interfaces.effects import own_effects


class BodyEffects(RecursiveMemoryEffect):
    """
    The effects of the body. They count as unknown, so that xDSL neither erases nor merges the op
    or one around it, if it is `no_inline` or branches backwards and so may never finish.
    """

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance] | None:
        if is_no_inline(op):
            return None
        found: set[EffectInstance] = set()
        passed: set[Block] = set()
        for block in op.regions[0].blocks:
            passed.add(block)
            for child in block.ops:
                if not passed.isdisjoint(child.successors):
                    return None
                # xDSL's branches state no effects to xDSL itself.
                is_branch = child.successors and not child.regions
                effects = own_effects(child) if is_branch else get_effects(child)
                if effects is None:
                    return None
                found.update(effects)
        return found


class NoInline(MustRun):
    def must_run(self, op: Operation) -> bool:
        return is_no_inline(op)


class ExecuteRegionCanonicalization(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        from xdsl_bufopt.passes.execute_region.forwarding import ForwardExecuteRegionResults
        from xdsl_bufopt.passes.execute_region.inlining import InlineManyBlocks, InlineOneBlock

        return InlineOneBlock(), ForwardExecuteRegionResults(), InlineManyBlocks()


class Forall(Bufferizable):
    def writes(self, op: Operation, index: int) -> bool:
        return True

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[index - len(op.operands)]

    def region_argument(self, op: Operation, index: int) -> BlockArgument | None:
        return op.regions[0].block.args[index - len(op.operands)]

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        first_output = len(operands) - len(op.results)
        loop = builder.insert(rebuilt(op, operands[:first_output], []))
        resize_segments(loop, {first_output: -len(op.results)})
        return operands[first_output:]


TRAITS: TraitTable = {
    scf.IfOp: [IfFlow(), RegionOperands(skip=1), IfCondition()],
    scf.IndexSwitchOp: [SwitchFlow(), RegionOperands(skip=1), SwitchCondition()],
    scf.ForOp: [ForFlow(), RegionOperands(skip=3), ForCondition(), ForCounter()],
    scf.WhileOp: [WhileFlow(), RegionOperands(), MustRun()],
    scf.ConditionOp: [RegionBranchTerminatorOpTrait(), RegionOperands(skip=1)],
    scf.YieldOp: [RegionBranchTerminatorOpTrait(), RegionOperands()],
    scf.ParallelOp: [
        ParallelFlow(),
        InitialValues(),
        ParallelLoop(),
        StackScope(),
        PositiveSteps(),
    ],
    # A reduction mixes its operands with those of other iterations, so no edge describes it: its
    # regions stay opaque, and any operand may reach any result of the loop.
    scf.ReduceOp: [RegionBranchTerminatorOpTrait(), ParallelLoop()],
    ForallOp: [
        ForallFlow(),
        InitialValues(),
        ParallelLoop(),
        StackScope(),
        Forall(),
        BufferizesWith("tensor"),
    ],
    (scf.ParallelOp, ForallOp): [GridCounters()],
    InParallelOp: [RegionBranchTerminatorOpTrait(), Wrapper()],
    scf.ExecuteRegionOp: [
        RunsOnce(),
        RegionOperands(),
        HoldsManyBlocks(),
        BodyEffects(),
        NoInline(),
        Without(scf.ExecuteRegionOpHasCanonicalizationPatternsTrait),
        ExecuteRegionCanonicalization(),
    ],
}
