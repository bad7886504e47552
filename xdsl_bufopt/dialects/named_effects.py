"""
Makes xDSL's `get_effects` name buffers, without changing what xDSL's passes do.

Those passes know no aliasing: they take an effect on one value to leave all others alone. So each
named access comes with an unnamed one on `PinnedResource`. They also keep an op whose effects are
unknown or that allocates something unnamed, and such an op gets pinned effects that say as much.
"""

from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.traits import (
    EffectInstance,
    MemoryAllocEffect,
    MemoryEffect,
    MemoryEffectKind,
    NoMemoryEffect,
    OpTrait,
    Resource,
)

from xdsl_bufopt.dialects.completion import add_traits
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


def name_effects(op: type[Operation], effects: BufferEffects, *traits: OpTrait) -> None:
    """Replaces the unnamed effects of one of xDSL's ops by `effects`, and adds `traits`."""
    if op.has_trait(NoMemoryEffect):
        add_traits(op, effects, *traits)
        return
    if op.has_trait(MemoryAllocEffect):
        traits = (*traits, _PinnedAllocation())
    elif not op.has_trait(MemoryEffect):
        traits = (*traits, _PinnedAccess())
    add_traits(op, effects, NamedEffects(), *traits, without=(MemoryEffect,))
