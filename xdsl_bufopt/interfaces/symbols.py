"""
Which op a symbol's name stands for.

An unregistered op does not say whether it is a symbol table. It counts as one for the symbols that
it holds, and any other name is looked for around it.
"""

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, UnregisteredOp
from xdsl.ir import Operation
from xdsl.traits import SymbolOpInterface, SymbolTable
from xdsl.utils.symbol_table import get_name_if_symbol

from xdsl_bufopt.interfaces.lookup import has


def table_around(op: Operation) -> Operation | None:
    """The nearest op that surely holds symbols, counting this one."""
    while not has(op, SymbolTable):
        parent = op.parent_op()
        if parent is None or isinstance(parent, UnregisteredOp) and has(op, SymbolOpInterface):
            return parent
        op = parent
    return op


class SymbolFinder:
    """While this is in use, no symbol may be renamed or removed, and a new one must be noted."""

    def __init__(self) -> None:
        self._held: dict[Operation, dict[StringAttr | None, Operation]] = {}

    def find(self, user: Operation, name: str | StringAttr | SymbolRefAttr) -> Operation | None:
        if not isinstance(name, SymbolRefAttr):
            name = SymbolRefAttr(name)
        found = self._nearest(user, name.root_reference)
        for inner in name.nested_references.data:
            if found is None or not (has(found, SymbolTable) or isinstance(found, UnregisteredOp)):
                return None
            found = self._symbols_in(found).get(inner)
        # An unregistered op can lead to a symbol, but nothing is known of it as one.
        return None if isinstance(found, UnregisteredOp) else found

    def find_unregistered(self, user: Operation, name: SymbolRefAttr) -> Operation | None:
        """For a user that knows what kind of op it names, as `async.call` does."""
        found = None if name.nested_references else self._nearest(user, name.root_reference)
        return found if isinstance(found, UnregisteredOp) else None

    def note_added(self, symbol: Operation) -> None:
        if (table := symbol.parent_op()) is not None and table in self._held:
            self._held[table][name_of_symbol(symbol)] = symbol

    def _nearest(self, op: Operation | None, name: StringAttr) -> Operation | None:
        while op is not None:
            if has(op, SymbolTable):
                return self._symbols_in(op).get(name)
            if isinstance(op, UnregisteredOp) and name in (held := self._symbols_in(op)):
                return held[name]
            op = op.parent_op()
        return None

    def _symbols_in(self, table: Operation) -> dict[StringAttr | None, Operation]:
        if table not in self._held:
            ops = (op for region in table.regions for block in region.blocks for op in block.ops)
            self._held[table] = {name_of_symbol(op): op for op in ops}
        return self._held[table]


def name_of_symbol(op: Operation) -> StringAttr | None:
    """Also that of an unregistered op."""
    if not isinstance(op, UnregisteredOp):
        return get_name_if_symbol(op)
    return name if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr) else None
