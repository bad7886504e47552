"""Repairs that keep every bit of a floating-point constant."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

from xdsl.dialects import builtin
from xdsl.dialects.builtin import AnyFloat, ComplexType, DenseArrayBase
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_bufopt.compat import journal

_Element = AttrParser._TensorLiteralElement
_parse_plain_element = AttrParser._parse_tensor_literal_element


def _is_hexadecimal(literal: Span) -> bool:
    return "x" in literal.text


def _as_float(parser: AttrParser, value: float, literal: Span, type: AnyFloat) -> float:
    if not _is_hexadecimal(literal):
        return float(value)
    if literal.text.startswith("-") or int(value).bit_length() > type.bitwidth:
        parser.raise_error(f"{literal.text} is not a bit pattern of {type}", literal)
    return type.unpack(int(value).to_bytes(type.compile_time_size, "little"), 1)[0]


def hexadecimal_elements() -> None:
    """In `dense<...>`, a hexadecimal float gives the bits, which xDSL takes for an integer."""
    to_type = _Element.to_type

    def convert(self: _Element, parser: AttrParser, type: Any) -> Any:
        value = to_type(self, parser, type)
        if isinstance(value, float):
            return _as_float(parser, self.value, self.span, type)  # pyright: ignore[reportArgumentType]
        if isinstance(type, ComplexType) and isinstance(type.element_type, AnyFloat):
            parts = vars(self)["parts"]
            return tuple(_as_float(parser, part, span, type.element_type) for part, span in parts)
        return value

    journal.replace(_Element, "to_type", convert)
    journal.replace(AttrParser, "_parse_tensor_literal_element", _parse_element)


def _parse_element(self: AttrParser) -> _Element:
    """Keeps how each part of a complex number is spelled."""
    if self._current_token.kind is not MLIRTokenKind.L_PAREN:
        return _parse_plain_element(self)
    start = self.pos
    self.parse_punctuation("(")
    real, real_span = self._parse_bool_int_or_float()
    self.parse_punctuation(",")
    imaginary, imaginary_span = self._parse_bool_int_or_float()
    span = Span(start, self._current_token.span.end, self.lexer.input)
    if type(real) is not type(imaginary) and not _is_hexadecimal(span):
        self.raise_error("Complex value must be either (float, float) or (int, int)")
    self.parse_punctuation(")")
    element = _Element(False, (real, imaginary), span)
    vars(element)["parts"] = (real, real_span), (imaginary, imaginary_span)
    return element


def hexadecimal_arrays() -> None:
    """xDSL prints an infinity in `array<f32: ...>` in hexadecimal, and cannot read it."""
    parse = AttrParser._parse_builtin_densearray_attr

    def parse_array(self: AttrParser) -> DenseArrayBase | None:
        start = self.pos
        # Nearly all arrays hold integers, and this spares them a second reading.
        if self.lexer.input.content.startswith("<i", start):
            return parse(self)
        self.parse_characters("<", " in dense array")
        type = self.parse_attribute()
        if not isinstance(type, AnyFloat) or not self.parse_optional_punctuation(":"):
            self._resume_from(start)
            return parse(self)
        values = self.parse_comma_separated_list(
            self.Delimiter.NONE, lambda: _parse_float(self, type)
        )
        self.parse_characters(">", " in dense array")
        return DenseArrayBase.from_list(type, values)

    journal.replace(AttrParser, "_parse_builtin_densearray_attr", parse_array)


def _parse_float(parser: AttrParser, type: AnyFloat) -> float:
    literal = parser._current_token.span
    value = parser.parse_integer() if literal.text.startswith("0x") else parser.parse_float()
    return _as_float(parser, value, literal, type)


class _NaN(float):
    """A NaN with its encoding, which a Python float does not keep."""

    type: AnyFloat
    encoding: bytes


def nan_payloads() -> None:
    """Keeps the sign, payload and quiet bit of a NaN that is narrower than `f64`."""
    _keep_nans(builtin.Float16Type)
    _keep_nans(builtin.BFloat16Type)
    _keep_nans(builtin.Float32Type)
    _keep_nans(builtin.ReducedPrecisionFloatType)
    is_same_double = builtin.FloatData.__eq__

    def is_same(self: builtin.FloatData, other: Any) -> bool:
        if not is_same_double(self, other):
            return False
        return getattr(self.data, "encoding", None) == getattr(other.data, "encoding", None)

    journal.replace(builtin.FloatData, "__eq__", is_same)


def _keep_nans(float_class: Any) -> None:
    pack, unpack, iter_unpack = float_class.pack, float_class.unpack, float_class.iter_unpack

    def pack_exactly(self: AnyFloat, values: Sequence[float]) -> bytes:
        if _NaN not in map(type, values):
            return pack(self, values)
        return b"".join(
            value.encoding if type(value) is _NaN and value.type == self else pack(self, (value,))
            for value in values
        )

    def unpack_exactly(self: AnyFloat, buffer: bytes, num: int) -> tuple[float, ...]:
        values = unpack(self, buffer, num)
        return tuple(iter_exactly(self, buffer)) if any(map(isnan, values)) else values

    def iter_exactly(self: AnyFloat, buffer: bytes) -> Iterator[float]:
        values = enumerate(iter_unpack(self, buffer))
        return (_encoded(x, index, buffer, self) if isnan(x) else x for index, x in values)

    journal.replace(float_class, "pack", pack_exactly)
    journal.replace(float_class, "unpack", unpack_exactly)
    journal.replace(float_class, "iter_unpack", iter_exactly)


def _encoded(value: float, index: int, buffer: bytes, type: AnyFloat) -> _NaN:
    size = type.compile_time_size
    nan = _NaN(value)
    nan.type, nan.encoding = type, bytes(buffer[index * size : (index + 1) * size])
    return nan


def wide_floats() -> None:
    """xDSL cannot print an `f80` or an `f128`. Like MLIR, it reads a decimal one as an `f64`."""
    print_float = Printer.print_float

    def print_any_float(self: Printer, value: float, type: AnyFloat) -> None:
        if type.bitwidth <= 64:
            return print_float(self, value, type)
        short = f"{value:.6e}"
        self.print_string(short if float(short) == value else f"{value:.17e}")

    journal.replace(Printer, "print_float", print_any_float)
