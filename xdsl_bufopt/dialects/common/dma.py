"""What the DMA ops of `memref` and of `affine` have in common."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation
from xdsl.traits import EffectInstance

from xdsl_bufopt.dialects.common.formulas import affine_formulas
from xdsl_bufopt.dialects.common.table import Row
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork


def _tag_ticket(op: Operation) -> list[Ticket]:
    """The tag is the op's last buffer. Its indices follow it, maybe as the inputs of a map."""
    position = max(n for n, type in enumerate(op.operand_types) if is_buffer(type))
    tag, *rest = op.operands[position:]
    map = op.get_attr_or_prop("tag_map")
    if not isinstance(map, AffineMapAttr):
        return [Ticket("dma", (tag, *rest[: len(shape_of(tag))]), is_counted=True)]
    return [Ticket("dma", (tag, *affine_formulas(map.data, rest)), is_counted=True)]


class _Transfers(BufferEffects, StartsWork):
    """The op's three buffers are a source, a destination and a tag."""

    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        source, target, tag = (n for n, type in enumerate(op.operand_types) if is_buffer(type))
        return OperandEffects(reads=(source, tag), writes=(target, tag)).effects(op)

    def tickets(self, op: Operation) -> Sequence[Ticket]:
        return _tag_ticket(op)


class _AwaitsTag(WaitsForWork):
    def awaited(self, op: Operation) -> Sequence[Ticket]:
        return _tag_ticket(op)


DMA_START: Row = [_Transfers()]
DMA_WAIT: Row = [OperandEffects(reads=(0,), writes=(0,)), _AwaitsTag()]
