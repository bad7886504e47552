"""What no pipeline's text can ask for, as passes that the table can name."""

from contextlib import suppress
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr
from xdsl.dialects.scf import ExecuteRegionOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker
from xdsl.traits import HasCanonicalizationPatternsTrait

from xdsl_bufopt import BufoptError, BufoptPass, VerifyDominancePass
from xdsl_bufopt.passes.cleanup import CanonicalizePass, CsePass


def _stated(alignment):
    return IntegerAttr(alignment, 64) if alignment else None


@dataclass(frozen=True)
class BufoptWithHooks(ModulePass):
    name = "bufopt-with-hooks"

    def apply(self, ctx, op):
        BufoptPass(
            allocate=lambda builder, type, sizes, alignment: (
                builder.insert(memref.AllocOp(sizes, [], type, _stated(alignment))).memref
            ),
            copy=lambda builder, source, target: builder.insert(memref.CopyOp(source, target)),
            deallocate=lambda builder, buffer: builder.insert(memref.DeallocOp.get(buffer)),
        ).apply(ctx, op)


@dataclass(frozen=True)
class BufoptOnStack(ModulePass):
    name = "bufopt-on-stack"

    def apply(self, ctx, op):
        def on_stack(builder, type, sizes, _):
            slot = memref.AllocaOp.build(operands=[sizes, []], result_types=[type])
            return builder.insert(slot).memref

        BufoptPass(allocate=on_stack).apply(ctx, op)


@dataclass(frozen=True)
class CanonicalizeExecuteRegion(ModulePass):
    """Our part of `canonicalize`, without xDSL's patterns, some of which are wrong."""

    name = "canonicalize-execute-region"

    def apply(self, ctx, op):
        traits = ExecuteRegionOp.get_traits_of_type(HasCanonicalizationPatternsTrait)
        patterns = [each for trait in traits for each in trait.get_canonicalization_patterns()]
        assert patterns
        PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(op)


@dataclass(frozen=True)
class BufoptCanonicalize(CanonicalizePass):
    name = "bufopt-canonicalize"


@dataclass(frozen=True)
class BufoptCse(CsePass):
    name = "bufopt-cse"


@dataclass(frozen=True)
class ListedPasses(ModulePass):
    """Runs the pipeline that the module names, and goes on after a pass that refuses it."""

    name = "listed-passes"

    def apply(self, ctx, op):
        # That file lists the passes of this one.
        from programs.properties import pipeline

        for step in pipeline(op.attributes["test.passes"].data).passes:
            with suppress(BufoptError):
                step.apply(ctx, op)
            op.verify()
            VerifyDominancePass().apply(ctx, op)


EXTRA_PASSES = {
    # As in `bufopt-opt`. Under their own names they would hide xDSL's from the other tests.
    "bufopt-canonicalize": lambda: BufoptCanonicalize,
    "bufopt-cse": lambda: BufoptCse,
    BufoptOnStack.name: lambda: BufoptOnStack,
    BufoptWithHooks.name: lambda: BufoptWithHooks,
    CanonicalizeExecuteRegion.name: lambda: CanonicalizeExecuteRegion,
    ListedPasses.name: lambda: ListedPasses,
}
