"""
The code that is entered by other means than a plain call, and may return before its work ends.

    %token = async.call @start(%b)    // @start begins a transfer into %b, and does not wait for it
    async.await %token                // ends @start, but not the transfer

Such code is a function, or a *routine*: an unregistered symbol with a region, such as `async.func`.
The ops of a routine belong to the body around it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation

from xdsl_bufopt.analysis.callers import Callers, functions_given_by, symbols_held_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.references import references_in
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.functions import (
    DirectCall,
    argument_attribute,
    has_body,
    is_function,
    signature_of,
    takes_a_function,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.symbols import name_of_symbol
from xdsl_bufopt.interfaces.work import KEEPS
from xdsl_bufopt.support.graphs import reached

if TYPE_CHECKING:
    from xdsl_bufopt.analysis.program import Program


class Leavers:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._homes: dict[Operation, Body] = {
            op: body for body in program.bodies() for op in body.ops if _is_routine(op)
        }
        named = [op for op in Callers(program).named_by if is_function(op)]
        callers: dict[Operation | None, list[Operation | None]] = {}

        def runs(code: Operation | None) -> list[Operation | None]:
            """`None` stands for every function that is named without a call."""
            found: list[Operation | None] = [*(named if code is None else self._run_by(code))]
            for callee in found:
                callers.setdefault(callee, []).append(code)
            return found

        entered = reached(list[Operation | None]([*named, *self._homes]), runs)
        own = [code for code in entered if code is not None and self._unawaited(code)]
        own += filter(_keeps_an_argument, named)
        leaving = reached(list[Operation | None](own), lambda code: callers.get(code, ()))
        self._functions = {function for function in named if function in leaving}
        self.routines = frozenset(routine for routine in self._homes if routine in leaving)

    def __bool__(self) -> bool:
        return bool(self._functions or self.routines)

    def may_be_entered_by(self, op: Operation) -> bool:
        """Whether the op may run one of them by other means than a call."""
        program = self._program
        if not self or has(op, DirectCall) or functions_given_by(program, op):
            return False
        return (
            takes_a_function(op)
            or not self._functions.isdisjoint(symbols_held_by(program, op))
            or not self.routines.isdisjoint(routines_named_by(program, op))
        )

    def kinds_left_by_routines(self) -> frozenset[str]:
        """Those of counted work."""
        return frozenset(
            k for code in self.routines for left in self._unawaited(code) for k in left
        )

    def _ops(self, code: Operation) -> list[Operation]:
        if (home := self._homes.get(code)) is not None:
            return [op for op in nested_ops(code)[1:] if op in home.position]
        return self._program.body(code).ops if has_body(code) else []

    def _unawaited(self, code: Operation) -> list[frozenset[str]]:
        if not (ops := self._ops(code)):
            return []
        program = self._program
        aliases = program.aliases(self._homes.get(code) or program.body(code))
        tables = (aliases.unawaited, aliases.uncollected)
        return [table[op] for table in tables for op in ops if op in table]

    def _run_by(self, code: Operation) -> Iterator[Operation | None]:
        """Its callees, and what its ops name, as a launch does."""
        program = self._program
        for op in self._ops(code):
            if (callee := program.callee(op)) is not None and has_body(callee):
                yield callee
            elif takes_a_function(op):
                yield None
            if not functions_given_by(program, op):
                yield from filter(is_function, symbols_held_by(program, op))
            if self._homes:
                yield from filter(self._homes.__contains__, routines_named_by(program, op))


def routines_named_by(program: Program, op: Operation) -> Iterator[Operation]:
    for reference in references_in((*op.properties.values(), *op.attributes.values())):
        if (found := program.unregistered_symbol(op, reference)) is not None and found.regions:
            yield found


def _is_routine(op: Operation) -> bool:
    return bool(op.regions) and isinstance(op, UnregisteredOp) and name_of_symbol(op) is not None


def _keeps_an_argument(function: Operation) -> bool:
    indices = () if has_body(function) else range(len(signature_of(function).inputs))
    return any(argument_attribute(function, index, KEEPS) is not None for index in indices)
