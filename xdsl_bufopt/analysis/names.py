"""Names for messages. Parsed ops have no line number, so a message names values and functions."""

from collections.abc import Callable
from io import StringIO

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.printer import Printer
from xdsl.utils.symbol_table import get_name_if_symbol


def op_name(op: Operation) -> str:
    """The name as written, also for an unregistered op."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def body_name(root: Operation) -> str:
    symbol = get_name_if_symbol(root)
    return op_name(root) if symbol is None else f"@{symbol.data}"


class Names:
    """The names that `xdsl-opt` prints for a function as it stands when first asked."""

    def __init__(self, root: Operation) -> None:
        self.root = root
        self._printer: Printer | None = None

    def freeze(self) -> Printer:
        """Fixes the names now, before the function is changed."""
        if self._printer is None:
            self._printer = Printer(StringIO())
            for region in self.root.regions:
                self._printer.print_region(region)
        return self._printer

    def of(self, named: SSAValue | Block) -> str:
        printer = self.freeze()
        printer.stream = text = StringIO()
        if isinstance(named, Block):
            printer.print_block_name(named)
        else:
            printer.print_ssa_value(named)
        return text.getvalue()

    def described(self, value: SSAValue) -> str:
        """The name, and what defines it."""
        owner = value.owner
        if not isinstance(owner, Block):
            return f"{self.of(value)} = {op_name(owner)}"
        parent = owner.parent_op()
        if owner.prev_block is not None or parent is None:
            return f"argument {self.of(value)} of {self.of(owner)}"
        return f"argument {self.of(value)} of {body_name(parent)}"

    def located(self, value: SSAValue) -> str:
        return f"{self.of(value)} in {body_name(self.root)}"


Reason = str | Callable[[Names], str]
"""A sentence, or how to word it once someone will read it."""
