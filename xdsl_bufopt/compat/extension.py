"""Adds ops and attributes to a copy of one of xDSL's dialects."""

from collections.abc import Iterable

from xdsl.ir import Attribute, Dialect, Operation

ADDED_OPS: set[type[Operation]] = set()
"""The ops that plain xDSL would take for unregistered ones."""


def extended(
    dialect: Dialect,
    ops: Iterable[type[Operation]] = (),
    attributes: Iterable[type[Attribute]] = (),
) -> Dialect:
    added = list(ops)
    ADDED_OPS.update(added)
    return Dialect(
        dialect.name,
        [*dialect.operations, *added],
        [*dialect.attributes, *attributes],
        dialect._interfaces,
    )


def retire_added_ops() -> None:
    """Those that a context has loaded stay there, so they must print as unregistered ops do."""
    for op in ADDED_OPS:
        op.print = Operation.print
