"""
The edits that complete xDSL's op classes in place. The journal records each.

A subclass would not do: xDSL's passes and users' code build xDSL's own classes, and the
interpreter dispatches on the exact class.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    OpDef,
    OptionalPropertyAccessor,
    OptPropertyDef,
    ParsePropInAttrDict,
    RangeOf,
    VariadicDef,
    irdl_to_attr_constraint,
    traits_def,
)
from xdsl.irdl.declarative_assembly_format import FormatProgram
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import OpTrait

from xdsl_bufopt.compat import journal

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
OpT = TypeVar("OpT", bound=IRDLOperation)


def parser_of(op: type[Operation]) -> Callable[[FunctionT], FunctionT]:
    """Makes the decorated function of `(cls, parser)` the op's `parse`."""

    def install(parse: FunctionT) -> FunctionT:
        journal.replace(op, "parse", classmethod(parse))
        return parse

    return install


def method_of(op: type, name: str) -> Callable[[FunctionT], FunctionT]:
    """Makes the decorated function the class's method of that name."""

    def install(method: FunctionT) -> FunctionT:
        journal.replace(op, name, method)
        return method

    return install


def definition_to_edit(op: type[IRDLOperation]) -> OpDef:
    definition = op.get_irdl_definition()
    journal.remember(op, definition)
    return definition


def add_traits(op: type[Operation], *traits: OpTrait, without: tuple[type, ...] = ()) -> None:
    """Gives the op these traits, and takes away those of the kinds in `without`."""
    kept = [trait for trait in op.traits if not isinstance(trait, without)]
    is_shared = any(getattr(base, "traits", None) is op.traits for base in op.__mro__[1:])
    # xDSL's own way can neither remove a trait nor tell a class from its base.
    if is_shared or len(kept) < len(op.traits.traits):
        journal.replace(op, "traits", traits_def(*kept, *traits))
        if issubclass(op, IRDLOperation):
            definition_to_edit(op).traits = op.traits
        return
    journal.remember(op, op.traits)
    for trait in traits:
        op.traits.add_trait(trait)


def add_property(op: type[IRDLOperation], name: str, constraint: Any) -> None:
    """Lets the op carry an optional property, found in `op.properties[name]`."""
    definition = definition_to_edit(op)
    definition.properties[name] = OptPropertyDef(irdl_to_attr_constraint(constraint))
    definition.accessor_names[name] = (name, "property")


def allow_types(op: type[IRDLOperation], **constraints: Any) -> None:
    """Replaces the type constraints of the named operands and results."""
    definition = op.get_irdl_definition()
    values = dict([*definition.operands, *definition.results])
    for name, constraint in constraints.items():
        value, types = values[name], RangeOf(irdl_to_attr_constraint(constraint))
        journal.remember(op, value)
        value.constr = types if isinstance(value, VariadicDef) else types.of_length(1)


def optional_property(op: type[IRDLOperation], name: str, constraint: Any) -> None:
    """Makes `op.NAME` an optional property, whether or not it was a required one."""
    add_property(op, name, constraint)
    journal.add(op, name, OptionalPropertyAccessor(name, None))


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
    definition = definition_to_edit(op)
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


def use_format(op: type[IRDLOperation], format: str) -> None:
    """Makes the op read and print this assembly format."""
    program = read_format(op, format)

    @method_of(op, "print")
    def _(self: IRDLOperation, printer: Printer) -> None:
        program.print(printer, self)


def read_leading_attributes(op: type[IRDLOperation]) -> None:
    """Also reads attributes before the operands, where xDSL has them and MLIR does not."""
    parse_rest = op.parse

    @parser_of(op)
    def _(cls: type[IRDLOperation], parser: Parser) -> IRDLOperation:
        attributes = parser.parse_optional_attr_dict()
        parsed = parse_rest(parser)
        parsed.attributes |= attributes
        return parsed
