"""Lets `canonicalize` remove a conversion between a tensor and a buffer that undoes another."""

from xdsl.dialects import memref
from xdsl.dialects.bufferization import ToBufferOp, ToTensorOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import MemoryEffectKind

from xdsl_bufopt import dialects
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.bufferization import ToTensor, may_be_written
from xdsl_bufopt.interfaces.bufferization import ResultStorage
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.views import base_of

dialects.load("memref")


class FoldBufferRoundTrip(RewritePattern):
    """`to_buffer(to_tensor(%m))` is `%m`, unless a write to either would then change the other."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ToBufferOp, rewriter: PatternRewriter) -> None:
        if not isinstance(first := op.tensor.owner, ToTensorOp):
            return
        buffer, type = first.memref, layouts.type_of(op.memref)
        if ToTensor().storage(first.tensor) is ResultStorage.EXTERNAL:
            # Any other user might overwrite the buffer, or see a write to it.
            is_safe = op.tensor.has_one_use() and (first.parent is op.parent or _is_only_read(op))
        else:
            is_safe = _is_only_read(op)
        if not is_safe or not layouts.can_cast(layouts.type_of(buffer), type):
            return
        if _is_stored_to_between(first, op, buffer):
            return
        if buffer.type == type:
            rewriter.replace(op, [], [buffer])
        else:
            rewriter.replace(op, memref.CastOp.create(operands=[buffer], result_types=[type]))
        _erase_if_unused(first, rewriter)


class FoldTensorRoundTrip(RewritePattern):
    """`to_tensor(to_buffer(%t))` is `%t`, unless the buffer may be written."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ToTensorOp, rewriter: PatternRewriter) -> None:
        first = op.memref.owner
        if isinstance(first, ToBufferOp) and first.tensor.type == op.tensor.type:
            if _is_only_read(first):
                rewriter.replace(op, [], [first.tensor])
                _erase_if_unused(first, rewriter)


def _is_only_read(op: ToBufferOp) -> bool:
    return op.read_only is not None or not may_be_written(op.memref)


def _is_stored_to_between(first: Operation, last: Operation, buffer: SSAValue) -> bool:
    """Whether an op of their block plainly changes the buffer, against the contract."""
    op = first.next_op if first.parent is last.parent else None
    while op is not None and op is not last:
        for effect in own_effects(op) or ():
            if effect.kind is not MemoryEffectKind.READ and isinstance(effect.value, SSAValue):
                if base_of(effect.value) is base_of(buffer):
                    return True
        op = op.next_op
    return False


def _erase_if_unused(op: Operation, rewriter: PatternRewriter) -> None:
    if op.results[0].first_use is None:
        rewriter.erase(op)
