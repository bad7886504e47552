"""Changes the IRDL definition and the declarative syntax of one of xDSL's ops, in place."""

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.irdl import (
    IRDLOperation,
    OptionalPropertyAccessor,
    ParsePropInAttrDict,
    RangeOf,
    VariadicDef,
    irdl_to_attr_constraint,
)
from xdsl.irdl.declarative_assembly_format import FormatProgram
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.dialects.completion import add_property, method_of, parser_of

OpT = TypeVar("OpT", bound=IRDLOperation)


def allow_types(op: type[IRDLOperation], **constraints: Any) -> None:
    """Replaces the type constraints of the named operands and results."""
    definition = op.get_irdl_definition()
    values = dict([*definition.operands, *definition.results])
    for name, constraint in constraints.items():
        value, types = values[name], RangeOf(irdl_to_attr_constraint(constraint))
        value.constr = types if isinstance(value, VariadicDef) else types.of_length(1)


def optional_property(op: type[IRDLOperation], name: str, constraint: Any) -> None:
    """Makes `op.NAME` an optional property, whether or not it was a required one."""
    add_property(op, name, constraint)
    setattr(op, name, OptionalPropertyAccessor(name, None))


def verifier_of(*ops: type[OpT]) -> Callable[[Callable[[OpT], None]], Callable[[OpT], None]]:
    """Makes the decorated function what is checked after each op's IRDL constraints."""

    def install(check: Callable[[OpT], None]) -> Callable[[OpT], None]:
        def verify(self: OpT) -> None:
            self.get_irdl_definition().verify(self)
            check(self)

        for op in ops:
            method_of(op, "verify_")(verify)
        return check

    return install


def read_format(op: type[IRDLOperation], format: str) -> FormatProgram:
    """Makes the op read this assembly format. How it prints stays the same."""
    program = FormatProgram.from_str(format, op.get_irdl_definition())

    @parser_of(op)
    def _(cls: type[IRDLOperation], parser: Parser) -> IRDLOperation:
        return program.parse(parser, cls)

    return program


def add_dictionary_property(op: type[IRDLOperation], name: str, constraint: Any) -> None:
    """Adds an optional property that the op's assembly format holds in its `attr-dict`."""
    optional_property(op, name, constraint)
    definition = op.get_irdl_definition()
    if ParsePropInAttrDict() not in definition.options:
        definition.options = [*definition.options, ParsePropInAttrDict()]
    assert definition.assembly_format is not None
    program = read_format(op, definition.assembly_format)
    print_without = op.print

    @method_of(op, "print")
    def _(self: IRDLOperation, printer: Printer) -> None:
        # Existing code may have set the name as an attribute, which `program` refuses to print.
        if name in self.properties:
            program.print(printer, self)
        else:
            print_without(self, printer)
