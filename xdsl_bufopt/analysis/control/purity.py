"""Which ops can run later, or not at all, without anyone noticing."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import ConstantLike, IsolatedFromAbove

from xdsl_bufopt.analysis.buffers.aliases import Aliases, spread
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.interfaces.control_flow import AffineOperands
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has


def impure_ops(body: Body, aliases: Aliases) -> dict[Operation, Operation]:
    """Each op that has or may have an effect, with the op, itself or one inside, that causes it."""
    views = tensors_of_buffers(aliases)
    if any(map(_gives_up_a_tensor, body.ops)):
        # Any tensor may share the buffer that is freed or overwritten there.
        views = {value for op in body.ops for value in op.operands if is_tensor(value.type)}
    culprits: dict[Operation, Operation] = {}
    for op in body.ops:
        if own_effects(op) == [] and not _hides_effects(op, views):
            continue
        around: Operation | None = op
        while around is not None and around is not body.root and around not in culprits:
            culprits[around] = op
            around = around.parent_op()
    return culprits


def tensors_of_buffers(aliases: Aliases) -> Set[SSAValue]:
    """Tensors that may be views of a buffer, so that using them reads memory."""
    buffers = {value: value for value in aliases.successors if is_buffer(value.type)}
    return {value for value in spread(buffers, aliases.successors) if is_tensor(value.type)}


def affine_symbols(body: Body) -> set[Operation]:
    """Ops whose results are valid in affine maps only at the top level of the function."""
    return {op for op in _affine_inputs(body) if op.parent_op() is body.root}


@dataclass
class AffineSizes:
    """
    The `memref.dim` of a buffer is an affine symbol if the buffer is defined at the top level.
    Further in, it must be a `memref.alloc` or a view whose own sizes are symbols.
    """

    body: Body

    def must_stay_as_it_is(self, allocation: Operation, holder: Operation | None) -> bool:
        """Whether it needs its kind and its sizes in a region of `holder`."""
        return holder is not self.body.root and allocation in self._inputs

    @cached_property
    def _inputs(self) -> set[Operation]:
        return _affine_inputs(self.body)


def _affine_inputs(body: Body) -> set[Operation]:
    """The ops that compute the operands of affine maps, back to the top level of the function."""
    pending = [
        value
        for op in (*body.ops, *body.dead_ops)
        if has(op, AffineOperands)
        for value in op.operands
        if isinstance(value.type, IndexType)
    ]
    seen: set[Operation] = set()
    while pending:
        value = pending.pop()
        if not isinstance(value, OpResult) or value.op in seen or has(value.op, ConstantLike):
            continue
        seen.add(value.op)
        if value.op.parent_op() is not body.root:
            pending += value.op.operands
    return seen


def _gives_up_a_tensor(op: Operation) -> bool:
    if op.name == "bufferization.materialize_in_destination":
        return is_tensor(op.operands[1].type)
    return op.name == "bufferization.dealloc_tensor"


def _hides_effects(op: Operation, views: Set[SSAValue]) -> bool:
    if op.regions and has(op, IsolatedFromAbove):
        return True
    return bool(views) and any(operand in views for operand in op.operands)
