"""
Effects that several dialects state.

`with_named_effects` makes xDSL's `get_effects` name buffers, without changing what its passes do.
Those passes know no aliasing: they take an effect on one value to leave all others alone. So each
named access comes with an unnamed one on `PinnedResource`. They also keep an op whose effects are
unknown or that allocates something unnamed, and such an op gets pinned effects that say as much.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.traits import (
    EffectInstance,
    MemoryAllocEffect,
    MemoryEffect,
    MemoryEffectKind,
    NoMemoryEffect,
    Resource,
)

from xdsl_bufopt.dialects.common.table import Row, Without
from xdsl_bufopt.interfaces.effects import BufferEffects
from xdsl_bufopt.interfaces.lookup import trait_of


@dataclass(frozen=True)
class PinnedResource(Resource):
    """Stands for no memory. An effect on it only holds back xDSL's passes."""

    def name(self) -> str:
        return "<Pinned>"


def _pinned(*kinds: MemoryEffectKind) -> set[EffectInstance]:
    return {EffectInstance(kind, resource=PinnedResource()) for kind in kinds}


class NamedEffects(MemoryEffect):
    """Reports the op's `BufferEffects` to xDSL."""

    @classmethod
    def get_effects(cls, op: Operation) -> frozenset[EffectInstance] | None:
        if (stated := trait_of(op, BufferEffects)) is None:
            return None
        named = frozenset(stated.effects(op))
        return named | _pinned(*{effect.kind for effect in named} - {MemoryEffectKind.ALLOC})


class _PinnedAllocation(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return _pinned(MemoryEffectKind.ALLOC)


class _PinnedAccess(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return _pinned(MemoryEffectKind.READ, MemoryEffectKind.WRITE)


def _naming(op: type[Operation]) -> Row:
    """What replaces the unnamed effects of one of xDSL's ops by its `BufferEffects`."""
    if op.has_trait(NoMemoryEffect):
        return []
    row = [Without(MemoryEffect), NamedEffects()]
    if op.has_trait(MemoryAllocEffect):
        return [*row, _PinnedAllocation()]
    return row if op.has_trait(MemoryEffect) else [*row, _PinnedAccess()]


def with_named_effects(table: dict[type[Operation], Row]) -> dict[type[Operation], Row]:
    return {op: [*row, *_naming(op)] for op, row in table.items()}


@dataclass(frozen=True)
class OutsideWorld(Resource):
    def name(self) -> str:
        return "<Outside>"


class Observable(BufferEffects):
    """The op prints or aborts, so it may be neither dropped nor made conditional."""

    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        return (EffectInstance(MemoryEffectKind.WRITE, None, OutsideWorld()),)
