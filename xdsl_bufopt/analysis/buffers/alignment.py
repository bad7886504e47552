"""The alignment that a buffer needs once the heap no longer provides it."""

from xdsl.dialects import memref
from xdsl.ir import SSAValue
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.constants import element_bytes


def element_alignment(buffer: SSAValue) -> int:
    size = element_bytes(get_element_type_or_self(buffer.type)) or 1
    # The size of a vector of several dimensions need not be a power of 2.
    return size & -size


def alignments_relied_on(aliases: Aliases) -> dict[SSAValue, int]:
    """A view may have wider elements than its allocation, or assume an alignment."""

    def own(value: SSAValue) -> int:
        op = value.owner
        assumed = op.alignment.value.data if isinstance(op, memref.AssumeAlignmentOp) else 1
        return max(element_alignment(value), assumed)

    return aliases.fold_downstream(own, max)
