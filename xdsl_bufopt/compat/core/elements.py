"""Repairs to `dense<...>` and `sparse<...>`."""

from math import prod
from typing import Any

from xdsl.dialects.builtin import BytesAttr, ComplexType, IntegerType
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr as Dense
from xdsl.ir import Attribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_bufopt.compat import journal

_SPARSE_TEXT = "_sparse_text"
# xDSL and MLIR both print longer constants as a hexadecimal string.
_LONGEST_LIST = 100


def exact_splats() -> None:
    """xDSL compares values, so it prints `[0.0, -0.0]` as a splat of `0.0`."""

    def is_splat(self: Dense) -> bool:
        data = self.data.data
        # Each element equals the one before it. This copies nothing.
        return data.startswith(memoryview(data)[self.get_element_type().compile_time_size :])

    journal.replace(Dense, "is_splat", is_splat)


def _part(element: Any) -> Any:
    return element.element_type if isinstance(element, ComplexType) else element


def _is_padded(element: Attribute) -> bool:
    type = _part(element)
    return isinstance(type, IntegerType) and type.bitwidth != 8 * type.compile_time_size


def packed_integers() -> None:
    """
    Reads and writes hexadecimal strings of `i1`, `i4`, `i24` and the like as MLIR means them.

    MLIR stores an `i1` in one bit, and others in the fewest bytes, padded with zeros. xDSL
    sign-extends them all to 1, 2, 4 or 8 bytes.
    """
    parse, print_dense = AttrParser.parse_dense_int_or_fp_elements_attr, Dense.print_without_type

    def parse_dense(self: AttrParser, type: Any) -> Dense:
        start = self.pos
        if self.lexer.input.content.startswith('<"0x', start):
            if (dense := _parse_optional_packed(self, type)) is not None:
                return dense
            self._resume_from(start)
        return parse(self, type)

    def print_without_type(self: Dense, printer: Printer) -> None:
        if len(self) <= _LONGEST_LIST or _is_stored_as_in_mlir(self) or self.is_splat():
            return print_dense(self, printer)
        with printer.delimited("dense<", ">"):
            self._print_dense_list(self.get_values(), self.get_shape(), printer)

    journal.replace(AttrParser, "parse_dense_int_or_fp_elements_attr", parse_dense)
    journal.replace(Dense, "print_without_type", print_without_type)


def _is_stored_as_in_mlir(dense: Dense[Any]) -> bool:
    type = dense.get_element_type()
    if not _is_padded(type):
        return True
    if isinstance(type, ComplexType):
        return False
    return (
        type.bitwidth > 1 and type.size == type.compile_time_size and min(dense.get_values()) >= 0
    )


def _parse_optional_packed(parser: AttrParser, type: Any) -> Dense | None:
    content = parser.lexer.input.content
    start = parser.pos + len('<"0x')
    end = content.index('"', start)
    parser._resume_from(end + 1)
    parser.parse_punctuation(">", " in dense attribute")
    if type is None:
        parser.parse_punctuation(":", " in dense attribute")
        type = parser._parse_dense_literal_type()
    if not _is_padded(element := type.element_type):
        return None
    data, count = bytes.fromhex(content[start:end]), prod(type.get_shape())
    part, parts = _part(element), 2 if isinstance(element, ComplexType) else 1
    size = (part.bitwidth + 7) // 8
    if part.bitwidth * parts == 1 and len(data) == (count + 7) // 8:
        bits = [data[index // 8] >> index % 8 for index in range(count)]
    elif len(data) in (size * parts, size * parts * count):
        bits = [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]
    else:
        return None
    values = [part.normalized_value(x, truncate_bits=True) for x in bits]
    return Dense.from_list(type, values if parts == 1 else list(zip(values[::2], values[1::2])))


def sparse_elements() -> None:
    """Reads `sparse<...>` as the dense constant that it stands for, which prints as written."""
    parse, print_dense = (
        AttrParser._parse_optional_builtin_parametrized_attr,
        Dense.print_without_type,
    )

    def parse_attribute(self: AttrParser) -> Attribute | None:
        if (attribute := parse(self)) is not None:
            return attribute
        return parse_sparse_elements(self) if self.parse_optional_keyword("sparse") else None

    def print_without_type(self: Dense, printer: Printer) -> None:
        if (text := getattr(self, _SPARSE_TEXT, None)) is None:
            return print_dense(self, printer)
        printer.print_string(text)

    journal.replace(AttrParser, "_parse_optional_builtin_parametrized_attr", parse_attribute)
    journal.replace(Dense, "print_without_type", print_without_type)


def parse_sparse_elements(parser: AttrParser, type: Attribute | None = None) -> Dense:
    """Reads what follows the keyword, which ends in the type unless that is given."""
    from xdsl_bufopt.compat.core.sparse import parse_sparse

    shaped, data, text = parse_sparse(parser, type)
    dense = Dense(shaped, BytesAttr(data))
    object.__setattr__(dense, _SPARSE_TEXT, text)
    return dense
