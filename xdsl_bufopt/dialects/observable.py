"""The effect of an op that is seen from outside the program and touches no buffer."""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.traits import EffectInstance, MemoryEffectKind, Resource

from xdsl_bufopt.interfaces.effects import BufferEffects


@dataclass(frozen=True)
class OutsideWorld(Resource):
    def name(self) -> str:
        return "<Outside>"


class Observable(BufferEffects):
    """The op prints or aborts, so it may be neither dropped nor made conditional."""

    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        return (EffectInstance(MemoryEffectKind.WRITE, None, OutsideWorld()),)
