"""Makes an indirect call direct where its callee is known, so that its buffers can be followed."""

from xdsl.rewriter import Rewriter

from xdsl_bufopt.analysis.callers import functions_given_by
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import IndirectCall, has_body
from xdsl_bufopt.interfaces.lookup import trait_of


def call_known_functions_directly(program: Program) -> None:
    """A declaration is still called indirectly, since only then may it keep its arguments."""
    found = [
        (op, trait, name)
        for body in program.bodies()
        for op in body.ops
        if (trait := trait_of(op, IndirectCall)) and (name := trait.known_callee(op))
        if any(map(is_buffer, (*op.operand_types, *op.result_types)))
        if (function := program.symbol(op, name)) and has_body(function)
        if function in functions_given_by(program, defining_op(op.operands[0]))
    ]
    if not found:
        return
    with program.editing():
        for op, trait, name in found:
            value = op.operands[0]
            Rewriter.replace_op(op, trait.direct_call(op, name))
            if value.first_use is None:
                Rewriter.erase_op(defining_op(value))
