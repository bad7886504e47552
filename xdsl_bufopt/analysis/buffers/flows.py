"""The alias graphs of all functions, joined at their calls and returns."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import YieldsGlobal, is_buffer
from xdsl_bufopt.interfaces.functions import has_body, parameters_of, signature_of
from xdsl_bufopt.interfaces.lookup import has

Node = SSAValue | tuple[Operation, int] | None
"""A value, a result of a function, or `None`, in which all that escapes meets."""


def module_flows(program: Program, callers: Callers) -> Iterator[tuple[Node, Node]]:
    """Pairs of a node and another that it may become in one step."""
    for body in program.bodies():
        yield from _flows(program, body, callers)


def _flows(program: Program, body: Body, callers: Callers) -> Iterator[tuple[Node, Node]]:
    aliases = program.aliases(body)
    for value, successors in aliases.successors.items():
        yield from ((value, successor) for successor in successors)
    yield from ((value, None) for value in aliases.uses[Fate.ESCAPES])
    for value in aliases.sources[Origin.FOREIGN]:
        if not has(defining_op(value), YieldsGlobal) and not _is_followed(program, value, callers):
            yield None, value
    if (function := body.root) not in callers.calls or not has_body(function):
        return
    parameters = parameters_of(function)
    results = [(function, index) for index in range(len(signature_of(function).outputs))]
    for op in body.returns:
        yield from zip(op.operands, results)
    for call in callers.calls[function]:
        yield from zip(call.operands, parameters)
        yield from zip(results, call.results)
    if function in callers.named_by:
        yield from ((None, parameter) for parameter in parameters)
        yield from ((result, None) for result in results)


def _is_followed(program: Program, value: SSAValue, callers: Callers) -> bool:
    """Whether a callee's own flows tell all that the value may be, which its summary may not."""
    callee = program.callee(defining_op(value))
    is_plain = callee is not None and has_body(callee) and callee not in callers.named_by
    return is_plain and is_buffer(value.type)
