"""
Prints an op that we add in generic form if plain xDSL would have.

Where unregistered ops are allowed, plain xDSL reads a generic `"memref.realloc"(...)` and prints it
back that way, and users' FileCheck lines depend on it. Such an op is marked when it is read.
"""

import sys
from functools import cache
from typing import Any

from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer

_MARK = "_prints_generically"
_PARSE_GENERIC = Parser._parse_generic_operation.__code__
_print_as_usual = Printer.print_op


def keep_generic_form(op_class: type[Operation]) -> None:
    """Marks the ops of this class that plain xDSL would read as unregistered, and their clones."""
    create = op_class.create.__func__
    clone = op_class.clone_without_regions

    def create_and_mark(cls: type[Operation], **parts: Any) -> Operation:
        op = create(cls, **parts)
        # Wrapping the parser instead would slow down every op, and add a stack frame to each
        # level of nesting, so that the deepest programs that xDSL reads would overflow.
        caller = sys._getframe(1)
        if caller.f_code is _PARSE_GENERIC and caller.f_locals["self"].ctx.allow_unregistered:
            setattr(op, _MARK, True)
        return op

    def clone_with_mark(self: Operation, *mappers: Any, **options: Any) -> Operation:
        op = clone(self, *mappers, **options)
        setattr(op, _MARK, getattr(self, _MARK, False))
        return op

    op_class.create = classmethod(create_and_mark)  # pyright: ignore[reportAttributeAccessIssue]
    op_class.clone_without_regions = clone_with_mark
    Printer.print_op = _print_op


@cache
def _without_custom_form(op_class: type[Operation]) -> type[Operation]:
    return type(op_class.__name__, (op_class,), {"print": Operation.print})


def _print_op(self: Printer, op: Operation) -> None:
    # An op can also ask for it, when its custom form would lose something.
    if not (getattr(op, _MARK, False) or getattr(op, "needs_generic_form", False)):
        return _print_as_usual(self, op)
    # The printer picks the form by the op's class. Its own flag would affect nested ops too.
    op_class = type(op)
    op.__class__ = _without_custom_form(op_class)
    try:
        _print_as_usual(self, op)
    finally:
        op.__class__ = op_class
