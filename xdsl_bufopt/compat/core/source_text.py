"""Repairs to how a file's characters and string literals are read."""

import re

from xdsl.context import Context
from xdsl.parser import BaseParser, Parser
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind, StringLiteral

from xdsl_bufopt.compat import journal
from xdsl_bufopt.support.errors import BufoptError

_start_parser = Parser.__init__


def refuse_binary(text: str, name: str) -> None:
    """Bytecode has a magic number. UTF-16 has a byte-order mark, or a zero byte at the start."""
    if text.startswith(("ML\udcefR", "\udcff\udcfe", "\udcfe\udcff")) or "\0" in text[:2]:
        raise BufoptError(f"{name} is not MLIR text in UTF-8; bytecode and UTF-16 are not read")


def encoding() -> None:
    """Skips a byte-order mark, and lets comments hold any bytes."""

    def start(self: Parser, ctx: Context, input: str | bytes, name: str = "<unknown>") -> None:
        text = input.decode(errors="surrogateescape") if isinstance(input, bytes) else input
        refuse_binary(text, name)
        _start_parser(self, ctx, text.removeprefix("\ufeff"), name)

    journal.replace(Parser, "__init__", start)


def comment_ends() -> None:
    """A lone carriage return ends a comment, as in MLIR. xDSL skips the rest of such a file."""
    journal.replace(MLIRLexer, "_whitespace_regex", re.compile(r"\s*(?://[^\n\r]*\s*)*", re.ASCII))


def unclosed_strings() -> None:
    """xDSL's pattern takes exponential time to find that a string has no closing quote."""
    plain = r'[^"\\\n\v\f]*'
    escape = r'\\(?:["nt\\]|[0-9A-Fa-f]{2})'
    journal.replace(
        MLIRLexer, "_unescaped_characters_regex", re.compile(f'"{plain}(?:{escape}{plain})*"')
    )


def escaped_text() -> None:
    """MLIR prints non-ASCII text as escapes, which xDSL takes for bytes, not for a string."""
    kinds = (MLIRTokenKind.STRING_LIT, MLIRTokenKind.BYTES_LIT)

    def parse_optional_str_literal(self: BaseParser) -> str | None:
        token = self._current_token
        if token.kind not in kinds:
            return None
        try:
            text = StringLiteral.from_span(token.span).string_contents
        except UnicodeDecodeError:
            return None
        self._resume_from(token.span.end)
        return text

    journal.replace(BaseParser, "parse_optional_str_literal", parse_optional_str_literal)
