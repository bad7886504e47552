"""Names for the symbols that passes add."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation
from xdsl.utils.symbol_table import get_name_if_symbol

from xdsl_bufopt.analysis.walk import ops_in
from xdsl_bufopt.interfaces.symbols import name_of_symbol
from xdsl_bufopt.rewriting.function_edits import set_entry


class SymbolNamer:
    def __init__(self) -> None:
        self._taken: dict[Block, dict[str, int]] = {}
        """For each name in use, how many numbers have been tried after it."""

    def name(self, symbol: Operation, stem: str, table: Block) -> StringAttr:
        """Gives the symbol that name, or the first free one with a number added."""
        if table not in self._taken:
            names = map(name_of_symbol, ops_in(table))
            self._taken[table] = {name.data: 0 for name in names if name is not None}
        taken, free = self._taken[table], stem
        while free in taken:
            free, taken[stem] = f"{stem}_{taken[stem]}", taken[stem] + 1
        taken[free] = 0
        set_entry(symbol, "sym_name", name := StringAttr(free))
        return name

    def insert_after(self, original: Operation, symbol: Operation, suffix: str) -> StringAttr:
        """Inserts a symbol that belongs to another, and names it after that."""
        stem = get_name_if_symbol(original)
        assert stem is not None and original.parent is not None
        name = self.name(symbol, f"{stem.data}_{suffix}", original.parent)
        original.parent.insert_op_after(symbol, original)
        return name
