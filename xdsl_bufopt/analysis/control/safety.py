"""
The one place that says whether an op is safe to move or to remove.

An op can be removed if nothing needs its results or its `changed_buffers`. It can run later, or on
fewer paths, unless it is among the `impure_ops`. It can run earlier if it `is_pure`, but one that
`may_fail` must not pass one that `may_stop`.
"""

from collections.abc import Set

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsolatedFromAbove, MemoryEffectKind, is_speculatable

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.allocation import is_freed_by_hand
from xdsl_bufopt.interfaces.bufferization import Bufferizable, anchor_of
from xdsl_bufopt.interfaces.buffers import (
    InspectsShape,
    KeepsBuffers,
    YieldsAddress,
    YieldsGlobal,
    is_buffer,
    is_tensor,
    tensor_positions,
)
from xdsl_bufopt.interfaces.control_flow import MayFail, MustRun
from xdsl_bufopt.interfaces.effects import frees_memory, own_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.views import BufferView
from xdsl_bufopt.interfaces.work import starts_or_waits


def is_pure(op: Operation) -> bool:
    """Whether the op has no regions, and does nothing but compute its results."""
    return not op.regions and own_effects(op) == [] and not _must_run(op)


def is_arithmetic(op: Operation) -> bool:
    """Whether the op is pure and knows nothing of buffers and tensors."""
    types = (*op.operand_types, *op.result_types)
    return bool(op.results) and is_pure(op) and not any(is_buffer(t) or is_tensor(t) for t in types)


def is_bookkeeping(op: Operation) -> bool:
    """Whether the op touches no element, and only works out a number or names a buffer."""
    if has(op, BufferView):
        return changed_buffers(op) == []
    naming = (InspectsShape, YieldsAddress, YieldsGlobal)
    return is_arithmetic(op) or is_pure(op) and any(has(op, kind) for kind in naming)


def may_fail(op: Operation) -> bool:
    """
    Whether the op may trap or be undefined, so that it needs whatever guards it:

        cf.assert %is_positive, "..."
        %sum = arith.addi %a, %b : index           // may run before the assertion
        %at = affine.apply #floordiv()[%a, %b]     // may not
    """
    if (trait := trait_of(op, MayFail)) is not None:
        return trait.may_fail(op)
    # xDSL calls views and sizes speculatable, although they are undefined out of bounds.
    is_shaped = any(is_buffer(t) or is_tensor(t) for t in (*op.operand_types, *op.result_types))
    return bool(op.operands) and (is_shaped or not is_speculatable(op))


def may_stop(op: Operation) -> bool:
    """Whether the op itself may end the program or never end, and so may guard what follows."""
    if op.next_op is None and not op.regions:
        return False
    effects = own_effects(op)
    return effects is None or _must_run(op) or any(effect.value is None for effect in effects)


def changed_buffers(op: Operation) -> list[SSAValue] | None:
    """
    The buffers that the op itself writes or frees. `None` if it matters for more than those and
    its results.
    """
    if _must_run(op) or has(op, KeepsBuffers) or (effects := own_effects(op)) is None:
        return None
    changed: list[SSAValue] = []
    for effect in effects:
        if not isinstance(effect.value, SSAValue):
            return None
        if effect.kind is not MemoryEffectKind.READ and effect.value.owner is not op:
            changed.append(effect.value)
    return changed + _surrendered_tensors(op)


def impure_ops(body: Body, aliases: Aliases, imported: Set[SSAValue]) -> dict[Operation, Operation]:
    """
    Each op that has or may have an effect, with the op, itself or one inside, that causes it. The
    `imported` tensors stand for buffers from other functions.
    """
    in_memory = _tensors_in_memory(body, aliases)
    culprits: dict[Operation, Operation] = {}
    for op in body.ops:
        reads = any(operand in in_memory or operand in imported for operand in op.operands)
        if own_effects(op) == [] and not _is_opaque(op) and not reads:
            continue
        around: Operation | None = op
        while around is not None and around is not body.root and around not in culprits:
            culprits[around] = op
            around = around.parent_op()
    return culprits


def _tensors_in_memory(body: Body, aliases: Aliases) -> Set[SSAValue]:
    """Those whose contents can change or go, so that to use them is to read memory."""
    if any(map(_surrendered_tensors, body.ops)):
        # Any tensor may share the buffer that is freed or overwritten there.
        return {value for op in body.ops for value in op.operands if is_tensor(value.type)}
    buffers = (value for value in aliases.successors if is_buffer(value.type))
    return {value for value in aliases.downstream(buffers) if is_tensor(value.type)}


def _surrendered_tensors(op: Operation) -> list[SSAValue]:
    """The tensors whose very buffer the op frees or overwrites."""
    if (model := trait_of(op, Bufferizable)) is None:
        return []
    if not (tensors := tensor_positions(op.operands)) or anchor_of(op) is not op:
        return []
    return [
        op.operands[index]
        for index in tensors
        if model.writes(op, index) and model.must_be_in_place(op, index) or frees_memory(op)
    ]


def _is_opaque(op: Operation) -> bool:
    """Whether the op does more than its effects say."""
    is_isolated = bool(op.regions) and has(op, IsolatedFromAbove)
    return is_isolated or starts_or_waits(op) or is_freed_by_hand(op)


def _must_run(op: Operation) -> bool:
    if (trait := trait_of(op, MustRun)) is not None and trait.must_run(op):
        return True
    # Branches may form a cycle that never ends.
    for region in op.regions:
        if region.first_block is not region.last_block:
            return True
    return _is_opaque(op)
