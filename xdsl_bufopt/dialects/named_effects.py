"""
Makes xDSL's `get_effects` name buffers, without changing what `dce` and `cse` do.

Those passes leave an op alone if its effects are unknown or if it allocates something unnamed.
An op of xDSL's that was kept for either reason gets a matching effect on `PinnedResource`.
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
    """Stands for no memory. An effect on it only keeps an op from being erased or merged."""

    def name(self) -> str:
        return "<Pinned>"


class NamedEffects(MemoryEffect):
    """Reports the op's `BufferEffects` to xDSL."""

    @classmethod
    def get_effects(cls, op: Operation) -> frozenset[EffectInstance] | None:
        stated = trait_of(op, BufferEffects)
        return None if stated is None else frozenset(stated.effects(op))


class _PinnedAllocation(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, resource=PinnedResource())}


class _PinnedWrite(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.WRITE, resource=PinnedResource())}


def name_effects(op: type[Operation], effects: BufferEffects, *traits: OpTrait) -> None:
    """Replaces the unnamed effects of one of xDSL's ops by `effects`, and adds `traits`."""
    if op.has_trait(NoMemoryEffect):
        add_traits(op, effects, *traits)
        return
    if op.has_trait(MemoryAllocEffect):
        traits = (*traits, _PinnedAllocation())
    elif not op.has_trait(MemoryEffect):
        traits = (*traits, _PinnedWrite())
    add_traits(op, effects, NamedEffects(), *traits, without=(MemoryEffect,))
