"""What all of linalg's loop nests have in common."""

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.dialects.linalg import ops
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.linalg.scalars import element_type
from xdsl_bufopt.compat.linalg.syntax import tensor_types
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor


def shape(value: SSAValue) -> tuple[int, ...]:
    """The sizes of a ranked tensor or buffer. Anything else counts as a scalar."""
    return value.type.get_shape() if isinstance(value.type, TensorType | MemRefType) else ()


@cache
def projection(loops: int, without: tuple[int, ...] = ()) -> AffineMap:
    """The map that lists the loops in order, but for those in `without`."""
    kept = tuple(AffineDimExpr(loop) for loop in range(loops) if loop not in without)
    return AffineMap(loops, 0, kept)


def verify_results(op: Operation, inits: Sequence[SSAValue]) -> None:
    types = op.operand_types
    if any(map(is_tensor, types)) and any(map(is_buffer, types)):
        raise VerifyException("expected to have pure tensor or buffer semantics")
    if list(op.result_types) != tensor_types(inits):
        raise VerifyException("expected one result for each tensor in 'outs', of the same type")


def verify_body(op: Operation, inits: Sequence[SSAValue]) -> None:
    block = op.regions[0].block
    if list(block.arg_types) != [element_type(type) for type in op.operand_types]:
        raise VerifyException("expected a body argument for each operand, of its element type")
    last = block.last_op
    expected = [element_type(init.type) for init in inits]
    if not isinstance(last, ops.YieldOp) or list(last.operand_types) != expected:
        raise VerifyException("expected the body to yield an element for each operand in 'outs'")
