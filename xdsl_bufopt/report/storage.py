"""What single ops and values say about memory: sizes, copies, and the last use of a value."""

from collections.abc import Iterable

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.intervals import Intervals
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.constants import static_bytes
from xdsl_bufopt.analysis.names import Names
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.report.figures import Buffer

_COPIES = ("memref.copy", "linalg.copy", "bufferization.clone", "memref.realloc")


def allocated_bytes(value: SSAValue) -> int | None:
    """A layout may leave gaps, so the shape alone does not give the size."""
    if isinstance(type := value.type, MemRefType) and not has_identity_layout(type):
        return None
    return static_bytes(value.type)


def is_copy(op: Operation) -> bool:
    return op.name in _COPIES and is_buffer(op.operands[0].type)


def copied_bytes(op: Operation) -> int | None:
    sizes = [static_bytes(v.type) for v in (*op.operands, *op.results) if is_buffer(v.type)]
    known = [size for size in sizes if size is not None]
    # A reallocation copies the shorter of its buffers. The others have one shape on both sides.
    if op.name == "memref.realloc":
        return min(known) if known == sizes else None
    return known[-1] if known else None


def computed_tensors(body: Body) -> list[SSAValue]:
    return [value for op in body.ops for value in op.results if is_tensor(value.type)]


def end_of_uses(body: Body, intervals: Intervals, value: SSAValue) -> int:
    """The position after the last use. A use in a later loop lasts for all of that loop."""
    home, end = body.definition_of(value).scope, 0
    for use in value.uses:
        if (user := use.operation) in body.position:
            end = max(end, intervals.of_op(user).stop)
            loop = body.place_of(user).scope.loop
            while loop is not None and not loop.contains(home):
                end = max(end, intervals.of_scope(loop).stop)
                loop = loop.parent and loop.parent.loop
    return end


def described(names: Names, value: SSAValue, size: int | None) -> Buffer:
    return Buffer(names.of(value), str(value.type), size)


def largest_first(buffers: Iterable[Buffer]) -> tuple[Buffer, ...]:
    """Those of unknown size lead."""
    return tuple(sorted(buffers, key=lambda each: (each.bytes is not None, -(each.bytes or 0))))
