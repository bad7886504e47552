"""What no pipeline's text can ask for, as passes that the table can name."""

from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.scf import ExecuteRegionOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker
from xdsl.traits import HasCanonicalizationPatternsTrait

from xdsl_bufopt import BufoptPass
from xdsl_bufopt.passes.cleanup import CanonicalizePass, CsePass


@dataclass(frozen=True)
class BufoptWithHooks(ModulePass):
    name = "bufopt-with-hooks"

    def apply(self, ctx, op):
        BufoptPass(
            allocate=lambda builder, type, sizes, _: (
                builder.insert(memref.AllocOp(sizes, [], type)).memref
            ),
            copy=lambda builder, source, target: builder.insert(memref.CopyOp(source, target)),
            deallocate=lambda builder, buffer: builder.insert(memref.DeallocOp.get(buffer)),
        ).apply(ctx, op)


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


EXTRA_PASSES = {
    # As in `bufopt-opt`. Under their own names they would hide xDSL's from the other tests.
    "bufopt-canonicalize": lambda: BufoptCanonicalize,
    "bufopt-cse": lambda: BufoptCse,
    BufoptWithHooks.name: lambda: BufoptWithHooks,
    CanonicalizeExecuteRegion.name: lambda: CanonicalizeExecuteRegion,
}
