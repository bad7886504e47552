"""MLIR's syntax for pipelines and for the options of a pass."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from xdsl_bufopt.support.errors import OptionError

MODULE, ANY = "builtin.module", "any"
_CLOSERS = {"{": "}", "(": ")", "[": "]", '"': '"', "'": "'"}
_ELEMENT = re.compile(r"([\w.$-]+)\s*(?:\{(.*)\}|\((.*)\))?", re.DOTALL)


class Request(NamedTuple):
    """A pass as it was asked for."""

    name: str
    options: str
    anchors: tuple[str, ...] = ()
    """The names of the ops that lead from the outermost module to where the pass runs."""

    def __str__(self) -> str:
        text = f"{self.name}{{{self.options}}}" if self.options else self.name
        return "".join(f"{anchor}(" for anchor in self.anchors) + text + ")" * len(self.anchors)


def read_pipeline(text: str) -> list[Request]:
    if not text.strip():
        return []
    whole = _ELEMENT.fullmatch(text.strip())
    if len(_split(text, ",")) != 1 or whole is None or whole[3] is None:
        raise OptionError(f"the pipeline must be wrapped in '{MODULE}(...)', but is '{text}'")
    if whole[1] not in (MODULE, ANY):
        raise OptionError(
            f"cannot run a '{whole[1]}' pipeline on '{MODULE}'; write '{MODULE}({text.strip()})'"
        )
    return list(_requests(whole[3], ()))


def _requests(text: str, anchors: tuple[str, ...]) -> Iterator[Request]:
    for element in _split(text, ","):
        if (parts := _ELEMENT.fullmatch(element)) is None:
            raise OptionError(f"'{element}' in the pipeline is not a pass, nor 'op(passes)'")
        name, options, nested = parts.groups()
        if nested is None:
            yield Request(name, (options or "").strip(), anchors)
        elif "." in name or name == ANY:
            yield from _requests(nested, (*anchors, name))
        else:
            raise OptionError(f"'{name}' in the pipeline is no op; options go in braces")


def read_option_texts(text: str) -> dict[str, list[str]]:
    """The items of each option in `flag size=1 names=a,b`. A bare flag has none."""
    options: dict[str, list[str]] = {}
    for option in _split(_unwrapped(text.strip(), "{"), " \t\r\n"):
        name, _, value = option.partition("=")
        items = _split(_unwrapped(value, "{\"'"), ",")
        options.setdefault(name, []).extend(_unwrapped(item, "{\"'") for item in items)
    return options


def _unwrapped(text: str, openers: str) -> str:
    is_wrapped = text and text[0] in openers and _end_of_group(text, 0) == len(text)
    return text[1:-1].strip() if is_wrapped else text


def _split(text: str, separators: str) -> list[str]:
    """The pieces that are not empty. Brackets and quotes hold a piece together."""
    pieces: list[str] = []
    start = at = 0
    while at < len(text):
        if text[at] in separators:
            pieces.append(text[start:at])
            start = at + 1
        elif text[at] in ")]}":
            raise OptionError(f"nothing opens the '{text[at]}' in '{text}'")
        at = _end_of_group(text, at) if text[at] in _CLOSERS else at + 1
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]


def _end_of_group(text: str, start: int) -> int:
    awaited = [_CLOSERS[text[start]]]
    for at in range(start + 1, len(text)):
        if text[at] == awaited[-1]:
            awaited.pop()
            if not awaited:
                return at + 1
        elif text[at] in _CLOSERS and awaited[-1] not in "\"'":
            awaited.append(_CLOSERS[text[at]])
    raise OptionError(f"a closing {awaited[-1]} is missing in '{text}'")
