"""Lowers `bufferization.clone` and `bufferization.dealloc` to the memref dialect."""

from dataclasses import dataclass

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.control.body import isolated_ops
from xdsl_bufopt.analysis.names import Names
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.passes.deallocate.lower_deallocations import lower_deallocations
from xdsl_bufopt.passes.deallocate.marks import pass_on_manual_mark
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import BufferOps, can_allocate
from xdsl_bufopt.support.errors import BufoptError


def convert_bufferization_to_memref(module: Operation, *, uses_tables: bool = True) -> None:
    ops = BufferOps()
    clones = [op for op in nested_ops(module) if isinstance(op, bufferization.CloneOp)]
    for clone in clones:
        if not can_allocate(type := layouts.type_of(clone.results[0])):
            root = [root for root in isolated_ops(module) if root.is_ancestor(clone)][-1]
            raise BufoptError(
                f"cannot lower the clone {Names(root).located(clone.results[0])}: no buffer can "
                f"be made for {type}. Give it a static layout, or strides that are not negative",
                at=clone,
            )
    for clone in clones:
        ops.point, earlier = InsertPoint.before(clone), len(ops.made)
        copy = ops.duplicate(clone.operands[0], layouts.type_of(clone.results[0]))
        pass_on_manual_mark(clone, ops.made[earlier:])
        Rewriter.replace_op(clone, [], [copy])
    lower_deallocations(module, ops, uses_tables=uses_tables)
    ops.remove_needless()


@dataclass(frozen=True)
class ConvertBufferizationToMemrefPass(BufferPass):
    """Lowers `bufferization.clone` and `bufferization.dealloc` to the memref dialect."""

    name = "convert-bufferization-to-memref"

    def run(self, module: ModuleOp) -> None:
        convert_bufferization_to_memref(module)
