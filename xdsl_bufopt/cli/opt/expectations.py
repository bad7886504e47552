"""Holds the diagnostics against comments such as `// expected-error @+1 {{some words}}`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl_bufopt.cli.opt.diagnostics import Diagnostic
from xdsl_bufopt.cli.opt.source import Part, Place

_COMMENT = re.compile(
    r"expected-(?P<kind>error|warning|remark|note)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)


class _Expectation(NamedTuple):
    comment: re.Match[str]
    place: Place
    line: int | None

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        if self.comment["kind"] != "error" or self.line != diagnostic.place.line:
            return False
        text = self.comment["text"]
        pieces = re.split(r"\{\{(.*?)\}\}", text) if self.comment["regex"] else [text]
        pattern = "".join(f"(?:{x})" if n % 2 else re.escape(x) for n, x in enumerate(pieces))
        return re.search(pattern, diagnostic.message) is not None


def mismatches(part: Part, found: Sequence[Diagnostic], *, only_expected: bool) -> list[Diagnostic]:
    unexpected, unmet = list(found), list[Diagnostic]()
    for expected in _expectations(part):
        what = f'expected {expected.comment["kind"]} "{expected.comment["text"]}"'
        try:
            unexpected.remove(next(filter(expected.is_met_by, unexpected)))
        except StopIteration:
            unmet.append(Diagnostic(expected.place, f"{what} was not produced"))
        except re.error as error:
            unmet.append(Diagnostic(expected.place, f"{what} has a bad pattern: {error}"))
    if only_expected:
        return unmet
    return [Diagnostic(at, f"unexpected error: {text}") for at, text in unexpected] + unmet


def _expectations(part: Part) -> Iterator[_Expectation]:
    comments = [_COMMENT.search(line) for line in part.text.split("\n")]
    for row, comment in enumerate(comments):
        if comment is None:
            continue
        where, target = comment["where"] or "+0", row
        if where in ("above", "below"):
            while 0 <= target < len(comments) and comments[target] is not None:
                target += 1 if where == "below" else -1
        elif where != "unknown":
            target += int(where)
        place = Place(part.start.file, part.start.line + row, comment.start() + 1)
        yield _Expectation(comment, place, None if where == "unknown" else part.start.line + target)
