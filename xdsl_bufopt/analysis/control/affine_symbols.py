"""Which values must stay where and as they are to remain valid in affine maps."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import ConstantLike

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from, region_flow
from xdsl_bufopt.analysis.walk import defining_block
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.control_flow import AffineOperands
from xdsl_bufopt.interfaces.functions import is_function
from xdsl_bufopt.interfaces.lookup import has


def affine_symbols(body: Body) -> set[Operation]:
    """Ops whose results are valid in affine maps only at the top level of a function or kernel."""
    return {op for op in _affine_inputs(body) if _may_be_at_top(op, body)}


def derived_symbols(body: Body) -> set[Operation]:
    """Ops below the top level, which are valid in affine maps only for what they compute from."""
    return {op for op in _affine_inputs(body) if op.parent_op() is not body.root}


def symbols_from_regions(body: Body) -> list[Operation]:
    """Region ops below the top level, which are valid in affine maps only if free of effects."""
    found = dict.fromkeys(
        op
        for op in (scope.op for scope in body.scopes.values())
        if op.parent_op() is not body.root
        and IndexType() in op.result_types
        and all(isinstance(type, IndexType) for type in op.operand_types)
    )
    if not found:
        return []
    users = (op for op in body.ops if has(op, AffineOperands))
    inputs = _computing(body, (value for op in users for value in _map_operands(op)))
    return [op for op in found if op in inputs]


def is_always_symbol(value: SSAValue) -> bool:
    """Whether the value stays valid in affine maps whatever becomes of the loops around its use."""
    if isinstance(value, OpResult) and has(value.op, ConstantLike):
        return True
    holder = defining_block(value).parent_op()
    return holder is not None and is_function(holder)


def _may_be_at_top(op: Operation, body: Body) -> bool:
    """Any op whose regions run in an unknown way may start afresh, as `gpu.launch` does."""
    holder = op.parent_op()
    return holder is None or holder is body.root or region_flow(holder) is None


@dataclass
class AffineSizes:
    """
    The `memref.dim` of a buffer is an affine symbol if the buffer is defined at the top level.
    Further in, it must be a `memref.alloc` or a view whose own sizes are symbols.
    """

    body: Body

    def must_stay_as_it_is(self, allocation: Operation, holder: Operation | None) -> bool:
        """Whether it needs its kind and its sizes in a region of `holder`."""
        return holder is not self.body.root and allocation in self._inputs

    @cached_property
    def _inputs(self) -> set[Operation]:
        return _affine_inputs(self.body)


def _affine_inputs(body: Body) -> set[Operation]:
    """The ops that compute the operands of affine maps, back to the top level of the function."""
    users = (op for op in (*body.ops, *body.dead_ops) if has(op, AffineOperands))
    return _computing(body, (value for op in users for value in op.operands))


def _map_operands(op: Operation) -> list[SSAValue]:
    """Without what the op only stores, which comes before its buffer, or only passes on."""
    start = next((n for n, type in enumerate(op.operand_types) if is_buffer(type)), 0)
    passed = {n for edge in edges_from(op) for n in edge.operands or ()}
    return [value for n, value in enumerate(op.operands) if n >= start and n not in passed]


def _computing(body: Body, values: Iterable[SSAValue]) -> set[Operation]:
    pending = [value for value in values if isinstance(value.type, IndexType)]
    seen: set[Operation] = set()
    while pending:
        value = pending.pop()
        if not isinstance(value, OpResult) or value.op in seen or has(value.op, ConstantLike):
            continue
        seen.add(value.op)
        if value.op.parent_op() is not body.root:
            pending += value.op.operands
    return seen
