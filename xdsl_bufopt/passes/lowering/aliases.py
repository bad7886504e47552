"""Makes loads and stores address the source of a view, with indices to match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation, OpResult

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.compat.memref.ops import TransposeOp
from xdsl_bufopt.interfaces.elements import groups_of
from xdsl_bufopt.interfaces.slices import Index, Slice, integers
from xdsl_bufopt.passes.lowering.emitter import Emitter
from xdsl_bufopt.rewriting.base import BufferPass

LONGEST_CHAIN = 16
"""An access is folded through at most so many views, which keeps the output linear in size."""


def expanded_sizes(op: memref.ExpandShapeOp) -> Sequence[Index]:
    static = integers(op.properties["static_output_shape"])
    return get_dynamic_index_list(static, op.operands[1:], DYNAMIC_INDEX)


def permutation_of(op: Any) -> list[int]:
    return [result.position for result in op.permutation.data.results]


def fold_aliases(module: Operation, *, through_collapses: bool = True) -> list[Operation]:
    """Returns the views that were folded, which may now be unused."""
    emit, folded = Emitter(), dict[Operation, None]()
    for op in nested_ops(module):
        if not isinstance(op, memref.LoadOp | memref.StoreOp):
            continue
        emit.before(op)
        buffer, indices = op.memref, list[Index](op.indices)
        kept = op.operands[: len(op.operands) - len(indices) - 1]
        for _ in range(LONGEST_CHAIN):
            if not isinstance(buffer, OpResult):
                break
            if isinstance(view := buffer.op, memref.CollapseShapeOp) and not through_collapses:
                break
            if (found := _source_indices(emit, view, indices)) is None:
                break
            buffer, indices, folded[view] = view.operands[0], found, None
        if buffer is not op.memref:
            op.operands = [*kept, buffer, *map(emit.index, indices)]
    return list(folded)


def _source_indices(emit: Emitter, view: Operation, indices: list[Index]) -> list[Index] | None:
    if isinstance(view, memref.CastOp):
        return indices if isinstance(view.source.type, MemRefType) else None
    if isinstance(view, memref.SubviewOp):
        part = Slice.of(view, view.result)
        at = dict(zip(part.kept_dims(), indices))
        steps = enumerate(zip(part.offsets, part.strides))
        return [emit.add(start, emit.mul(at.get(dim, 0), step)) for dim, (start, step) in steps]
    if isinstance(view, TransposeOp):
        at = dict(zip(permutation_of(view), indices))
        return [at[dim] for dim in range(len(at))]
    if isinstance(view, memref.ExpandShapeOp):
        sizes = expanded_sizes(view)
        return [
            emit.dot([indices[dim] for dim in group], emit.row_major([sizes[dim] for dim in group]))
            for group in groups_of(view)
        ]
    if isinstance(view, memref.CollapseShapeOp):
        sizes = emit.sizes(view.operands[0])
        return [
            index
            for group, position in zip(groups_of(view), indices)
            for index in emit.delinearize(position, [sizes[dim] for dim in group])
        ] or list[Index]([0] * len(sizes))
    return None


@dataclass(frozen=True)
class FoldMemrefAliasOpsPass(BufferPass):
    """Folds subviews, casts, reshapes and transposes into `memref.load` and `memref.store`."""

    name = "fold-memref-alias-ops"

    def run(self, module: ModuleOp) -> None:
        folded = set(fold_aliases(module))
        for op in reversed(nested_ops(module)):
            if op in folded and op.parent is not None and op.results[0].first_use is None:
                op.parent.erase_op(op)
