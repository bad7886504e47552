"""
Makes a large constant of one repeated value cost almost nothing.

xDSL holds every constant as its bytes. Here a large splat's `BytesAttr` holds one element and a
count, and works out its `data` when something first asks. Reading, comparing and printing do not.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from math import prod
from typing import Any
from weakref import ref

from xdsl.dialects.builtin import BytesAttr, TensorType
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr as Dense
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.lexer import Span

from xdsl_bufopt.compat import journal
from xdsl_bufopt.support.errors import TooLarge

MOST_BYTES = 2**31
_LARGE = 2**20
_HASHED = 4096
_RUN = "_run"
# A list, nothing, or a string that is longer than any one element.
_WRITTEN_OUT = re.compile(r'<\s*(\[|>|"0x\w{33})')


def expanded_size(parser: AttrParser, start: int, type: Any) -> int:
    """The bytes of a splat or sparse constant, whose text says nothing about what it costs."""
    size = prod(type.get_shape()) * type.element_type.compile_time_size
    if size > MOST_BYTES:
        raise TooLarge(
            Span(start, start + 1, parser.lexer.input),
            f"a constant of {type} takes {size} bytes, and the limit is {MOST_BYTES}",
        )
    return size


def _repeated(element: bytes, count: int) -> BytesAttr:
    if len(element) * count <= _LARGE:
        return BytesAttr(element * count)
    attribute = object.__new__(BytesAttr)
    vars(attribute)[_RUN] = element, count
    journal.on_undo(partial(_expand_if_alive, ref(attribute)))
    return attribute


def _expand_if_alive(reference: Callable[[], BytesAttr | None]) -> object:
    """Plain xDSL needs the bytes."""
    return getattr(reference(), "data", None)


def _run(attribute: BytesAttr) -> tuple[bytes, int]:
    """Some bytes, and how often they repeat."""
    return vars(attribute).get(_RUN) or (attribute.data, 1)


def _defer_bytes() -> None:
    def expand(self: BytesAttr, name: str) -> bytes:
        if name != "data" or _RUN not in vars(self):
            raise AttributeError(f"'BytesAttr' object has no attribute '{name}'")
        part, count = _run(self)
        return vars(self).setdefault("data", part * count)

    def equals(self: BytesAttr, other: object) -> bool:
        if not isinstance(other, BytesAttr):
            return NotImplemented
        ours, theirs = _run(self), _run(other)
        return ours == theirs if len(ours[0]) == len(theirs[0]) else self.data == other.data

    def hash_bytes(self: BytesAttr) -> int:
        part, count = _run(self)
        if (size := len(part) * count) <= _LARGE:
            return hash(part)
        return hash((size, (part * min(count, _HASHED))[:_HASHED]))

    journal.add(BytesAttr, "__getattr__", expand)
    journal.replace(BytesAttr, "__eq__", equals)
    journal.replace(BytesAttr, "__hash__", hash_bytes)


def _first(dense: Dense) -> Dense:
    element = dense.get_element_type()
    data = _run(dense.data)[0][: element.compile_time_size]
    return Dense(TensorType(element, [1]), BytesAttr(data))


def _is_deferred(dense: Dense) -> bool:
    """The bytes may have been given to a constant of another element type."""
    part, count = _run(dense.data)
    return count > 1 and len(part) == dense.get_element_type().compile_time_size


def _repeating(iterate: Callable[[Dense], Iterator[Any]]) -> Callable[[Dense], Iterator[Any]]:
    def elements(self: Dense) -> Iterator[Any]:
        if _is_deferred(self):
            return repeat(next(iterate(_first(self))), len(self))
        return iterate(self)

    return elements


def large_splats() -> None:
    """xDSL converts every element of a splat, both to read it and to print it."""
    parse, print_dense = AttrParser.parse_dense_int_or_fp_elements_attr, Dense.print_without_type
    is_splat = Dense.is_splat

    def parse_dense(self: AttrParser, type: Any) -> Dense:
        start = self.pos
        if not _WRITTEN_OUT.match(self.lexer.input.content, start):
            if (splat := _parse_optional_splat(self, type, parse)) is not None:
                return splat
            self._resume_from(start)
        return parse(self, type)

    def print_without_type(self: Dense, printer: Printer) -> None:
        print_dense(_first(self) if len(self) > 1 and self.is_splat() else self, printer)

    def length(self: Dense) -> int:
        part, count = _run(self.data)
        return len(part) * count // self.get_element_type().compile_time_size

    def has_one_value(self: Dense) -> bool:
        return _is_deferred(self) or is_splat(self)

    _defer_bytes()
    journal.replace(AttrParser, "parse_dense_int_or_fp_elements_attr", parse_dense)
    journal.replace(Dense, "print_without_type", print_without_type)
    journal.replace(Dense, "__len__", length)
    journal.replace(Dense, "is_splat", has_one_value)
    journal.replace(Dense, "iter_values", _repeating(Dense.iter_values))
    journal.replace(Dense, "iter_attrs", _repeating(Dense.iter_attrs))


def _parse_optional_splat(
    parser: AttrParser, type: Any, parse: Callable[[AttrParser, Any], Dense]
) -> Dense | None:
    start = parser.pos
    parser.parse_punctuation("<", " in dense attribute")
    if parser._current_token.text in ("[", ">"):
        return None
    if (string := parser.parse_optional_str_literal()) is None:
        parser._parse_tensor_literal_element()
    parser.parse_punctuation(">", " in dense attribute")
    if type is None:
        parser.parse_punctuation(":", " in dense attribute")
        type = parser._parse_dense_literal_type()
    element, end = type.element_type, parser.pos
    size = expanded_size(parser, start, type)
    # A short string may be all the elements of a small constant.
    may_be_all = string is not None and (
        size <= _LARGE or len(string) > len("0x") + 2 * element.compile_time_size
    )
    if may_be_all or not size:
        return None
    parser._resume_from(start)
    one = parse(parser, TensorType(element, [1])).data.data
    parser._resume_from(end)
    return Dense(type, _repeated(one, size // len(one)))
