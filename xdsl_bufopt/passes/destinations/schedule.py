"""Where each op is while ops are moved and made, and what it takes to have a value earlier."""

from collections.abc import Container, Iterable

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import is_arithmetic, is_bookkeeping, may_fail
from xdsl_bufopt.analysis.control.spans import Spans
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.dialects.layouts import has_static_layout
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Slice
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.interfaces.views import BufferView, shown_part
from xdsl_bufopt.support.graphs import components

_MOST_MOVED = 64


class Schedule:
    def __init__(self, body: Body) -> None:
        self.body, self._spans = body, Spans(body)
        self._moved: dict[Operation, float] = {}
        """An op that was moved or made lies half a step before an op that has stayed."""

    def position(self, op: Operation) -> float:
        return self._moved[op] if op in self._moved else self.body.position[op]

    def stop(self, op: Operation) -> int:
        """The position after an op that has stayed, and after its regions."""
        return self._spans.of_op(op).stop

    def has_moved(self, op: Operation) -> bool:
        return op in self._moved

    def place(self, op: Operation, before: Operation) -> None:
        if op.parent is not None:
            op.detach()
        Rewriter.insert_op(op, InsertPoint.before(before))
        position = self._moved.get(before, self.body.position.get(before, 0) - 0.5)
        self._moved.update(dict.fromkeys(nested_ops(op), position))

    def needed_before(
        self, anchor: Operation, values: Iterable[SSAValue], barred: Container[SSAValue]
    ) -> list[Operation] | Operation:
        """The ops that must move for the values to precede `anchor`, or else one that cannot."""
        late: dict[Operation, None] = {}
        pending = list(values)
        while pending:
            op = (value := pending.pop()).owner
            if not isinstance(op, Operation) or op in late:
                continue
            if value in barred:
                return op
            if op.parent is not anchor.parent or self.position(op) < self.position(anchor):
                continue
            if len(late) == _MOST_MOVED or not _can_run_earlier(op):
                return op
            late[op] = None
            pending += op.operands

        def inputs(op: Operation) -> list[Operation]:
            owners = (value.owner for value in op.operands)
            return [owner for owner in owners if isinstance(owner, Operation) and owner in late]

        return [op for group in components(late, inputs) for op in group]


def _can_run_earlier(op: Operation) -> bool:
    # A view may read its shape from memory.
    return is_heap_allocation(op) or is_bookkeeping(op) and own_effects(op) == []


def needs_guard(op: Operation) -> bool:
    return may_fail(op) and not _is_verified_view(op)


def _is_verified_view(op: Operation) -> bool:
    """The verifier has checked a view in which everything is constant."""
    types = (*op.operand_types, *op.result_types)
    if not has(op, BufferView) or (part := shown_part(op.results[0])) is None:
        return False
    if not all(isinstance(type, MemRefType) and type.has_static_shape() for type in types):
        return False
    # Any other view may claim something of strides and offsets that are not known.
    return isinstance(part, Slice) or has_static_layout(types[0])


def fill_inputs(op: Operation) -> list[SSAValue] | None:
    """All that the op uses, if it only fills one buffer from scalars, as for a pad's border."""
    if not has(op, Structured) or sum(is_buffer(value.type) for value in op.operands) != 1:
        return None
    inner = [nested for nested in nested_ops(op) if nested is not op]
    if len(own_effects(op) or ()) != 1 or op.results:
        return None
    if not all(o.next_op is None and not o.regions or is_arithmetic(o) for o in inner):
        return None
    if any(o.next_op is not None and may_fail(o) for o in inner):
        return None
    captured = (v for o in inner for v in o.operands if not op.is_ancestor(v.owner))
    return [*op.operands, *captured]
