"""Lets a back end say how to allocate, copy and free."""

from collections.abc import Callable, Container, Iterable, Sequence

from xdsl.builder import Builder
from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import is_stack_allocation
from xdsl_bufopt.interfaces.views import base_of, viewed
from xdsl_bufopt.rewriting.dead_code import erase_unused
from xdsl_bufopt.support.errors import BufoptError

AllocateHook = Callable[[Builder, MemRefType, Sequence[SSAValue], int], SSAValue]
"""Inserts an allocation of the type, given its dynamic sizes and alignment, and returns it."""
CopyHook = Callable[[Builder, SSAValue, SSAValue], object]
"""Inserts a copy from the first buffer to the second."""
DeallocateHook = Callable[[Builder, SSAValue], object]
"""Inserts a free of the buffer."""


def apply_hooks(
    ops: Iterable[Operation],
    allocate: AllocateHook | None,
    copy: CopyHook | None,
    deallocate: DeallocateHook | None = None,
    lasting: Container[SSAValue] = (),
) -> None:
    """
    Replaces our allocations and copies. They are first built as plain memref ops, so that those
    which turn out to be needless never reach a hook. A `lasting` buffer stays as it is if the hook
    offers the stack for it.
    """
    for op in ops if allocate or copy or deallocate else ():
        if op.parent is None:
            continue
        if allocate is not None and isinstance(op, memref.AllocOp):
            type, alignment = op.memref.type, op.alignment.value.data if op.alignment else 0
            buffer = allocate(Builder(InsertPoint.before(op)), type, op.dynamic_sizes, alignment)
            if not isinstance(buffer, SSAValue) or buffer.type != type:
                raise BufoptError(f"the allocate hook must return a value of type {type}")
            if op.memref in lasting and is_stack_allocation(defining_op(base_of(buffer))):
                _take_back(buffer)
            else:
                Rewriter.replace_op(op, [], [buffer])
        elif copy is not None and isinstance(op, memref.CopyOp):
            copy(Builder(InsertPoint.before(op)), op.source, op.destination)
            Rewriter.erase_op(op)
        elif deallocate is not None and isinstance(op, memref.DeallocOp):
            deallocate(Builder(InsertPoint.before(op)), op.memref)
            Rewriter.erase_op(op)


def _take_back(buffer: SSAValue | None) -> None:
    while buffer is not None:
        op, buffer = defining_op(buffer), viewed(buffer)
        erase_unused([op])
