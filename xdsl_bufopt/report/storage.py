"""What single ops and values say about memory."""

from collections.abc import Callable, Iterable

from xdsl.dialects.builtin import NoneAttr
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import Names
from xdsl_bufopt.compat.buffer_checks import canonical_space
from xdsl_bufopt.interfaces.allocation import Reallocation
from xdsl_bufopt.interfaces.buffers import BufferCopy, is_buffer, is_tensor
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.report.figures import Buffer

Within = Callable[[SSAValue], bool]
"""Whether a buffer counts towards the figures that are being worked out."""


def space_name(buffer: SSAValue) -> str | None:
    space = canonical_space(getattr(buffer.type, "memory_space", NoneAttr()))
    return None if isinstance(space, NoneAttr) else str(space)


def copy_destination(op: Operation) -> SSAValue:
    copy = trait_of(op, BufferCopy)
    return (
        op.results[0] if copy is None or copy.destination is None else op.operands[copy.destination]
    )


def is_copy(op: Operation) -> bool:
    return (has(op, BufferCopy) or has(op, Reallocation)) and is_buffer(op.operands[0].type)


def copied_bytes(op: Operation) -> int | None:
    sizes = [static_bytes(v.type) for v in (*op.operands, *op.results) if is_buffer(v.type)]
    known = [size for size in sizes if size is not None]
    # A reallocation copies the shorter of its buffers. The others have one shape on both sides.
    if has(op, Reallocation):
        return min(known) if known == sizes else None
    return known[-1] if known else None


def computed_tensors(body: Body) -> list[SSAValue]:
    return [value for op in body.ops for value in op.results if is_tensor(value.type)]


def described(names: Names, value: SSAValue, size: int | None) -> Buffer:
    return Buffer(names.of(value), str(value.type), size)


def largest_first(buffers: Iterable[Buffer]) -> tuple[Buffer, ...]:
    """Those of unknown size lead."""
    return tuple(sorted(buffers, key=lambda each: (each.bytes is not None, -(each.bytes or 0))))
