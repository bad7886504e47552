"""
Finds the tensors that a branch makes from nothing and gives up when it ends.

    %r = scf.if %c {
      %e = tensor.empty()
      %y = scf.for ... iter_args(%o = %e) { ... reads %x and writes %o ... }
      scf.yield %y
    } else { scf.yield %x }

`%r` gets the buffer of `%y` as good as new, so the two need not be of one class. If they were, `%o`
would count as sharing a buffer with `%x`, and be copied in each iteration.
"""

from xdsl.ir import OpResult
from xdsl.traits import IsTerminator

from xdsl_bufopt.interfaces.bufferization import ResultStorage
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.bufferize.graph import Kind, Tensor, TensorGraph, Use
from xdsl_bufopt.support.graphs import Partition


def given_up_by_branches(graph: TensorGraph) -> set[tuple[Tensor, Tensor]]:
    """Each with the join that gets its buffer. Call it before any choice is made."""
    joins = {join for web, join in graph.of_web.items() if not web.back_slots}
    if not joins:
        return set()
    families = Partition[Tensor]()
    exits: list[Use] = []
    for tensor in graph.tensors:
        exits += (use for use in tensor.uses if use.target in joins)
        for other in (*tensor.sinks, *(use.target for use in tensor.uses)):
            if other is not None and other not in joins:
                families.join(tensor, other)
    for choice in graph.choices:
        for donor in choice.donors:
            families.join(choice.use.tensor, donor.tensor)
    only_exit: dict[Tensor, Use | None] = {}
    for use in exits:
        family = families.find(use.tensor)
        ends_region = has(use.op, IsTerminator) and not use.op.successors
        only_exit[family] = use if ends_region and family not in only_exit else None
    for tensor in graph.tensors:
        if (use := only_exit.get(family := families.find(tensor))) is not None:
            if tensor in joins or not _stays_inside(graph, tensor, use):
                only_exit[family] = None
    return {(use.tensor, use.target) for use in only_exit.values() if use and use.target}


def _stays_inside(graph: TensorGraph, tensor: Tensor, end: Use) -> bool:
    """Whether it neither brings a buffer into the block that the use ends, nor lets one be kept."""
    for use in tensor.uses:
        if use.is_lasting or use.choice is not None and use.choice.kind is Kind.HAND_OVER:
            return False
    value = tensor.value
    if value in graph.external:
        return False
    if tensor.storage is None:
        return True
    is_local = isinstance(value, OpResult) and value.op.parent is end.op.parent
    return is_local and tensor.storage is ResultStorage.UNDEFINED
