"""Repairs of `vector.transfer_read` and `vector.transfer_write`."""

from typing import Any

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    BoolAttr,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
    i1,
    i64,
)
from xdsl.dialects.vector import TransferReadOp, TransferWriteOp, VectorTransferOperation
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.hints import isa

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.editing import parser_of
from xdsl_bufopt.compat.syntax import parse_access
from xdsl_bufopt.compat.vector.common import Dim, dims, vector_of

Shaped = MemRefType | TensorType

_verify_sized = VectorTransferOperation.verify_op


def _mask_type(vec_type: VectorType, perm_map: AffineMap) -> VectorType[Any]:
    """A mask follows the order of the source's dimensions, and always has at least one."""
    by_position = {
        expr.position: dim
        for expr, dim in zip(perm_map.results, dims(vec_type), strict=False)
        if isinstance(expr, AffineDimExpr)
    }
    return vector_of(i1, [dim for _, dim in sorted(by_position.items())] or [Dim(1)])


def _verify_any_elements(
    op: TransferReadOp | TransferWriteOp, shaped: Shaped, vector: VectorType, *rest: Any
) -> None:
    """xDSL compares the widths of the elements, and fails on a type that has no fixed width."""
    elements = (shaped.element_type, vector.element_type)
    if not all(isa(type, IntegerType | AnyFloat | VectorType) for type in elements):
        vector = vector_of(i64, dims(vector))
        if not isinstance(shaped.element_type, VectorType):
            shaped = TensorType(i64, shaped.get_shape())
    _verify_sized(op, shaped, vector, *rest)


def _parse_read(cls: type[TransferReadOp], parser: Parser) -> TransferReadOp:
    source, indices = parse_access(parser)
    parser.parse_punctuation(",")
    padding = parser.parse_unresolved_operand()
    mask, attributes, (shaped, vector) = _parse_tail(parser)
    shaped, vector = _checked_types(parser, shaped, vector)
    permutation, in_bounds = _take_properties(parser, attributes, shaped, vector)
    op = cls(
        parser.resolve_operand(source, shaped),
        indices,
        parser.resolve_operand(padding, shaped.element_type),
        vector,
        in_bounds,
        permutation,
        mask and parser.resolve_operand(mask, _mask_type(vector, permutation.data)),
    )
    op.attributes.update(attributes)
    return op


def _parse_write(cls: type[TransferWriteOp], parser: Parser) -> TransferWriteOp:
    value = parser.parse_unresolved_operand()
    parser.parse_punctuation(",")
    source, indices = parse_access(parser)
    mask, attributes, (vector, shaped) = _parse_tail(parser)
    shaped, vector = _checked_types(parser, shaped, vector)
    permutation, in_bounds = _take_properties(parser, attributes, shaped, vector)
    op = cls(
        parser.resolve_operand(value, vector),
        parser.resolve_operand(source, shaped),
        indices,
        in_bounds,
        mask and parser.resolve_operand(mask, _mask_type(vector, permutation.data)),
        permutation,
        shaped if isinstance(shaped, TensorType) else None,
    )
    op.attributes.update(attributes)
    return op


def _parse_tail(
    parser: Parser,
) -> tuple[UnresolvedOperand | None, dict[str, Attribute], tuple[Attribute, Attribute]]:
    mask = parser.parse_unresolved_operand() if parser.parse_optional_punctuation(",") else None
    attributes = dict(parser.parse_optional_attr_dict())
    parser.parse_punctuation(":")
    first = parser.parse_type()
    parser.parse_punctuation(",")
    return mask, attributes, (first, parser.parse_type())


def _checked_types(
    parser: Parser, shaped: Attribute, vector: Attribute
) -> tuple[Shaped, VectorType]:
    if not isa(shaped, MemRefType | TensorType):
        parser.raise_error("requires memref or ranked tensor type")
    if not isa(vector, VectorType):
        parser.raise_error("requires vector type")
    return shaped, vector


def _take_properties(
    parser: Parser, attributes: dict[str, Attribute], shaped: Shaped, vector: VectorType
) -> tuple[AffineMapAttr, ArrayAttr[BoolAttr]]:
    """Removes the map and `in_bounds` from the attributes, or gives their defaults."""
    if (permutation := attributes.pop("permutation_map", None)) is None:
        try:
            identity = VectorTransferOperation.get_transfer_minor_identity_map(shaped, vector)
        except ValueError:
            parser.raise_error(f"expected a permutation_map between {shaped} and {vector}")
        permutation = AffineMapAttr(identity)
    if not isinstance(permutation, AffineMapAttr):
        parser.raise_error("expected permutation_map to be an affine map")
    unknown = ArrayAttr(BoolAttr.from_bool(False) for _ in permutation.data.results)
    in_bounds = attributes.pop("in_bounds", unknown)
    if not isa(in_bounds, ArrayAttr[BoolAttr]):
        parser.raise_error("expected in_bounds to be an array of booleans")
    return permutation, in_bounds


def transfer_masks() -> None:
    journal.replace(
        VectorTransferOperation, "infer_transfer_op_mask_type", staticmethod(_mask_type)
    )


def transfer_elements() -> None:
    journal.replace(VectorTransferOperation, "verify_op", staticmethod(_verify_any_elements))


def transfer_attributes() -> None:
    """xDSL's parsers drop every attribute but the map and `in_bounds`."""
    parser_of(TransferReadOp)(_parse_read)
    parser_of(TransferWriteOp)(_parse_write)
