"""
Lets affine maps and sets multiply and divide by symbols.

This stands apart from the affine dialect because maps are builtin attributes: a file defines them
before it names any op.
"""

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRToken

from xdsl_bufopt.compat import journal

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
