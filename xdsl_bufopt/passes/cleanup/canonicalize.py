"""Applies the rules in rounds, each of which takes linear time."""

from collections.abc import Set
from dataclasses import dataclass
from itertools import count
from math import inf
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Webs
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.passes.cleanup import casts, control, scalars, shapes
from xdsl_bufopt.passes.cleanup.constants import gather_constants
from xdsl_bufopt.passes.cleanup.dead import given_tensors, remove_unused
from xdsl_bufopt.passes.cleanup.limits import Limits, is_core
from xdsl_bufopt.passes.cleanup.patterns import OwnPatterns
from xdsl_bufopt.passes.cleanup.sweep import Rule, Sweep
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.refused_constants import mend_constants
from xdsl_bufopt.support.collector import young_collections_only
from xdsl_bufopt.support.errors import BufoptError, OptionError

RULES: dict[str, Rule] = {
    "integers": scalars.fold_integers,
    "floats": scalars.fold_floats,
    "selections": scalars.fold_selection,
    "sizes": shapes.fold_size,
    "whole-views": shapes.fold_whole_view,
    "self-copies": shapes.fold_self_copy,
    "casts": casts.fold_casts,
    "allocation-sizes": casts.fold_allocation_sizes,
    "subview-operands": casts.fold_subview_operands,
    "regions": control.fold_regions,
    "flags": control.fold_flags,
    "branches": control.fold_branch,
}


@dataclass(frozen=True)
class CanonicalizePass(BufferPass):
    """Folds what is known, drops casts and views that change nothing, and removes dead code."""

    name = "canonicalize"

    top_down: bool = True
    """Has no effect: definitions always come first."""
    region_simplify: Literal["disabled", "normal", "aggressive"] = "normal"
    """With `disabled`, blocks are neither erased nor joined. The other two are alike."""
    max_iterations: int = 10
    """The most rounds, or -1 for no limit."""
    max_num_rewrites: int = -1
    """The most uses of rules in a function, and of patterns, in one round, or -1 for no limit."""
    test_convergence: bool = False
    """Fail if the last round still changed something."""
    disable_patterns: tuple[str, ...] = ()
    """Names of rules, or of the classes of patterns, to leave out."""
    enable_patterns: tuple[str, ...] = ()
    """Names of rules, or of the classes of patterns, to use. If there are none, all are used."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_iterations < 1 and self.max_iterations != -1:
            raise OptionError("option 'max-iterations' of canonicalize must be positive, or -1")
        if self.max_num_rewrites < -1:
            raise OptionError("option 'max-num-rewrites' of canonicalize must be at least -1")

    def run(self, module: ModuleOp) -> None:
        self.apply(Context(), module)

    @young_collections_only()
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        dialects.complete(nested_ops(op))
        patterns, limits = OwnPatterns(ctx, self._is_enabled), Limits(op)
        settled, changed = set[Operation](), False
        for _ in count() if self.max_iterations == -1 else range(self.max_iterations):
            if changed := patterns.run(op, limits, self._allowance):
                limits, settled = Limits(op), set()
            given = given_tensors(limits)
            # Inner functions come first, since one may be erased with the region that holds it.
            for root in reversed(limits.roots()):
                if root not in settled and self._simplify(root, limits, given):
                    changed = True
                else:
                    settled.add(root)
            if not changed:
                break
        mend_constants(nested_ops(op))
        if changed and self.test_convergence:
            raise BufoptError(f"canonicalize did not converge in {self.max_iterations} rounds")

    @property
    def _allowance(self) -> float:
        return inf if self.max_num_rewrites == -1 else self.max_num_rewrites

    def _is_enabled(self, name: str) -> bool:
        is_wanted = not self.enable_patterns or name in self.enable_patterns
        return is_wanted and name not in self.disable_patterns

    def _simplify(self, root: Operation, limits: Limits, given: Set[SSAValue]) -> bool:
        body, changed = Body(root), False
        if not limits.is_ordered(body):
            return remove_unused(body, limits, given, None)
        steps = [self._apply_rules, gather_constants]
        if self.region_simplify != "disabled":
            steps[1:1] = [_erase_unreachable, control.merge_blocks]
        for step in steps:
            if step(body, limits):
                body, changed = Body(root), True
        # The constants have moved, which `body` must know.
        body = Body(root)
        webs = Webs(body, lambda _: True)
        changed |= control.forward_unchanged(body, webs, limits)
        return remove_unused(body, limits, given, webs) or changed

    def _apply_rules(self, body: Body, limits: Limits) -> bool:
        rules = [rule for name, rule in RULES.items() if self._is_enabled(name)]
        sweep, made, allowance = Sweep(body, limits), 0, self._allowance
        for op in filter(is_core, limits.ops(body)):
            for rule in rules:
                if op.parent is None or made >= allowance:
                    break
                made += rule(op, sweep)
        return made > 0


def _erase_unreachable(body: Body, limits: Limits) -> bool:
    """A function of another dialect may have its own way into a block, such as by a label."""
    is_open = is_core(body.root) and limits.sealed.isdisjoint(
        block.parent_op() for block in body.dead_blocks
    )
    return is_open and erase_unreachable_blocks(body)
