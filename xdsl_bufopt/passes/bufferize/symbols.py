"""
Keeps the result of a region op valid in affine maps, although buffers give the op effects.

    %n = scf.for ... { memref.load ... }
    %symbol = affine.if affine_set<() : (0 == 0)>() -> index { affine.yield %n } else { ... }

MLIR takes a result for a symbol if its op has no effects and only symbols as operands, whatever the
regions use. The op itself cannot move to the top level, since it may use the counters around it.
"""

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation

from xdsl_bufopt.analysis.control.affine_symbols import symbols_from_regions
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.buffers import tensor_positions
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder


def keep_symbols(body: Body, builder: TensorBuilder) -> None:
    if not (found := symbols_from_regions(body)):
        return
    on_tensors: set[Operation | None] = set()
    for op in reversed(body.ops):
        if op in on_tensors or tensor_positions((*op.operands, *op.results)):
            on_tensors.add(op.parent_op())
    for result in (result for op in found if op in on_tensors for result in op.results):
        if isinstance(result.type, IndexType) and result.first_use is not None:
            builder.make_symbol(result)
