"""Removes unused ops, and for `canonicalize` unused carried values and unread buffers too."""

from collections.abc import Set

from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolOpInterface

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import changed_buffers
from xdsl_bufopt.analysis.control.webs import Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.external import external_tensors
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import Deallocation
from xdsl_bufopt.interfaces.buffers import BufferCopy, StoresScalar
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.cleanup.limits import Limits, is_core
from xdsl_bufopt.rewriting.dead_code import optional_ops, remove_dead_code

# As in MLIR, a kernel stays even if nothing reads what it writes.
_PLAIN_WRITES = (Deallocation, StoresScalar, BufferCopy)


def given_tensors(limits: Limits) -> Set[SSAValue]:
    """Those into which a write shows, although its result is unused."""
    return set() if limits.tensors_are_values else external_tensors(Program(limits.module))


def is_editable(web: Web, limits: Limits) -> bool:
    owners = map(defining_op, web.receivers)
    return web.is_complete and all(
        is_core(op) and op not in limits.sealed and not has(op, ParallelLoop) for op in owners
    )


def remove_unused(body: Body, limits: Limits, given: Set[SSAValue], webs: Webs | None) -> bool:
    """Without `webs`, every op keeps its operands and results, and every write stays."""

    def may_go(op: Operation) -> bool:
        if has(op, SymbolOpInterface):
            return False
        if not changed_buffers(op):
            return op not in limits.sealed or is_core(op)
        is_plain = any(has(op, kind) for kind in _PLAIN_WRITES)
        return webs is not None and is_plain and op not in limits.sealed

    optional, companions = optional_ops(body, given, may_go)
    # A sealed op goes only with the op around it.
    for op in body.ops:
        if op in limits.sealed and (parent := op.parent_op()) is not None:
            companions.setdefault(parent, []).append(op)

    def is_optional(node: Operation | Web) -> bool:
        if isinstance(node, Web):
            return not node.is_complete or is_editable(node, limits)
        return node in optional

    return remove_dead_code(body, is_optional, webs or Webs(body, lambda _: False), companions)
