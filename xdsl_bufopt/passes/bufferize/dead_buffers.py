"""Takes back the writes to new buffers that nothing reads, which `canonicalize` would keep."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

_VIEWS = (memref.CastOp, memref.CollapseShapeOp, memref.ExpandShapeOp, memref.SubviewOp)
_WRITES = (memref.CopyOp, memref.StoreOp, linalg.FillOp, linalg.CopyOp)
_DESTINATION = 1
"""The same operand in all of `_WRITES`."""


def erase_unread_writes(made: Sequence[Operation]) -> None:
    """Last first, since a buffer may only be read by the copy into a later one."""
    for op in reversed(made):
        if isinstance(op, memref.AllocOp) and op.parent is not None:
            for user in reversed(_users_if_unread(op.memref)):
                Rewriter.erase_op(user)


def _users_if_unread(buffer: SSAValue) -> list[Operation]:
    """The views and the writes, each after the view that it uses. None if there is more."""
    users: list[Operation] = []
    pending = [buffer]
    while pending:
        for use in pending.pop().uses:
            if isinstance(use.operation, _VIEWS):
                pending += use.operation.results
            elif not isinstance(use.operation, _WRITES) or use.index != _DESTINATION:
                return []
            users.append(use.operation)
    return users
