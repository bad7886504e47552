"""The form in which a dialect's file states its traits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.traits import OpTrait


@dataclass(frozen=True)
class Without:
    """In a row, takes away the traits of this kind that the op had before."""

    kind: type[OpTrait]


Row = Sequence[OpTrait | Without]
TraitTable = Mapping[type[Operation] | tuple[type[Operation], ...] | str, Row]
"""A key is an op's class, several of them, or the name of an op that comes unregistered."""


def attach_row(op: type[Operation], row: Row) -> None:
    # Imported here, so that the guard sees it fail and `xdsl-opt` starts without it.
    from xdsl_bufopt.compat.editing import add_traits

    traits = [entry for entry in row if not isinstance(entry, Without)]
    add_traits(op, *traits, without=tuple(e.kind for e in row if isinstance(e, Without)))


def attach_table(table: TraitTable) -> None:
    for ops, row in table.items():
        if not isinstance(ops, str):
            for op in ops if isinstance(ops, tuple) else (ops,):
                attach_row(op, row)
