"""Removes tensors that nothing uses, and buffers that are only written, with what computes them."""

from collections.abc import Set

from xdsl.ir import SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.external import external_tensors
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.dead_code import optional_ops, remove_dead_code


def remove_unobserved(program: Program) -> None:
    program.edit_each(erase_unreachable_blocks)
    external = external_tensors(program)
    # An unknown op may have its own way into a block, whose effects are then not seen.
    program.edit_each(lambda body: not body.dead_blocks and _remove_from(body, external))


def _remove_from(body: Body, external: Set[SSAValue]) -> bool:
    """An op that writes or frees nothing but local buffers lives as long as one of those does."""
    optional, writers = optional_ops(body, external)
    webs = Webs(body, lambda type: is_tensor(type) or is_buffer(type))
    return remove_dead_code(
        body, lambda node: isinstance(node, Web) or node in optional, webs, writers
    )
