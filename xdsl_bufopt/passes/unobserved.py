"""Removes tensors that nothing uses, and buffers that are only written, with what computes them."""

from collections.abc import Set

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.external import external_tensors, writes_into
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import changed_buffers
from xdsl_bufopt.analysis.control.webs import Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.bufferization import anchor_of
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import base_of
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.dead_code import remove_dead_code


def remove_unobserved(program: Program) -> None:
    program.edit_each(erase_unreachable_blocks)
    external = external_tensors(program)
    # An unknown op may have its own way into a block, whose effects are then not seen.
    program.edit_each(lambda body: not body.dead_blocks and _remove_from(body, external))


def _remove_from(body: Body, external: Set[SSAValue]) -> bool:
    """An op that writes or frees nothing but local buffers lives as long as one of those does."""
    bases: dict[SSAValue, SSAValue] = {}
    writers: dict[Operation, list[Operation]] = {}
    optional: set[Operation] = set()
    for op in body.ops:
        if (changed := changed_buffers(op)) is None or external and writes_into(op, external):
            continue
        makers = [defining_op(base_of(buffer, known=bases)) for buffer in changed]
        if all(has(maker, Allocation) for maker in makers):
            if changed or op.results or op.regions or anchor_of(op) is not op:
                optional.add(op)
            for maker in makers:
                writers.setdefault(maker, []).append(op)
    webs = Webs(body, lambda type: is_tensor(type) or is_buffer(type))
    return remove_dead_code(
        body, lambda node: isinstance(node, Web) or node in optional, webs, writers
    )
