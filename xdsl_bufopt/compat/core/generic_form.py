"""
Prints an op that we add in generic form if plain xDSL would have.

Where unregistered ops are allowed, plain xDSL reads a generic `"memref.realloc"(...)` and prints it
back that way, and users' FileCheck lines depend on it. Such an op is marked when it is read. An op
whose custom form would lose something asks for the same with `needs_generic_form`.
"""

from functools import cache
from typing import Any

from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.extension import ADDED_OPS

_MARK = "_was_read_generically"
_FORCED = "_is_forced_to_generic_form"


def generic_form() -> None:
    """xDSL chooses the form for a whole class or a whole printer, never for one op."""
    find_op, print_as_usual = Parser._get_op_by_name, Printer.print_op

    def get_op_by_name(self: Parser, name: str) -> type[Operation]:
        op_class = find_op(self, name)
        is_unknown_to_xdsl = self.ctx.allow_unregistered and op_class in ADDED_OPS
        return _marking_reader(op_class) if is_unknown_to_xdsl else op_class

    def print_op(self: Printer, op: Operation) -> None:
        wanted = getattr(op, _MARK, False) or getattr(op, "needs_generic_form", False)
        # The printer's flag is ours to set unless its user has. Nested ops set it back.
        forced = getattr(self, _FORCED, False)
        if wanted == forced or (self.print_generic_format and not forced):
            return print_as_usual(self, op)
        _force(self, wanted)
        try:
            print_as_usual(self, op)
        finally:
            _force(self, forced)

    journal.replace(Parser, "_get_op_by_name", get_op_by_name)
    journal.replace(Printer, "print_op", print_op)


def _force(printer: Printer, generic: bool) -> None:
    printer.print_generic_format = generic
    setattr(printer, _FORCED, generic)


@cache
def _marking_reader(op_class: type[Operation]) -> type[Operation]:
    """
    Stands in for the class in the parser, which calls `create` only for the generic form. Either
    form gives an op of the class itself.

    Wrapping the parser's method for that form would add a stack frame to each level of nesting, so
    that the deepest programs that xDSL reads would overflow.
    """
    clone = op_class.clone_without_regions

    def create_marked(**parts: Any) -> Operation:
        op = op_class.create(**parts)
        setattr(op, _MARK, True)
        return op

    def clone_with_mark(self: Operation, *mappers: Any, **options: Any) -> Operation:
        op = clone(self, *mappers, **options)
        setattr(op, _MARK, getattr(self, _MARK, False))
        return op

    op_class.clone_without_regions = clone_with_mark
    members = {"parse": op_class.parse, "create": staticmethod(create_marked)}
    return type(op_class.__name__, (op_class,), members)
