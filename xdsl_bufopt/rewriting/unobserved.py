"""Removes tensors that nothing uses, and buffers that are only written, with what computes them."""

from collections.abc import Iterable

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import IsolatedFromAbove, MemoryEffectKind

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import (
    Allocation,
    BufferView,
    KeepsBuffers,
    is_buffer,
    is_tensor,
)
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.passes.bufferize.graph_builder import anchor_of
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.dead_code import remove_dead_code

_KEPT = ("bufferization.materialize_in_destination", "bufferization.dealloc_tensor", "scf.while")


def remove_unobserved(program: Program) -> None:
    for body in program.bodies():
        if body.dead_blocks:
            erase_unreachable_blocks(body)
            program.forget(body.root)
            body = program.body(body.root)
        # An unknown op may have its own way into a block, whose uses are then not seen.
        if not body.dead_blocks and _remove_from(body):
            program.forget(body.root)


def _remove_from(body: Body) -> bool:
    """An op that writes or frees nothing but local buffers lives as long as one of those does."""
    allocations: dict[SSAValue, Operation] = {}
    writers: dict[Operation, list[Operation]] = {}
    optional: set[Operation] = set()
    for op in body.ops:
        if has(op, Allocation):
            allocations[op.results[0]] = op
        elif (view := trait_of(op, BufferView)) and op.operands[view.source] in allocations:
            allocations[op.results[0]] = allocations[op.operands[view.source]]
        if (written := _written_by(op)) is not None and all(v in allocations for v in written):
            if written or op.results or op.regions or anchor_of(op) is not op:
                optional.add(op)
            for buffer in written:
                writers.setdefault(allocations[buffer], []).append(op)
    webs = Webs(body, lambda type: is_tensor(type) or is_buffer(type))
    return remove_dead_code(
        body, lambda node: isinstance(node, Web) or node in optional, webs, writers
    )


def _written_by(op: Operation) -> Iterable[SSAValue] | None:
    """`None` if the op matters for more than its results and the buffers that it changes."""
    if op.name in _KEPT or "no_inline" in op.properties or "no_inline" in op.attributes:
        return None
    if op.regions and (has(op, IsolatedFromAbove) or _may_not_end(op)):
        return None
    if has(op, KeepsBuffers) or (effects := own_effects(op)) is None:
        return None
    written: list[SSAValue] = []
    for effect in effects:
        if not isinstance(effect.value, SSAValue):
            return None
        is_own_result = isinstance(effect.value, OpResult) and effect.value.op is op
        if effect.kind is not MemoryEffectKind.READ and not is_own_result:
            written.append(effect.value)
    return written


def _may_not_end(op: Operation) -> bool:
    return any(region.first_block is not region.last_block for region in op.regions)
