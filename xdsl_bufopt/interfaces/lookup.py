"""Constant-time trait lookup. xDSL's own scans every trait of the op with `isinstance`."""

# pyright: reportPrivateUsage=false

from typing import Any, TypeVar
from weakref import finalize

from xdsl.ir import Operation
from xdsl.traits import OpTrait

TraitT = TypeVar("TraitT", bound=OpTrait)

# Keyed by the set of traits, which `add_trait` replaces, so an entry never goes stale. It is the
# set's identity that counts, since to compare the equal sets of two ops would compare each trait.
# The set is read past its property, which would double the cost. Until it is made, it is `None`.
_found: dict[int, dict[type[OpTrait], Any]] = {}


def trait_of(op: Operation, kind: type[TraitT]) -> TraitT | None:
    """The op's trait of this kind, if it has one."""
    try:
        return _found[id(op.traits._traits)][kind]
    except KeyError:
        return _look_up(op, kind)


def has(op: Operation, kind: type[OpTrait]) -> bool:
    # No function is called more often, so this one does not call `trait_of`.
    try:
        return _found[id(op.traits._traits)][kind] is not None
    except KeyError:
        return _look_up(op, kind) is not None


def _look_up(op: Operation, kind: type[TraitT]) -> TraitT | None:
    if (key := id(traits := op.traits.traits)) not in _found:
        _found[key] = {}
        finalize(traits, _found.pop, key)
    trait = _found[key][kind] = op.get_trait(kind)
    return trait
