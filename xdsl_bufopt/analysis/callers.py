"""Who depends on the type of each function."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import FunctionType, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.references import references_in
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.functions import DirectCall, has_body, is_function, signature_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.work import is_asynchronous

if TYPE_CHECKING:
    from xdsl_bufopt.analysis.program import Program


class Callers:
    def __init__(self, program: Program) -> None:
        self.calls: dict[Operation, list[Operation]] = {}
        """The calls of every function, the unreachable ones too."""
        self.named_by: dict[Operation, Operation] = {}
        """For a function that must keep its type, an op that names it and is no plain call."""
        ops = nested_ops(program.module)
        for op in ops:
            if (callee := program.callee(op)) is not None:
                self.calls.setdefault(callee, []).append(op)
            for named in symbols_held_by(program, op):
                self.named_by.setdefault(named, op)
        functions = dict.fromkeys(filter(is_function, ops))
        roots = [op for op in functions if not has_body(op)]
        roots += [root for group in program.callees_first() for root in group]
        self.functions = [op for op in dict.fromkeys(roots) if op in functions]
        """Each after those that it calls, recursion apart."""
        for function in functions:
            self.calls.setdefault(function, [])


def symbols_held_by(program: Program, op: Operation) -> list[Operation]:
    """
    Those that the op names, unless it is a plain call. A call is not plain if it returns before its
    callee does, or names a second function, to which it may give the same operands.
    """
    if not (held := (*op.properties.values(), *op.attributes.values())):
        return []
    if (callee := program.callee(op)) is None:
        return list(symbols_named_by(program, op))
    # Nearly every call has nothing but its callee's name.
    is_bare = len(held) == 1 and isinstance(held[0], SymbolRefAttr)
    named = [] if is_bare else list(symbols_named_by(program, op))
    if callee in named:
        named.remove(callee)
    is_plain = not is_asynchronous(op) and not any(map(is_function, named))
    return named if is_plain else [callee, *named]


def alternatives(program: Program, call: Operation) -> list[Operation]:
    """For a call that is not plain, the functions with a body that it names and that fit it."""
    if not (named := dict.fromkeys(symbols_held_by(program, call))):
        return []
    type = FunctionType.from_lists(call.operand_types, call.result_types)
    return [f for f in named if is_function(f) and has_body(f) and signature_of(f) == type]


def symbols_named_by(program: Program, op: Operation) -> Iterator[Operation]:
    for reference in references_in((*op.properties.values(), *op.attributes.values())):
        if (symbol := program.symbol(op, reference)) is not None:
            yield symbol


def functions_given_by(program: Program, op: Operation) -> list[Operation]:
    """Those that the op turns into a value, which can then be called."""
    if not op.results or not isinstance(op.results[0].type, FunctionType) or has(op, DirectCall):
        return []
    return list(filter(is_function, symbols_named_by(program, op)))
