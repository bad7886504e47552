"""Raises the alignment of the new buffers that may reach a place where the program states more."""

from collections.abc import Iterator, Mapping, Sequence, Set

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import element_alignment, stated_alignment
from xdsl_bufopt.analysis.callers import Callers, symbols_named_by
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.heirs import tensor_givers
from xdsl_bufopt.analysis.walk import defining_op, nested_ops
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.interfaces.functions import (
    DirectCall,
    FunctionReturn,
    claimed_alignment,
    is_function,
    is_parameter,
    promised_alignment,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.support.graphs import reached


def raise_alignments(program: Program, made: Sequence[Operation]) -> None:
    """For a module that has been bufferized by adding the ops in `made`."""
    if not (stated := _stated_in(program)):
        return
    needs, raised = _spread(program, stated, {}), dict[Operation, int]()
    for op in made:
        for buffer in filter(needs.__contains__, op.results):
            for holder in [op] if has(op, Allocation) else _own_globals(program, op):
                if needs[buffer] > (stated_alignment(holder) or element_alignment(buffer)):
                    raised[holder] = max(needs[buffer], raised.get(holder, 1))
    if raised:
        with program.editing():
            for holder, alignment in raised.items():
                holder.properties["alignment"] = IntegerAttr(alignment, i64)


def aligned_tensors(program: Program) -> Set[SSAValue]:
    """Those whose buffer may reach a place that states more alignment than its elements have."""
    stated = [pair for pair in _stated_in(program) if pair[1] > element_alignment(pair[0])]
    return _spread(program, stated, tensor_givers(program)).keys() if stated else frozenset()


def _stated_in(program: Program) -> list[tuple[SSAValue, int]]:
    return [pair for op in nested_ops(program.module) for pair in _stated_by(program, op)]


def _stated_by(program: Program, op: Operation) -> list[tuple[SSAValue, int]]:
    if has(op, DirectCall) and (callee := program.callee(op)) is not None:
        found = [(value, claimed_alignment(callee, n)) for n, value in enumerate(op.operands)]
    elif has(op, FunctionReturn) and (function := op.parent_op()) and is_function(function):
        found = [(value, promised_alignment(function, n)) for n, value in enumerate(op.operands)]
    elif alignment := stated_alignment(op):
        found = [(value, alignment) for value in op.operands]
    else:
        return []
    return [(v, n) for v, n in found if n > 1 and (is_buffer(v.type) or is_tensor(v.type))]


def _spread(
    program: Program,
    stated: list[tuple[SSAValue, int]],
    givers: Mapping[SSAValue | None, list[SSAValue]],
) -> dict[SSAValue, int]:
    """The most that is stated of each buffer or of what it becomes, in any function."""
    calls, sources = Callers(program).calls, dict[SSAValue, list[SSAValue]]()
    for body in program.bodies():
        sources.update(program.aliases(body).predecessors)
    needs: dict[SSAValue, int] = {}

    def earlier(value: SSAValue) -> Iterator[SSAValue]:
        yield from sources.get(value, ())
        yield from givers.get(value, ())
        if is_parameter(value):
            yield from (call.operands[value.index] for call in calls.get(defining_op(value), ()))
        elif isinstance(value, OpResult) and (callee := program.callee(value.op)) is not None:
            yield from (end.operands[value.index] for end in program.body(callee).returns)

    for start, least in sorted(stated, key=lambda pair: -pair[1]):
        if start not in needs:
            found = reached([start], lambda value: (v for v in earlier(value) if v not in needs))
            needs.update(dict.fromkeys(found, least))
    return needs


def _own_globals(program: Program, load: Operation) -> list[Operation]:
    """One that is defined elsewhere has the alignment that it is given there."""
    return [op for op in symbols_named_by(program, load) if "initial_value" in op.properties]
