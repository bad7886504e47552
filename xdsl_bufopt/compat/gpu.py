"""What keeps xDSL from reading two of MLIR's `gpu` ops."""

from typing import Any

from xdsl.dialects import gpu
from xdsl.dialects.builtin import DenseArrayBase, i32

from xdsl_bufopt.compat import journal

DIALECT = gpu.GPU


def implied_segments() -> None:
    """MLIR states no segment sizes where an op has only one list of operands."""
    for kind, buffers in ((gpu.DeallocOp, 1), (gpu.MemcpyOp, 2)):

        def create(
            cls: Any, *, buffers: int = buffers, plain: Any = kind.create, **parts: Any
        ) -> Any:
            op = plain(**parts)
            sizes = [max(len(op.operands) - buffers, 0), *[1] * buffers]
            op.attributes.setdefault("operandSegmentSizes", DenseArrayBase.from_list(i32, sizes))
            return op

        journal.replace(kind, "create", classmethod(create))
