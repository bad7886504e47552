"""
Memory effects that name their buffer.

xDSL's `dce` and `cse` act on `MemoryEffect`, so attaching that trait to an op of xDSL's changes
what those passes do to existing programs. `BufferEffects` states the same facts to our analyses
alone. An op of a user's own dialect needs only `MemoryEffect`. `trust.py` says when that
trait counts on an op of xDSL's.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from xdsl.ir import Operation
from xdsl.traits import (
    EffectInstance,
    MemoryEffect,
    MemoryEffectKind,
    OpTrait,
    RecursiveMemoryEffect,
)

from xdsl_bufopt.interfaces.allocation import Allocation, Deallocation
from xdsl_bufopt.interfaces.buffers import BufferCopy, is_buffer
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.trust import is_trusted


class BufferEffects(OpTrait, ABC):
    """What the op itself does to memory. Whatever its regions hold happens as well."""

    @abstractmethod
    def effects(self, op: Operation) -> Iterable[EffectInstance]: ...


@dataclass(frozen=True)
class OperandEffects(BufferEffects):
    """
    Effects on the operands with the given indices, where those are buffers. With no arguments
    it says that the op has no effect of its own.
    """

    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    frees: tuple[int, ...] = ()
    allocates: bool = False
    """Whether the op's buffer results are new."""

    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        operands = op.operands
        for kind, indices in (
            (MemoryEffectKind.READ, self.reads),
            (MemoryEffectKind.WRITE, self.writes),
            (MemoryEffectKind.FREE, self.frees),
        ):
            for index in indices:
                if is_buffer(operands[index].type):
                    yield EffectInstance(kind, operands[index])
        if self.allocates:
            for result in op.results:
                if is_buffer(result.type):
                    yield EffectInstance(MemoryEffectKind.ALLOC, result)


def own_effects(op: Operation) -> list[EffectInstance] | None:
    """The op's effects, leaving out those of its regions. `None` if they are unknown."""
    if (stated := trait_of(op, BufferEffects)) is not None:
        return list(stated.effects(op))
    if not has(op, MemoryEffect) or not is_trusted(op):
        implied = _implied_effects(op)
        return implied and list(implied.effects(op))
    found: list[EffectInstance] = []
    for trait in _own_traits(op.traits.traits):
        if (effects := trait.get_effects(op)) is None:
            return None
        found.extend(effects)
    return found


@cache
def _own_traits(traits: frozenset[OpTrait]) -> list[MemoryEffect]:
    stating = (trait for trait in traits if isinstance(trait, MemoryEffect))
    return [trait for trait in stating if not isinstance(trait, RecursiveMemoryEffect)]


def _implied_effects(op: Operation) -> OperandEffects | None:
    """Those of an op whose trait says that it does nothing else."""
    if (copy := trait_of(op, BufferCopy)) is not None:
        written = () if copy.destination is None else (copy.destination,)
        return OperandEffects((copy.source,), written, allocates=not written)
    if has(op, Deallocation):
        return OperandEffects(frees=(0,))
    return OperandEffects(allocates=True) if has(op, Allocation) else None


def frees_memory(op: Operation) -> bool:
    return any(effect.kind is MemoryEffectKind.FREE for effect in own_effects(op) or ())
