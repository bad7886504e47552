"""Constant-time trait lookup. xDSL's own scans every trait of the op with `isinstance`."""

from typing import Any, TypeVar

from xdsl.ir import Operation
from xdsl.traits import OpTrait

TraitT = TypeVar("TraitT", bound=OpTrait)

# Keyed by the set of traits, which `add_trait` replaces, so an entry never goes stale.
_found: dict[tuple[frozenset[OpTrait], type[OpTrait]], Any] = {}


def trait_of(op: Operation, kind: type[TraitT]) -> TraitT | None:
    """The op's trait of this kind, if it has one."""
    key = (op.traits.traits, kind)
    try:
        return _found[key]
    except KeyError:
        trait = _found[key] = op.get_trait(kind)
        return trait


def has(op: Operation, kind: type[OpTrait]) -> bool:
    return trait_of(op, kind) is not None
