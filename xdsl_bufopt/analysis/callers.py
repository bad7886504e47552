"""Who depends on the type of each function."""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.symbol_table import SymbolTableCollection

from xdsl_bufopt.analysis.program import Program, has_body
from xdsl_bufopt.analysis.walk import nested_ops


class Callers:
    def __init__(self, program: Program) -> None:
        self.calls: dict[Operation, list[func.CallOp]] = {}
        """The calls of every function, the unreachable ones too."""
        self.named_by: dict[Operation, Operation] = {}
        """For a function that must keep its type, an op other than a call that refers to it."""
        ops, symbols = nested_ops(program.module), SymbolTableCollection()
        for op in ops:
            if isinstance(op, func.FuncOp):
                self.calls.setdefault(op, [])
            if isinstance(op, func.CallOp):
                if (callee := program.callee(op)) is not None:
                    self.calls.setdefault(callee, []).append(op)
                continue
            for name in _symbols_in(op):
                if (named := symbols.lookup_nearest_symbol_from(op, name)) is not None:
                    self.named_by.setdefault(named, op)
        roots = [op for op in ops if isinstance(op, func.FuncOp) and not has_body(op)]
        roots += [root for group in program.callees_first() for root in group]
        self.functions = [op for op in dict.fromkeys(roots) if isinstance(op, func.FuncOp)]
        """Each after those that it calls, recursion apart."""


def _symbols_in(op: Operation) -> Iterator[SymbolRefAttr]:
    pending: list[Attribute] = [*op.properties.values(), *op.attributes.values()]
    while pending:
        attribute = pending.pop()
        if isinstance(attribute, SymbolRefAttr):
            yield attribute
        elif isinstance(attribute, ArrayAttr):
            pending += attribute.data
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
