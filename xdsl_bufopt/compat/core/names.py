"""Repairs to the names of values and blocks, which xDSL can print twice."""

import re

from xdsl.ir import Block, SSAValue
from xdsl.printer import Printer

from xdsl_bufopt.compat import journal


def distinct_names() -> None:
    """`%a_1_2` has the hint `a_1`, which is also what the second `%a` is printed as."""
    print_value, name_block = Printer.print_ssa_value, Printer._populate_block_name

    def print_ssa_value(self: Printer, value: SSAValue) -> str:
        if value not in self._ssa_values and value.name_hint:
            _skip_taken(value.name_hint, self.ssa_names)
        return print_value(self, value)

    def populate_block_name(self: Printer, block: Block, block_index: int | None = None) -> None:
        if block.name_hint:
            _skip_taken(block.name_hint, self.block_names)
        name_block(self, block, block_index)

    journal.replace(Printer, "print_ssa_value", print_ssa_value)
    journal.replace(Printer, "_populate_block_name", populate_block_name)


def _skip_taken(hint: str, next_suffixes: dict[str, int]) -> None:
    suffix = next_suffixes.get(hint, 0)
    stem, _, digits = hint.rpartition("_")
    if not suffix and digits.isdecimal() and 0 < int(digits) < next_suffixes.get(stem, 0):
        suffix = 1
    while suffix and f"{hint}_{suffix}" in next_suffixes:
        suffix += 1
    next_suffixes[hint] = suffix


def numbered_blocks() -> None:
    """Renumbers `^1`, which xDSL refuses, and `^bb2_1`, which it prints as a second `^bb2`."""

    def is_default_block_name(name: str) -> bool:
        return re.fullmatch(r"\d+|bb\d+(_\d+)?", name) is not None

    journal.replace(Block, "is_default_block_name", staticmethod(is_default_block_name))
