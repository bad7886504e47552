"""
The traits of `gpu`. An op that returns a token is asynchronous, and any other blocks the host.

`gpu.host_register` stays unknown, since the device may use its buffer from then on.
"""

from collections.abc import Sequence
from itertools import takewhile

from xdsl.dialects import gpu
from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolTable

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.work import may_store_a_buffer, one_ticket_each
from xdsl_bufopt.interfaces.buffers import InspectsShape, KeepsBuffers, is_buffer
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.effects import frees_memory, own_effects
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import BufferView
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork

KIND = "gpu"


def _is_token(value: SSAValue) -> bool:
    return isinstance(value.type, gpu.AsyncTokenType)


def _dependencies(op: Operation) -> list[Ticket]:
    return one_ticket_each(KIND, takewhile(_is_token, op.operands))


class Enqueues(StartsWork):
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        if self.keeps_for_good(op):
            return ()
        return one_ticket_each(KIND, filter(_is_token, op.results)) or None

    def follows(self, op: Operation) -> Sequence[Ticket]:
        return _dependencies(op)

    def keeps_for_good(self, op: Operation) -> bool:
        return may_store_a_buffer(op)


class LaunchesKernel(Enqueues):
    def keeps_for_good(self, op: Operation) -> bool:
        assert isinstance(op, gpu.LaunchFuncOp)
        # No op of this dialect waits for a stream that the program brings along.
        if op.asyncObject is not None:
            return True
        if not any(map(is_buffer, op.operand_types)):
            return False
        table = op.parent_op()
        while table is not None and not has(table, SymbolTable):
            table = table.parent_op()
        # A kernel that is out of sight keeps nothing, like a function without a body.
        if table is None or (kernel := SymbolTable.lookup_symbol(table, op.kernel)) is None:
            return False
        return not isinstance(kernel, gpu.FuncOp) or not all(map(_only_accesses, kernel.walk()))


def _only_accesses(op: Operation) -> bool:
    """Whether the op surely neither frees one of its buffers nor passes it on."""
    if has(op, BufferView) or has(op, InspectsShape):
        return True
    accessed = {effect.value for effect in own_effects(op) or ()}
    return not frees_memory(op) and all(v in accessed for v in op.operands if is_buffer(v.type))


class Blocks(WaitsForWork):
    def awaited(self, op: Operation) -> Sequence[Ticket]:
        on_stream = isinstance(op, gpu.LaunchFuncOp) and op.asyncObject is not None
        return () if on_stream or any(map(_is_token, op.results)) else _dependencies(op)


TRAITS: TraitTable = {
    gpu.LaunchOp: [Enqueues(), Blocks(), ParallelLoop()],
    gpu.LaunchFuncOp: [LaunchesKernel(), Blocks()],
    (gpu.AllocOp, gpu.MemcpyOp, gpu.WaitOp): [Enqueues(), Blocks()],
    "gpu.memset": [Enqueues(), Blocks()],
    # The buffer belongs to the device's allocator, so no pass may take it for its own.
    gpu.DeallocOp: [Enqueues(), Blocks(), KeepsBuffers()],
}
