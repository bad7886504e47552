"""Chooses the functions that return a buffer without copying it or giving it away."""

from functools import cache

from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.conventions import AliasingCallers
from xdsl_bufopt.analysis.buffers.unreadable import Unreadable
from xdsl_bufopt.analysis.call_graph import CallGraph
from xdsl_bufopt.analysis.callers import Callers, alternatives, functions_given_by
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import (
    has_body,
    is_private,
    signature_of,
    takes_a_function,
)
from xdsl_bufopt.rewriting.function_edits import redirect
from xdsl_bufopt.rewriting.symbols import SymbolNamer
from xdsl_bufopt.rewriting.twins import private_twin


def choose_lenders(
    program: Program, wherever_possible: bool, as_values: set[Operation]
) -> set[Operation]:
    """
    The contract has a function copy a result that it does not own. That would change the meaning
    of a caller which writes through the result, so such a callee lends instead.

        %same = func.call @identity(%a)
        %x = memref.load %same[%i]            // a copy will do
        memref.store %x, %same[%i]            // it will not: %a must change

    A public function keeps the contract, and gets a private twin for those callers.
    """
    bodies = list(program.bodies())
    if not any(body.calls for body in bodies):
        return set()
    callers, graph = Callers(program), CallGraph(program)
    functions = set(filter(has_body, callers.functions)) - as_values
    lenders: set[Operation] = set()
    redirected: dict[Operation, list[Operation]] = {}
    unreadable = Unreadable(program)

    @cache
    def cannot_copy(callee: Operation) -> bool:
        return unreadable.may_return(callee, program.summary_of(callee).shared_results)

    for body in bodies:
        aliasing = AliasingCallers(program, body, graph)
        for op in body.calls:
            callee = program.callee(op)
            if (
                callee is None
                or callee not in functions
                or not any(map(is_buffer, op.result_types))
            ):
                continue
            if is_private(callee) and callee not in callers.named_by:
                if wherever_possible or aliasing.would_notice(op) or cannot_copy(callee):
                    lenders.add(callee)
            elif aliasing.would_notice(op) or cannot_copy(callee):
                redirected.setdefault(callee, []).append(op)
    # Also if nothing changes: the facts of callers are made again once their callees are done.
    with program.editing():
        return lenders | _use_twins(redirected, "internal")


def _use_twins(users: dict[Operation, list[Operation]], suffix: str) -> set[Operation]:
    """Leads the users of each function to a twin of it."""
    namer, copies = SymbolNamer(), dict[Operation, Operation]()
    for function in users:
        copies |= private_twin(function, suffix, namer)[1]
    for function, ops in users.items():
        for op in ops:
            # What holds for an op holds for its copy in the twin of its own function.
            for user in (op, copies.get(op, op)):
                redirect(user, function, copies[function])
    return {copies[function] for function in users}


def choose_function_values(program: Program) -> set[Operation]:
    """
    An indirect call cannot be told that its callee lends, and frees nothing that it gets. So a
    function that it may reach returns its buffers as they are.

        %same = func.call_indirect %identity(%a)
        memref.store %x, %same[%i]                // must reach %a, so %same may not be a copy

    Where that function has other users, the indirect calls get a twin. The same goes for a call
    that names a second function of its callee's type, since it may run either.
    """
    ops = [op for body in program.bodies() for op in body.ops]
    called = {
        type
        for op in ops
        if op.results and any(map(is_buffer, op.result_types))
        if takes_a_function(op) and program.callee(op) is None
        for type in op.operand_types
    }
    users: dict[Operation, list[Operation]] = {}
    for op in ops if called else ():
        for function in functions_given_by(program, op):
            if has_body(function) and signature_of(function) in called:
                if program.summary_of(function).shared_results:
                    users.setdefault(function, []).append(op)
    for op in (call for body in program.bodies() for call in body.calls):
        either = alternatives(program, op) if any(map(is_buffer, op.result_types)) else []
        if len(either) > 1 and any(program.summary_of(f).shared_results for f in either):
            for function in either:
                users.setdefault(function, []).append(op)
    if not users:
        return set()
    calls = Callers(program).calls
    alone = {function for function in users if is_private(function) and not calls[function]}
    with program.editing():
        return alone | _use_twins({f: users[f] for f in users if f not in alone}, "as_value")
