"""What a module relies on in the addresses of results, which an out-parameter changes."""

from collections.abc import Mapping

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.support.graphs import reached


def functions_with_located_results(
    program: Program, callers: Callers, body_of: Mapping[Operation, Body]
) -> set[Operation]:
    """Those with a caller, however remote, that relies on where a result lies."""
    located: list[Operation] = []
    forwarded: dict[Operation, list[Operation]] = {}
    for function in callers.functions:
        for call in callers.calls[function]:
            if (caller := body_of.get(call)) is None:
                continue
            aliases = program.aliases(caller)
            # What is done with a buffer that has escaped cannot be seen.
            fates = (Fate.LOCATED, Fate.ESCAPES)
            if any(aliases.fate(result, fate) for result in call.results for fate in fates):
                located.append(function)
            if any(aliases.fate(result, Fate.RETURNED) for result in call.results):
                forwarded.setdefault(caller.root, []).append(function)
    return set(reached(located, lambda function: forwarded.get(function, ())))


def buffers_with_assumed_alignment(program: Program) -> set[SSAValue]:
    """The new buffers whose alignment an op counts on, also in a callee that returns them."""
    users: list[SSAValue | Operation] = []
    onward: dict[SSAValue | Operation, list[SSAValue | Operation]] = {}
    for body in program.bodies():
        aliases = program.aliases(body)
        assumed = filter(aliases.predecessors.__contains__, aliases.assumed_alignments)
        users += reached(assumed, aliases.predecessors.__getitem__)
        for value in aliases.sources[Origin.HEAP]:
            if aliases.fate(value, Fate.RETURNED):
                onward[value] = [body.root]
                if (callee := program.callee(defining_op(value))) is not None:
                    onward.setdefault(callee, []).append(value)
    found = reached(users, lambda node: onward.get(node, ()))
    return {node for node in found if isinstance(node, SSAValue)}
