"""Follows a tensor back through the writes and loops that make each version of it from the last."""

from __future__ import annotations

from xdsl.dialects.builtin import DYNAMIC_INDEX, ShapedType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.control.webs import Slot, Webs
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.buffers import is_tensor, tensor_positions
from xdsl_bufopt.interfaces.slices import WholeView


def updated_operand(result: SSAValue) -> Slot | None:
    """The operand of which the result is the next version."""
    if not isinstance(result, OpResult):
        return None
    op = result.op
    if (model := model_of(op)) is None:
        entries = [e for e in edges_from(op) if e.target is op and e.operands is not None]
        found = [n for e in entries for n, v in zip(e.operands or (), e.inputs) if v is result]
    else:
        found = [
            index
            for index in tensor_positions(op.operands)
            if model.aliases(op, index) is result
            and (model.writes(op, index) or model.part(op, index) is WholeView.SAME)
            and not (model.writes(op, index) and model.must_be_in_place(op, index))
        ]
    return Slot(op, found[0]) if len(found) == 1 else None


def is_static(type: Attribute) -> bool:
    return isinstance(type, ShapedType) and DYNAMIC_INDEX not in type.get_shape()


def _is_open(type: Attribute) -> bool:
    return is_tensor(type) and not is_static(type)


def resized_by_loops(body: Body) -> set[SSAValue]:
    """The results of loops that may not have the shape of their first value."""
    results = [r for op in body.ops if op.regions for r in op.results if _is_open(r.type)]
    starts = {result: slot.value for result in results if (slot := updated_operand(result))}
    if not starts:
        return set()

    def sources(value: SSAValue) -> list[SSAValue]:
        return [slot.value] if (slot := updated_operand(value)) else []

    first = Webs(body, is_tensor).earliest([*starts, *starts.values()], sources)
    return {result for result, start in starts.items() if first[result] is not first[start]}


def ends_in(value: SSAValue, slot: Slot) -> bool:
    """Whether the operand's next version is all that can come to hold the value's buffer."""
    op, model = slot.op, model_of(slot.op)
    others = (Slot(use.operation, use.index) for use in value.uses)
    return all(
        other == slot or other.op is op and model and not model.aliases(op, other.position)
        for other in others
    )


def may_pass_elsewhere(op: Operation) -> bool:
    """A loop can hand the buffer of one tensor to the result of another."""
    return model_of(op) is None and len(tensor_positions(op.results)) > 1
