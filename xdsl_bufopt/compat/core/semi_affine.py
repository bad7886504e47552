"""
Lets affine maps and sets multiply and divide by symbols, and limits their depth.

This stands apart from the affine dialect because maps are builtin attributes: a file defines them
before it names any op.
"""

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRToken

from xdsl_bufopt.compat import journal
from xdsl_bufopt.support.errors import TooLarge

DEEPEST = 325
_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}
_combine_affine = AffineParser._create_binop_expr


def _combine(parser: AffineParser, lhs: AffineExpr, rhs: AffineExpr, op: MLIRToken) -> AffineExpr:
    try:
        return _combine_affine(parser, lhs, rhs, op)
    except (NotImplementedError, ZeroDivisionError):
        kind = _KINDS[op.text]
    if kind is AffineBinaryOpKind.Mul and rhs.used_dims():
        lhs, rhs = rhs, lhs
    if rhs.used_dims():
        raise ParseError(op.span, f"non-affine expression: `{op.text}` by a dimension")
    return AffineBinaryOpExpr(kind, lhs, rhs)


def symbolic_factors() -> None:
    journal.replace(AffineParser, "_create_binop_expr", _combine)


def long_expressions() -> None:
    """xDSL prints, compares and evaluates an expression by recursion, within Python's stack."""
    combine = AffineParser._create_binop_expr

    def limited(self: AffineParser, lhs: AffineExpr, rhs: AffineExpr, op: MLIRToken) -> AffineExpr:
        if _depth(combined := combine(self, lhs, rhs, op)) > DEEPEST:
            limit = f"the limit is {DEEPEST} terms or levels"
            raise TooLarge(op.span, f"this affine expression is too long: {limit}")
        return combined

    journal.replace(AffineParser, "_create_binop_expr", limited)


def _depth(expr: AffineExpr) -> int:
    """Kept on each expression, so that a new one costs only its own nodes."""
    if not isinstance(expr, AffineBinaryOpExpr):
        return 1
    if "_depth" not in (fields := vars(expr)):
        fields["_depth"] = 1 + max(_depth(expr.lhs), _depth(expr.rhs))
    return fields["_depth"]
