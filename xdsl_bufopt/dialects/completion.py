"""
Completes xDSL's op classes in place.

A subclass would not do: xDSL's passes and users' code build xDSL's own classes, and the
interpreter dispatches on the exact class.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.irdl import IRDLOperation, OptPropertyDef, irdl_to_attr_constraint
from xdsl.traits import OpTrait

from xdsl_bufopt.dialects.generic_form import keep_generic_form

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def add_traits(op: type[Operation], *traits: OpTrait, without: tuple[type, ...] = ()) -> None:
    """Gives the op these traits, and takes away those of the kinds in `without`."""
    kept = [trait for trait in op.traits if not isinstance(trait, without)]
    # A new object, because a class can share its `OpTraits` with its base class.
    op.traits = type(op.traits)(lambda: (*kept, *traits))
    if issubclass(op, IRDLOperation):
        op.get_irdl_definition().traits = op.traits


def add_property(op: type[IRDLOperation], name: str, constraint: Any) -> None:
    """Lets the op carry an optional property, found in `op.properties[name]`."""
    definition = op.get_irdl_definition()
    definition.properties[name] = OptPropertyDef(irdl_to_attr_constraint(constraint))
    definition.accessor_names[name] = (name, "property")


def parser_of(op: type[Operation]) -> Callable[[FunctionT], FunctionT]:
    """Makes the decorated function of `(cls, parser)` the op's `parse`."""

    def install(parse: FunctionT) -> FunctionT:
        op.parse = classmethod(parse)  # pyright: ignore[reportAttributeAccessIssue]
        return parse

    return install


def method_of(op: type, name: str) -> Callable[[FunctionT], FunctionT]:
    """Makes the decorated function the class's method of that name."""

    def install(method: FunctionT) -> FunctionT:
        setattr(op, name, method)
        return method

    return install


def extended(
    dialect: Dialect,
    ops: Iterable[type[Operation]] = (),
    attributes: Iterable[type[Attribute]] = (),
) -> Dialect:
    """xDSL's dialect, with the ops and attributes that it lacks."""
    added = list(ops)
    for op in added:
        keep_generic_form(op)
    return Dialect(
        dialect.name,
        [*dialect.operations, *added],
        [*dialect.attributes, *attributes],
        dialect._interfaces,
    )
