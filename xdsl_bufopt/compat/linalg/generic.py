"""Completes `linalg.generic`: xDSL reads only one result, and drops attributes."""

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from xdsl_bufopt.compat.editing import parser_of
from xdsl_bufopt.compat.linalg import syntax
from xdsl_bufopt.compat.syntax import parse_bare_result_types

_ITERATORS: dict[Attribute, Attribute] = {
    StringAttr(kind): IteratorTypeAttr(kind) for kind in IteratorType
}


def _iterator(parser: Parser, written: Attribute, position: int) -> Attribute:
    if isinstance(written, IteratorTypeAttr):
        return written
    if written not in _ITERATORS:
        parser.raise_error(f"Unknown iterator type {written}", position)
    return _ITERATORS[written]


def _parse(cls: type[GenericOp], parser: Parser) -> GenericOp:
    start = parser.pos
    # The dictionary may be written as an alias.
    written = parser.parse_optional_attribute()
    entries = dict(written.data) if isinstance(written, DictionaryAttr) else {}
    maps, iterators = entries.pop("indexing_maps", None), entries.pop("iterator_types", None)
    if not isa(maps, ArrayAttr):
        parser.raise_error("Expected indexing_maps for linalg.generic", start)
    if not isa(iterators, ArrayAttr):
        parser.raise_error("Expected iterator_types for linalg.generic", start)
    kinds = ArrayAttr(_iterator(parser, kind, start) for kind in iterators.data)
    operands = [syntax.parse_operands(parser, "ins"), syntax.parse_operands(parser, "outs")]
    entries |= syntax.parse_extra_attributes(parser)
    entries.pop("operandSegmentSizes", None)
    properties, attributes = syntax.split_properties(cls, entries)
    body = parser.parse_region()
    return cls.build(
        operands=operands,
        result_types=[parse_bare_result_types(parser)],
        properties={"indexing_maps": maps, "iterator_types": kinds, **properties},
        attributes=attributes,
        regions=[body],
    )


def generic_results() -> None:
    parser_of(GenericOp)(_parse)
