"""Turns an exception into `file:line:column: error: message`."""

from typing import NamedTuple

from xdsl.ir import Operation
from xdsl.utils.exceptions import MultipleSpansParseError, ParseError

from xdsl_bufopt.cli.opt.source import Part, Place
from xdsl_bufopt.reading import summary
from xdsl_bufopt.support.error_lines import out_of_room
from xdsl_bufopt.support.errors import BufoptError

_LONGEST_LINE_SHOWN = 400
_OP_ARGUMENTS = {"verify": "self", "emit_error": "self", "match_and_rewrite": "op"}


class Diagnostic(NamedTuple):
    place: Place
    message: str

    def shown(self, part: Part) -> str:
        text = f"{self.place}: error: {self.message}\n"
        line = part.line_at(self.place)
        if not line or len(line) > _LONGEST_LINE_SHOWN or not "".join(line.split()).isprintable():
            return text
        indent = "".join(c if c == "\t" else " " for c in line[: self.place.column - 1])
        return f"{text}{line}\n{indent}^\n"


def diagnose(error: Exception, part: Part, context: str = "") -> Diagnostic:
    """`context` goes in front of the message."""
    if isinstance(error, ParseError) and error.span.input.content == part.text:
        span = error.span
        if isinstance(error, MultipleSpansParseError) and error.refs:
            span = error.refs[0][0]
        return Diagnostic(part.place_at(span.start), context + error.msg)
    op, message = _culprit(error)
    return Diagnostic(part.place_of(op), context + (out_of_room(error) or message))


def _culprit(error: Exception) -> tuple[Operation | None, str]:
    """xDSL's errors do not hold their op, but the verifier or pattern that raised them does."""
    op, message = None, summary(error)
    if isinstance(error, BufoptError) and error.at is not None:
        return error.at, message
    trace = error.__traceback__
    while trace is not None:
        function, values = trace.tb_frame.f_code.co_name, trace.tb_frame.f_locals
        if isinstance(found := values.get(_OP_ARGUMENTS.get(function, "")), Operation):
            op = found
            if function == "emit_error" and message not in (said := str(values.get("message"))):
                message = said
        trace = trace.tb_next
    return op, message
