"""A parser that keeps the attributes and types of unknown dialects as they are written."""

import re

from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

_STARTS_WITH_NO_NAME = re.compile(r"<\s*[^\sA-Za-z_]")


@irdl_attr_definition(init=False)
class _VerbatimAttr(UnregisteredAttr):
    """Its name holds all of its text."""


@irdl_attr_definition(init=False)
class _VerbatimType(UnregisteredAttr, TypeAttribute):
    """Its name holds all of its text."""


class VerbatimParser(Parser):
    """xDSL refuses `#my<"text">` and `#my.a<1> : i32`, and drops the brackets of `!my.t<>`."""

    def _parse_extended_type_or_attribute(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, attr_or_dialect_name: str, is_type: bool
    ) -> Attribute:
        name, text, start = attr_or_dialect_name, self.lexer.input.content, self.pos
        has_body = self._current_token.kind is MLIRTokenKind.LESS
        if "." not in name and self._is_unknown(name) and _STARTS_WITH_NO_NAME.match(text, start):
            end = self._raw_scan_balanced(start + 1) + 1
            self._resume_from(end)
            attribute = _verbatim(name + text[start:end], is_type)
        else:
            attribute = super()._parse_extended_type_or_attribute(name, is_type)
            is_alias = "." not in name and not has_body
            if is_alias or not isinstance(attribute, UnregisteredAttr):
                return attribute
            if text.startswith("<>", start):
                attribute = _verbatim(f"{name}<>", is_type)
        if is_type or not self.parse_optional_punctuation(":"):
            return attribute
        return _verbatim(f"{str(attribute)[1:]} : {self.parse_type()}", is_type)

    def _is_unknown(self, dialect: str) -> bool:
        return self.ctx.allow_unregistered and dialect not in self.ctx.registered_dialect_names


def _verbatim(text: str, is_type: bool) -> Attribute:
    return (_VerbatimType if is_type else _VerbatimAttr)(text, is_type, False, "")
