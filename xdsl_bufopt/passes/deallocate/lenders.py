"""Chooses the functions that may return a buffer without giving it away."""

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.conventions import AliasingCallers
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.program import Program, has_body, is_private
from xdsl_bufopt.interfaces.buffers import is_buffer


def choose_lenders(program: Program, wherever_possible: bool) -> set[Operation]:
    """
    The contract has a function copy a result that it does not own. That would change the meaning
    of a caller which writes through the result, so such a callee lends instead. A public one keeps
    the contract, and gets a private twin for those callers.
    """
    bodies = list(program.bodies())
    if not any(body.calls for body in bodies):
        return set()
    as_values = Callers(program).named_by
    lenders: set[Operation] = set()
    twins: dict[Operation, func.FuncOp] = {}
    checked: dict[Operation, None] = {}
    for body in bodies:
        callers, redirected = AliasingCallers(program, body), []
        for op in body.calls:
            callee = program.callee(op)
            if not isinstance(callee, func.FuncOp) or not has_body(callee):
                continue
            if not any(map(is_buffer, op.result_types)):
                continue
            if is_private(callee) and callee not in as_values:
                if wherever_possible or callers.would_notice(op):
                    lenders.add(callee)
            elif isinstance(op, func.CallOp) and callers.would_notice(op):
                redirected.append((op, callee))
        for op, callee in redirected:
            if callee not in twins:
                twins[callee] = _private_twin(program, callee)
                lenders.add(twins[callee])
                bodies.append(program.body(twins[callee]))
            op.callee = _renamed(op.callee, twins[callee])
            checked[body.root] = None
    for root in checked:
        program.forget(root)
    return lenders


def _renamed(reference: SymbolRefAttr, function: func.FuncOp) -> SymbolRefAttr:
    root, *nested = [reference.root_reference, *reference.nested_references][:-1] + [
        function.sym_name
    ]
    return SymbolRefAttr(root, nested)


def _private_twin(program: Program, function: func.FuncOp) -> func.FuncOp:
    twin = function.clone()
    twin.sym_visibility = StringAttr("private")
    program.add_symbol(twin, f"{function.sym_name.data}_internal", after=function)
    return twin
