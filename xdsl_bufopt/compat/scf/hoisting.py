"""Keeps xDSL's `canonicalize` from moving unregistered ops out of an `scf.for`."""

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from xdsl_bufopt.compat import journal


@dataclass
class _AmongRegisteredOps(RewritePattern):
    pattern: RewritePattern

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not any(isinstance(inner, UnregisteredOp) for inner in op.regions[0].ops):
            self.pattern.match_and_rewrite(op, rewriter)


def unregistered_ops_stay() -> None:
    """An unregistered op claims every trait, so xDSL hoists it as if it were a constant."""
    trait = scf.ForOpHasCanonicalizationPatternsTrait
    plain = trait.get_canonicalization_patterns

    def patterns(_: type) -> tuple[RewritePattern, ...]:
        # Only a run of `canonicalize` pays for the import.
        from xdsl.transforms.canonicalization_patterns.scf import RehoistConstInLoops

        return tuple(
            _AmongRegisteredOps(each) if isinstance(each, RehoistConstInLoops) else each
            for each in plain()
        )

    journal.replace(trait, "get_canonicalization_patterns", classmethod(patterns))
