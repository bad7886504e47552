"""Prints lists that hold both values and integers."""

from collections.abc import Iterable

from xdsl.ir import SSAValue
from xdsl.printer import Printer


def print_mixed_list(printer: Printer, lead: str, items: Iterable[SSAValue | int]) -> None:
    """Prints `lead`, then the items in parentheses."""

    def print_item(item: SSAValue | int) -> None:
        if isinstance(item, int):
            printer.print_int(item)
        else:
            printer.print_ssa_value(item)

    printer.print_string(lead)
    with printer.in_parens():
        printer.print_list(items, print_item)
