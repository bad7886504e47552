"""Expands a `sparse<indices, values>` literal. Loaded when a file has one."""

from typing import Any

from xdsl.dialects.builtin import TensorType
from xdsl.parser import AttrParser, Parser
from xdsl.utils.exceptions import ParseError

from xdsl_bufopt.compat.core.splats import expanded_size


def parse_sparse(parser: AttrParser, type: Any) -> tuple[Any, bytes, str]:
    """Reads what follows the keyword. Gives the type, the dense data and the literal's text."""
    start = parser.pos
    parser.parse_punctuation("<")
    coordinates: list[int] = []
    index_shape, values_start = [0], None
    if parser._current_token.text != ">":
        indices, index_shape = parser._parse_tensor_literal()
        coordinates = [index.to_int(parser) for index in indices]
        parser.parse_punctuation(",")
        values_start = parser.pos
        if parser.parse_optional_str_literal() is None:
            parser._parse_tensor_literal()
    content, end = parser.lexer.input.content, parser.pos + 1
    parser.parse_punctuation(">")
    if type is None:
        parser.parse_punctuation(":")
        type = parser._parse_dense_literal_type()

    shape, size = type.get_shape(), type.element_type.compile_time_size
    data = bytearray(expanded_size(parser, start, type))
    # A lone number is one position, with that coordinate in each dimension.
    count, rank = index_shape[0] if index_shape else 1, len(shape)
    coordinates *= 1 if index_shape else rank
    if len(coordinates) != count * rank:
        parser.raise_error(f"each sparse index needs {rank} coordinates", start)
    if count and values_start is not None:
        values = _dense_data(parser, content[values_start:end], count, type.element_type)
        # Backwards, so that the first value given for a position wins, as in MLIR.
        for entry in reversed(range(count)):
            at = size * _flat_index(coordinates[entry * rank : (entry + 1) * rank], shape)
            data[at : at + size] = values[entry * size : (entry + 1) * size]
    return type, bytes(data), "sparse" + content[start:end]


def _dense_data(parser: AttrParser, literal: str, count: int, element: Any) -> bytes:
    try:
        values = Parser(parser.ctx, "<" + literal)
        return values.parse_dense_int_or_fp_elements_attr(TensorType(element, [count])).data.data
    except ParseError as error:
        raise ValueError(f"sparse values: {error.msg}") from None


def _flat_index(position: list[int], shape: tuple[int, ...]) -> int:
    flat = 0
    for coordinate, extent in zip(position, shape):
        if not 0 <= coordinate < extent:
            raise ValueError(f"sparse index {position} is outside the shape {list(shape)}")
        flat = flat * extent + coordinate
    return flat
