"""Repairs to the search for a symbol, which xDSL's verifier makes for every call."""

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, UnregisteredOp
from xdsl.ir import Operation
from xdsl.traits import SymbolOpInterface, SymbolTable

from xdsl_bufopt.compat import journal

_INDEX = "_symbol_index"


def indexed_symbols() -> None:
    """
    Keeps an index on each table. Nothing reports a change to the IR, so an entry is checked when
    it is used, and a name that is stale or missing has the table read again.
    """
    scan = SymbolTable.lookup_symbol

    def lookup_symbol(op: Operation, name: str | StringAttr | SymbolRefAttr) -> Operation | None:
        table: Operation | None = op
        while table is not None and not table.has_trait(SymbolTable):
            table = table.parent_op()
        if table is None:
            return scan(op, name)
        if not isinstance(name, SymbolRefAttr):
            name = SymbolRefAttr(name)
        found = _defined_in(table, name.root_reference.data)
        if found is None or not name.nested_references:
            return found
        inner, *rest = name.nested_references.data
        return lookup_symbol(found, SymbolRefAttr(inner, rest))

    journal.replace(SymbolTable, "lookup_symbol", staticmethod(lookup_symbol))


def outer_symbols() -> None:
    """xDSL looks no further than an unregistered op, so it refuses a call in an `async.execute`."""
    look_in = SymbolTable.lookup_symbol

    def lookup_symbol(op: Operation, name: str | StringAttr | SymbolRefAttr) -> Operation | None:
        # Imported here, because every start of `xdsl-opt` loads this module.
        from xdsl_bufopt.interfaces.symbols import SymbolFinder, table_around

        table = table_around(op)
        if table is not None and len(table.regions[0].blocks) == 1:
            if (found := look_in(table, name)) is not None:
                return found
        elif table is None and not _is_in_unregistered(op):
            return look_in(op, name)
        return SymbolFinder().find(op, name)

    journal.replace(SymbolTable, "lookup_symbol", staticmethod(lookup_symbol))


def _is_in_unregistered(op: Operation | None) -> bool:
    while op is not None and not isinstance(op, UnregisteredOp):
        op = op.parent_op()
    return op is not None


def _defined_in(table: Operation, name: str) -> Operation | None:
    block = table.regions[0].block
    index: dict[str | None, Operation] = vars(table).setdefault(_INDEX, {})
    if (known := index.get(name)) is not None and known.parent is block and _name(known) == name:
        return known
    index.clear()
    for op in block.ops:
        index.setdefault(_name(op), op)
    return index.get(name)


def _name(op: Operation) -> str | None:
    symbol = op.get_trait(SymbolOpInterface)
    name = None if symbol is None else symbol.get_sym_attr_name(op)
    return None if name is None else name.data
