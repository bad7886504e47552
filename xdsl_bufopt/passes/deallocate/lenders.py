"""Chooses the functions that may return a buffer without giving it away."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.conventions import AliasingCallers
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import has_body, is_private
from xdsl_bufopt.rewriting.function_edits import redirect, set_entry
from xdsl_bufopt.rewriting.symbols import SymbolNamer


def choose_lenders(program: Program, wherever_possible: bool) -> set[Operation]:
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
    callers = Callers(program)
    functions = set(filter(has_body, callers.functions))
    lenders: set[Operation] = set()
    redirected: dict[Operation, list[Operation]] = {}
    for body in bodies:
        aliasing = AliasingCallers(program, body)
        for op in body.calls:
            callee = program.callee(op)
            if (
                callee is None
                or callee not in functions
                or not any(map(is_buffer, op.result_types))
            ):
                continue
            if is_private(callee) and callee not in callers.named_by:
                if wherever_possible or aliasing.would_notice(op):
                    lenders.add(callee)
            elif aliasing.would_notice(op):
                redirected.setdefault(callee, []).append(op)
    # Also if nothing changes: the facts of callers are made again once their callees are done.
    with program.editing():
        return lenders | _private_twins(redirected)


def _private_twins(redirected: dict[Operation, list[Operation]]) -> set[Operation]:
    namer, twins = SymbolNamer(), {function: function.clone() for function in redirected}
    # A call that would notice a copy does so in the twin of its own function too.
    copies = {old: new for f, twin in twins.items() for old, new in zip(f.walk(), twin.walk())}
    for function, twin in twins.items():
        set_entry(twin, "sym_visibility", StringAttr("private"))
        namer.insert_after(function, twin, "internal")
        for call in redirected[function]:
            redirect(copies.get(call, call), twin)
            redirect(call, twin)
    return set(twins.values())
