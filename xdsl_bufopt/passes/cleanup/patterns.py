"""Runs the patterns and folders that ops bring along, except xDSL's for the core dialects."""

from collections.abc import Callable

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.folder import Folder
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern
from xdsl.traits import ConstantLike, HasCanonicalizationPatternsTrait, HasFolder

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.cleanup import riscv, stencils
from xdsl_bufopt.passes.cleanup.limits import Limits, is_core
from xdsl_bufopt.passes.cleanup.scalars import is_misfolded

# What `compat` attaches only wraps patterns of xDSL's.
_REPLACED = ("xdsl.", "xdsl_bufopt.compat.")


class OwnPatterns(RewritePattern):
    def __init__(self, ctx: Context, is_enabled: Callable[[str], bool]) -> None:
        self._folder, self._is_enabled = Folder(ctx), is_enabled
        self._patterns: dict[type[Operation], list[RewritePattern]] = {}
        self._sealed: set[Operation] = set()
        self._allowance = 0.0
        self._is_64_bit = False

    def run(self, module: ModuleOp, limits: Limits, allowance: float) -> bool:
        """Makes at most so many rewrites."""
        self._sealed, self._allowance = limits.sealed, allowance
        if not any(self._patterns_of(op) or _folds(op) for op in nested_ops(module)):
            return False
        # A rewrite may replace the last op that shows the width.
        self._is_64_bit |= any(op.dialect_name() == "rv64" for op in nested_ops(module))
        if changed := PatternRewriteWalker(self).rewrite_module(module):
            dialects.complete(nested_ops(module))
        return changed

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op in self._sealed or self._allowance <= 0:
            return
        if _folds(op) and (folded := self._folder.try_fold(op)) is not None:
            # In a graph, an op may fold to its own result.
            if not any(value.owner is op for value in folded[0]):
                rewriter.replace(op, folded[1], folded[0])
        for pattern in self._patterns_of(op):
            if not rewriter.has_done_action and not self._is_misapplied(pattern, op):
                pattern.match_and_rewrite(op, rewriter)
        self._allowance -= rewriter.has_done_action

    def _is_misapplied(self, pattern: RewritePattern, op: Operation) -> bool:
        breaks_riscv = riscv.is_misapplied(pattern, op, self._is_64_bit)
        return breaks_riscv or stencils.is_misapplied(pattern, op)

    def _patterns_of(self, op: Operation) -> list[RewritePattern]:
        if (kind := type(op)) not in self._patterns:
            self._patterns[kind] = [
                pattern
                for trait in op.get_traits_of_type(HasCanonicalizationPatternsTrait)
                if not (is_core(op) and type(trait).__module__.startswith(_REPLACED))
                for pattern in trait.get_patterns(kind)
                if self._is_enabled(type(pattern).__name__)
            ]
        return self._patterns[kind]


def _folds(op: Operation) -> bool:
    return has(op, HasFolder) and not (has(op, ConstantLike) or is_core(op) or is_misfolded(op))
