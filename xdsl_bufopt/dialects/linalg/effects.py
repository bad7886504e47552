"""What linalg's ops do to their buffers."""

from collections.abc import Iterable

from xdsl.dialects.linalg import Linalg, ops
from xdsl.dialects.linalg.abstract_ops import (
    ConvOperation,
    LinalgStructuredOperation,
    PoolingOperation,
)
from xdsl.ir import Operation
from xdsl.traits import EffectInstance

from xdsl_bufopt.dialects.completion import add_traits
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects

# These accumulate by definition, whatever body xDSL has made up for them.
_ACCUMULATING = (ConvOperation, PoolingOperation, ops.MatmulOp, ops.QuantizedMatmulOp)


def reads_output(op: LinalgStructuredOperation, operand: int) -> bool:
    """Whether the op uses what the `outs` operand with this operand index held before."""
    body = op.regions[0].first_block
    if isinstance(op, _ACCUMULATING) or body is None or len(body.args) != len(op.operands):
        return True
    return body.args[operand].first_use is not None


class StructuredEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        assert isinstance(op, LinalgStructuredOperation)
        inputs = range(len(op.inputs))
        outputs = range(len(inputs), len(op.operands))
        reads = (*inputs, *(index for index in outputs if reads_output(op, index)))
        return OperandEffects(reads, tuple(outputs)).effects(op)


def attach() -> None:
    for op in Linalg.operations:
        if issubclass(op, LinalgStructuredOperation):
            add_traits(op, StructuredEffects())
    add_traits(ops.BroadcastOp, OperandEffects(reads=(0,), writes=(1,)))
    add_traits(ops.ReduceOp, OperandEffects(reads=(0, 1), writes=(1,)))
    add_traits(ops.IndexOp, OperandEffects())
    add_traits(ops.YieldOp, OperandEffects())
