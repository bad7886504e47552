"""What all of linalg's loop nests have in common."""

from abc import ABC
from collections.abc import Iterable, Sequence
from functools import cache

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.traits import EffectInstance, HasParent
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.dialects.linalg.scalars import element_type
from xdsl_bufopt.dialects.linalg.syntax import tensor_types
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.structured import Structured


def shape(value: SSAValue) -> tuple[int, ...]:
    """The sizes of a ranked tensor or buffer. Anything else counts as a scalar."""
    return value.type.get_shape() if isinstance(value.type, TensorType | MemRefType) else ()


@cache
def projection(loops: int, without: tuple[int, ...] = ()) -> AffineMap:
    """The map that lists the loops in order, but for those in `without`."""
    kept = tuple(AffineDimExpr(loop) for loop in range(loops) if loop not in without)
    return AffineMap(loops, 0, kept)


class LinalgStructured(Structured, ABC):
    """The body has an argument for each operand, and by default every loop is parallel."""

    def parallel_dims(self, op: Operation) -> Sequence[bool]:
        return (True,) * len(shape(op.operands[-1]))

    def body_arguments(self, op: Operation) -> Sequence[BlockArgument | None]:
        return op.regions[0].block.args


class StructuredEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        structured = trait_of(op, Structured)
        assert structured is not None
        inits = structured.inits(op)
        arguments = structured.body_arguments(op)
        # Plain xDSL gives its pooling op a body that ignores the accumulator.
        accumulates = isinstance(op, NamedOperation) and not all(structured.parallel_dims(op))
        reads = tuple(
            index
            for index, argument in enumerate(arguments)
            if accumulates or index not in inits or (argument and argument.first_use)
        )
        return OperandEffects(reads, tuple(inits)).effects(op)


class InStructuredOp(HasParent):
    """
    xDSL allows `linalg.index` only in `linalg.generic`.

    This is still a `HasParent`, by which passes know not to move the op into another region.
    """

    def __init__(self) -> None:
        super().__init__(ops.GenericOp)

    def verify(self, op: Operation) -> None:
        parent = op.parent_op()
        if parent is None or not has(parent, Structured):
            super().verify(op)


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
