"""The heirs of a value: those that may get its buffer once the program is bufferized."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Wrapper
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor, tensor_positions
from xdsl_bufopt.interfaces.functions import is_function
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import bridges_tensor_and_buffer


def operand_heirs(program: Program, op: Operation, index: int) -> Iterator[SSAValue | None]:
    """The values that may get the operand's buffer."""
    if (model := model_of(op)) is not None:
        yield model.aliases(op, index)
        yield model.region_argument(op, index) if model.writes(op, index) else None
    elif (callee := program.callee(op)) is not None:
        yield from op.results
        if (entry := callee.regions[0].first_block) is not None:
            yield from entry.args[index : index + 1]
    elif op.next_op is None and (owner := op.parent_op()) is not None and has(owner, Wrapper):
        yield from owner.results[index : index + 1]
    else:
        for edge in edges_from(op):
            if edge.operands is not None and index in edge.operands:
                yield edge.inputs[edge.operands.index(index)]


def local_heirs(program: Program, value: SSAValue) -> Iterator[SSAValue]:
    """Also through buffers, and through ops that stay on tensors."""
    found: list[SSAValue | None] = []
    for use in value.uses:
        if program.callee(op := use.operation) is not None:
            found += op.results if is_buffer(value.type) else ()
        elif bridges_tensor_and_buffer(op) or is_buffer(value.type) and model_of(op):
            found += op.results
        else:
            found += operand_heirs(program, op, use.index)
            for each in (op, op.parent_op()) if op.next_op is None else (op,):
                found += _defined_by(each) if each and has_unknown_flow(each) else ()
    return (v for v in found if v is not None and (is_tensor(v.type) or is_buffer(v.type)))


def has_unknown_flow(op: Operation) -> bool:
    """Whether nothing says which operand each of its results and arguments may be."""
    return model_of(op) is None and not is_function(op) and not edges_from(op)


def _defined_by(op: Operation) -> list[SSAValue]:
    return [*op.results, *(a for region in op.regions for b in region.blocks for a in b.args)]


def tensor_slots(program: Program) -> Iterator[Slot]:
    ops = (op for body in program.bodies() for op in body.ops)
    return (Slot(op, index) for op in ops for index in tensor_positions(op.operands))


def tensor_givers(program: Program) -> dict[SSAValue | None, list[SSAValue]]:
    """For each tensor, those whose buffer it may get."""
    givers: dict[SSAValue | None, list[SSAValue]] = {}
    for slot in tensor_slots(program):
        for heir in operand_heirs(program, *slot):
            givers.setdefault(heir, []).append(slot.value)
    return givers
