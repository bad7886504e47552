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

from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation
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
from xdsl_bufopt.support.errors import BufoptError, OptionError

_ACCESSES = (MemoryEffectKind.READ, MemoryEffectKind.WRITE, MemoryEffectKind.FREE)


class BufferEffects(OpTrait, ABC):
    """What the op itself does to memory. Whatever its regions hold happens as well."""

    @abstractmethod
    def effects(self, op: Operation) -> Iterable[EffectInstance]: ...


@dataclass(frozen=True)
class OperandEffects(BufferEffects):
    """
    Effects on the given operands, where those are buffers. An operand is given by its index, or
    by its name in the op's definition, which stands for all of a variadic or optional one. With
    no arguments it says that the op has no effect of its own.
    """

    reads: tuple[int | str, ...] = ()
    writes: tuple[int | str, ...] = ()
    frees: tuple[int | str, ...] = ()
    allocates: bool = False
    """Whether the op's buffer results are new."""

    def __post_init__(self) -> None:
        for given in (self.reads, self.writes, self.frees):
            if isinstance(given, str):
                raise OptionError(f'OperandEffects takes tuples: write ("{given}",)')

    def verify(self, op: Operation) -> None:
        """Finds a wrong name before any pass has changed the program."""
        for operand in (*self.reads, *self.writes, *self.frees):
            if isinstance(operand, str):
                _check_name(type(op), operand)

    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        for kind, operands in zip(_ACCESSES, (self.reads, self.writes, self.frees)):
            for operand in operands:
                for value in _values_of(op, operand):
                    if is_buffer(value.type):
                        yield EffectInstance(kind, value)
        if self.allocates:
            for result in op.results:
                if is_buffer(result.type):
                    yield EffectInstance(MemoryEffectKind.ALLOC, result)


def _values_of(op: Operation, operand: int | str) -> Iterable[SSAValue]:
    if not isinstance(operand, str):
        return (op.operands[operand],)
    _check_name(type(op), operand)
    named: SSAValue | Iterable[SSAValue] | None = getattr(op, operand)
    return (named,) if isinstance(named, SSAValue) else named or ()


@cache
def _check_name(op_class: type[Operation], name: str) -> None:
    defined = op_class.get_irdl_definition().operands if issubclass(op_class, IRDLOperation) else ()
    if name not in (names := dict(defined)):
        raise BufoptError(
            f"OperandEffects of {op_class.name} names '{name}', which is none of its operands: "
            + (", ".join(names) or "it has none with a name")
        )


def own_effects(op: Operation) -> list[EffectInstance] | None:
    """The op's effects, leaving out those of its regions. `None` if they are unknown."""
    if (stated := trait_of(op, BufferEffects)) is not None:
        return list(stated.effects(op))
    if not has(op, MemoryEffect) or not is_trusted(op):
        implied = _implied_effects(op)
        return implied and list(implied.effects(op))
    found: list[EffectInstance] = []
    for trait in _own_traits(type(op), op.traits.traits):
        if (effects := trait.get_effects(op)) is None:
            return None
        found.extend(effects)
    return found


@cache
def _own_traits(_: type[Operation], traits: frozenset[OpTrait]) -> list[MemoryEffect]:
    """The class is in the key so that the equal sets of two classes are never compared."""
    stating = (trait for trait in traits if isinstance(trait, MemoryEffect))
    return [trait for trait in stating if not isinstance(trait, RecursiveMemoryEffect)]


def has_known_effects(op: Operation) -> bool:
    return has(op, BufferEffects) or own_effects(op) is not None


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
