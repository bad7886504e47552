"""The references to symbols that an attribute holds, at any depth."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, SymbolRefAttr, UnregisteredAttr
from xdsl.ir import Attribute, Data, ParametrizedAttribute

_NAME = re.compile(r'@(?:([\w$.]+)|"([^"]*)")')
_REFERENCE = re.compile(rf"{_NAME.pattern}(?:\s*::\s*{_NAME.pattern})*")


def references_in(attributes: Iterable[Attribute]) -> Iterator[SymbolRefAttr]:
    pending: list[Any] = [each for each in attributes if _may_hold_references(type(each))]
    while pending:
        item = pending.pop()
        if isinstance(item, SymbolRefAttr):
            yield item
        elif isinstance(item, UnregisteredAttr):
            pending += map(_parsed, _REFERENCE.finditer(item.value.data))
        else:
            pending += _parts_of(item)


def with_references(item: Any, change: Callable[[SymbolRefAttr], SymbolRefAttr]) -> Any:
    """The attribute, with each reference replaced by what `change` gives for it."""
    if isinstance(item, SymbolRefAttr):
        return change(item)
    if isinstance(item, UnregisteredAttr):
        return _with_references_in_text(item, change)
    parts = _parts_of(item)
    if (new := tuple(with_references(part, change) for part in parts)) == parts:
        return item
    kind: Any = type(item)
    if isinstance(item, Attribute):
        return kind.new(new[0] if isinstance(item, Data) else new)
    if isinstance(item, Mapping):
        return kind(zip(item, new))
    return getattr(kind, "_make", kind)(new)


def _parts_of(item: Any) -> tuple[Any, ...]:
    """Of an attribute, or of a collection that one holds."""
    if not isinstance(item, Attribute):
        if isinstance(item, Mapping):
            return tuple(item.values())
        return tuple(item) if isinstance(item, tuple | list | frozenset) else ()
    if not _may_hold_references(type(item)):
        return ()
    if isinstance(item, Data):
        return (item.data,)
    return item.parameters if isinstance(item, ParametrizedAttribute) else ()


@lru_cache(maxsize=256)
def _may_hold_references(kind: type[Attribute]) -> bool:
    """The other builtin attributes are common, and hold none."""
    holders = (SymbolRefAttr, UnregisteredAttr, ArrayAttr, DictionaryAttr)
    return issubclass(kind, holders) or "." in kind.name


def _parsed(reference: re.Match[str]) -> SymbolRefAttr:
    root, *nested = (bare or quoted for bare, quoted in _NAME.findall(reference[0]))
    return SymbolRefAttr(root, nested)


def _with_references_in_text(
    attribute: UnregisteredAttr, change: Callable[[SymbolRefAttr], SymbolRefAttr]
) -> UnregisteredAttr:
    def changed(reference: re.Match[str]) -> str:
        new = change(old := _parsed(reference))
        return reference[0] if new == old else str(new)

    text = _REFERENCE.sub(changed, attribute.value.data)
    return type(attribute)(attribute.attr_name, attribute.is_type, attribute.is_opaque, text)
