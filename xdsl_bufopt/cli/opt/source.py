"""Splits the input into parts, and reads a part so that each op knows where it stood."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import (
    FileLineColLoc,
    IntAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
    UnregisteredOp,
)
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from xdsl_bufopt.compat.core.modules import forget_resources
from xdsl_bufopt.compat.core.verbatim import VerbatimParser

_RESULTS = re.compile(r"(?:%(?:[^=/]|//.*+)*+=(?:\s|//.*)*)?")


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass
class Part:
    text: str
    start: Place
    places: dict[Operation, Place] = field(default_factory=dict)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def place_at(self, offset: int) -> Place:
        row = bisect_right(self._line_starts, offset) - 1
        column = offset - self._line_starts[row] + (1 if row else self.start.column)
        return Place(self.start.file, self.start.line + row, column)

    def place_of(self, op: Operation | None) -> Place:
        """An op that a pass has made stands where the nearest op around it stood."""
        while op is not None:
            if op in self.places:
                return self.places[op]
            if isinstance(at := op.location, FileLineColLoc):
                return Place(at.filename.data, at.line.data, at.column.data)
            op = op.parent_op()
        return self.start

    def line_at(self, place: Place) -> str | None:
        row = place.line - self.start.line
        if place.file != self.start.file or not 0 <= row < len(self._line_starts):
            return None
        line = self.text[self._line_starts[row] :].partition("\n")[0].rstrip("\r")
        return line if row else " " * (self.start.column - 1) + line


def split(text: str, name: str, marker: str | None) -> list[Part]:
    text = text.removeprefix("\ufeff")
    whole = Part(text, Place(name, 1, 1))
    if marker is None:
        return [whole]
    # The dashes of a longer rule are no part of the program that follows.
    markers = list(re.finditer(f"{re.escape(marker)}-*", text))
    starts = [0, *(found.end() for found in markers)]
    ends = [*(found.start() for found in markers), len(text)]
    return [Part(text[start:end], whole.place_at(start)) for start, end in zip(starts, ends)]


@contextmanager
def parsed(parser: Parser) -> Iterator[ModuleOp]:
    """
    The module, whose resources last until the end. xDSL would keep them as long as the process, and
    rename those of a later part, or of a second reading, that have the same names.
    """
    try:
        yield parser.parse_module()
    finally:
        forget_resources(parser)


class LocatingParser(VerbatimParser):
    """Gives an op without a `loc(...)` the place of its name, which its clones then share."""

    def __init__(self, ctx: Context, part: Part) -> None:
        super().__init__(ctx, part.text, part.start.file)
        self.part = part
        self.file = StringAttr(part.start.file)
        self.after_location = self.name_start = -1

    def parse_optional_location(self) -> LocationAttr | None:
        if (location := super().parse_optional_location()) is not None:
            self.after_location = self.pos
        return location

    def _get_op_by_name(self, name: str) -> type[Operation]:
        """xDSL would point at the token after an unknown name."""
        is_generic = self.part.text.startswith('"', self.name_start)
        try:
            op_class = super()._get_op_by_name(name)
        except ParseError:
            op_class = None
        if op_class is None and is_generic:
            why = f"the op '{name}' is unknown; --allow-unregistered-dialect would keep it"
            self.raise_error(why, self.name_start)
        if op_class is None or (issubclass(op_class, UnregisteredOp) and not is_generic):
            why = f"the op '{name}' is unknown, so only its generic form can be read"
            self.raise_error(why, self.name_start)
        return op_class

    def parse_operation(self) -> Operation:
        results = _RESULTS.match(self.part.text, self.pos)
        assert results is not None
        start = self.name_start = results.end()
        op = super().parse_operation()
        place = self.part.places[op] = self.part.place_at(start)
        if self.after_location != self.pos:
            op.location = FileLineColLoc(self.file, IntAttr(place.line), IntAttr(place.column))
        return op
