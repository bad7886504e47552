"""
`scf.for unsigned`, and what keeps xDSL's patterns from reading its bounds as signed.

The patterns are amended when the first such loop appears, so other programs never import them.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import PassFailedException

from xdsl_bufopt.compat import guard, journal
from xdsl_bufopt.compat.editing import add_property, add_traits, method_of
from xdsl_bufopt.compat.patches import UNSIGNED_LOOPS

UNSIGNED = "unsignedCmp"

Rewrite = Callable[[Operation, PatternRewriter], None]
Amendment = Callable[[Rewrite, scf.ForOp, PatternRewriter], None]


def is_unsigned(loop: Operation | None) -> bool:
    """Whether this is an `scf.for` that compares its bounds as unsigned integers."""
    return isinstance(loop, scf.ForOp) and UNSIGNED in loop.properties


def _skip(rewrite: Rewrite, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
    if not is_unsigned(loop):
        rewrite(loop, rewriter)


def _skip_nest(rewrite: Rewrite, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
    if not is_unsigned(loop.body.block.first_op):
        _skip(rewrite, loop, rewriter)


def _refuse(rewrite: Rewrite, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
    if is_unsigned(loop):
        raise PassFailedException("cannot lower `scf.for unsigned`: the target's loops are signed")
    rewrite(loop, rewriter)


def _compare_unsigned(rewrite: Rewrite, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
    from xdsl.dialects.arith import CmpiOp

    # The entry block of the body becomes the block that tests the counter.
    header = loop.body.first_block
    rewrite(loop, rewriter)
    if is_unsigned(loop):
        assert header is not None and isinstance(test := header.first_op, CmpiOp)
        rewriter.replace(test, CmpiOp(test.lhs, test.rhs, "ult"))


AMENDMENTS: dict[str, Amendment] = {
    "transforms.convert_scf_to_cf:ForLowering": _compare_unsigned,
    "transforms.canonicalization_patterns.scf:SimplifyTrivialLoops": _skip,
    "transforms.loop_hoist_memref:LoopHoistMemRef": _skip,
    "transforms.scf_for_loop_flatten:FlattenNestedLoopsPattern": _skip_nest,
    "transforms.scf_for_loop_range_folding:ScfForLoopRangeFolding": _skip,
    "transforms.scf_for_loop_unroll:UnrollLoopPattern": _skip,
    "transforms.convert_scf_to_x86_scf:ScfForLowering": _refuse,
    "transforms.csl_stencil_handle_async_flow:ConvertForLoopToCallGraphPass": _refuse,
    "backend.riscv.lowering.convert_scf_to_riscv_scf:ScfForLowering": _refuse,
}


def _amend(pattern: type[RewritePattern], amendment: Amendment) -> None:
    rewrite = pattern.match_and_rewrite

    @method_of(pattern, "match_and_rewrite")
    def _(self: RewritePattern, op: Operation, rewriter: PatternRewriter) -> None:
        if isinstance(op, scf.ForOp):
            amendment(rewrite.__get__(self), op, rewriter)


def signed_patterns() -> None:
    for path, amendment in AMENDMENTS.items():
        _amend(resolve_name(f"xdsl.{path}"), amendment)


def protect_if_unsigned(loop: Operation) -> None:
    if is_unsigned(loop):
        guard.apply(UNSIGNED_LOOPS)


class _ProtectedOnceVerified(OpTrait):
    """Catches a loop whose property was set from Python."""

    def verify(self, op: Operation) -> None:
        protect_if_unsigned(op)


_create_unprotected = scf.ForOp.create.__func__


def _create(cls: type[scf.ForOp], **parts: Any) -> scf.ForOp:
    loop = _create_unprotected(cls, **parts)
    protect_if_unsigned(loop)
    return loop


def unsigned_property() -> None:
    """xDSL's loop is always signed."""
    journal.replace(scf.ForOp, "create", classmethod(_create))
    add_property(scf.ForOp, UNSIGNED, UnitAttr)
    add_traits(scf.ForOp, _ProtectedOnceVerified())
