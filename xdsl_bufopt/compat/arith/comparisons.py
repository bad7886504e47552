"""Comparisons of vectors and tensors, and selection by their results."""

from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import Rewriter
from xdsl.traits import HasCanonicalizationPatternsTrait
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.arith.syntax import SELECTION, TEST, use_syntax
from xdsl_bufopt.compat.arith.types import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_OR_INDEX_LIKE,
    allow_one_type,
    bool_like,
    verify_bool_result,
    verify_same_shape,
)
from xdsl_bufopt.compat.editing import add_traits, allow_types, method_of, verifier_of

_Comparison = arith.CmpiOp | arith.CmpfOp


def _complete(op: type[_Comparison], predicates: list[str], *flags: str) -> None:
    allow_types(op, result=BOOL_LIKE)
    use_syntax(op, TEST, *flags, predicates=predicates)
    build_scalar = op.__init__

    @method_of(op, "__init__")
    def _(self: Any, *arguments: Any, **named: Any) -> None:
        build_scalar(self, *arguments, **named)
        if (type := bool_like(self.lhs.type)) != i1:
            Rewriter.replace_value_with_new_type(self.result, type)

    @verifier_of(op)
    def _(self: _Comparison) -> None:
        if self.predicate.value.data not in range(len(predicates)):
            raise VerifyException(f"unknown predicate {self.predicate.value.data}")
        verify_bool_result(self)


class _OnScalars(RewritePattern):
    def __init__(self, pattern: RewritePattern) -> None:
        self.pattern = pattern

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.result_types[0] == i1:
            self.pattern.match_and_rewrite(op, rewriter)


class _ScalarCmpiPatterns(HasCanonicalizationPatternsTrait):
    """xDSL's patterns would replace a comparison of any shape by a scalar constant."""

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        patterns = arith.CmpiHasCanonicalizationPatterns.get_canonicalization_patterns()
        return tuple(map(_OnScalars, patterns))


def shaped_comparisons() -> None:
    """xDSL gives every comparison a scalar result."""
    allow_one_type(arith.CmpiOp, INTEGER_OR_INDEX_LIKE, but="result")
    allow_one_type(arith.CmpfOp, FLOAT_LIKE, but="result")
    _complete(arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS)
    _complete(arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS, "fastmath")
    add_traits(
        arith.CmpiOp, _ScalarCmpiPatterns(), without=(arith.CmpiHasCanonicalizationPatterns,)
    )


def shaped_conditions() -> None:
    """xDSL's `arith.select` takes only a scalar condition."""
    allow_types(arith.SelectOp, cond=BOOL_LIKE)
    use_syntax(arith.SelectOp, SELECTION)

    @verifier_of(arith.SelectOp)
    def _(op: arith.SelectOp) -> None:
        if op.cond.type != i1:
            verify_same_shape(op.cond.type, op.result.type)
