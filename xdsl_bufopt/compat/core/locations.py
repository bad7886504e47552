"""Repairs to `loc(...)`."""

import re
from typing import Any

from xdsl.dialects.builtin import FileLineColLoc, FusedLoc, IntAttr, LocationAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.parser import AttrParser, Parser
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_bufopt.compat import journal

_ALIAS_DEFINITION = r"(?m)^[ \t]*([#!][\w$.-]+)\s*="


def later_aliases() -> None:
    """Reads a location alias that is defined further down, where MLIR prints most of them."""
    parse = AttrParser._parse_location

    def parse_location(self: AttrParser) -> LocationAttr:
        token = self._current_token
        if token.kind is not MLIRTokenKind.HASH_IDENT or token.text in self.attribute_aliases:
            return parse(self)
        location = _all_aliases(self).get(token.text)
        if not isinstance(location, LocationAttr):
            return parse(self)
        self._resume_from(token.span.end)
        return location

    journal.replace(AttrParser, "_parse_location", parse_location)


def _all_aliases(parser: AttrParser) -> dict[str, Attribute]:
    """Reads ahead once, leaving the parser as it was."""
    if (aliases := vars(parser).get("_all_aliases")) is not None:
        return aliases
    position, so_far = parser.pos, parser.attribute_aliases
    aliases = vars(parser)["_all_aliases"] = parser.attribute_aliases = dict(so_far)
    for definition in re.compile(_ALIAS_DEFINITION).finditer(parser.lexer.input.content, position):
        parser._resume_from(definition.end())
        aliases[definition[1]] = parser.parse_attribute()
    parser.attribute_aliases = so_far
    parser._resume_from(position)
    return aliases


def argument_locations() -> None:
    """Reads the location of an argument that has no type, as in `affine.for %i loc(...) = 0`."""
    parse = Parser.parse_optional_argument

    def parse_optional_argument(self: Parser, expect_type: bool = True) -> Any:
        argument = parse(self, expect_type)
        if argument is None or expect_type or (location := self.parse_optional_location()) is None:
            return argument
        return _LocatedArgument(argument.name, location)

    journal.replace(Parser, "parse_optional_argument", parse_optional_argument)


class _LocatedArgument(Parser.UnresolvedArgument):
    def __init__(self, name: Span, location: LocationAttr) -> None:
        super().__init__(name)
        self.location = location

    def resolve(self, type: Attribute) -> Parser.Argument:
        return Parser.Argument(self.name, type, self.location)


def location_forms() -> None:
    """Reads `fused<metadata>[...]`, a line with no column, and a range, which keeps its start."""
    parse = AttrParser._parse_location

    def parse_location(self: AttrParser) -> LocationAttr:
        start = self.pos
        if self.parse_optional_keyword("fused") and self.parse_optional_punctuation("<"):
            metadata = self.parse_attribute()
            self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(tuple(parts), metadata)
        if self.pos == start and (location := _parse_optional_file_location(self)) is not None:
            return location
        if self.pos != start:
            self._resume_from(start)
        return parse(self)

    journal.replace(AttrParser, "_parse_location", parse_location)


def _parse_optional_file_location(parser: AttrParser) -> FileLineColLoc | None:
    file = parser.parse_optional_str_literal()
    if file is None or not parser.parse_optional_punctuation(":"):
        return None
    line = parser.parse_integer(False, False)
    column = parser.parse_integer(False, False) if parser.parse_optional_punctuation(":") else 0
    if parser.parse_optional_keyword("to"):
        parser.parse_optional_integer(False, False)
        parser.parse_punctuation(":")
        parser.parse_integer(False, False)
    return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))
