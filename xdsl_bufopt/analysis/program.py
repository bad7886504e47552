"""The analyses of a whole module, made when first asked for, and the summaries that link calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count
from operator import or_

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import CallableOpInterface, IsTerminator
from xdsl.utils.symbol_table import SymbolTableCollection

from xdsl_bufopt.analysis.buffers.alias_builder import Summary, build_aliases
from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.lifetimes import escapes
from xdsl_bufopt.analysis.control.body import Body, isolated_ops
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.control_flow import DirectCall, FunctionReturn
from xdsl_bufopt.interfaces.effects import frees_memory, own_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.support.bits import Bits
from xdsl_bufopt.support.graphs import components, is_cyclic, settle, spokes


class Program:
    """What it has said of a function holds until that function is changed."""

    def __init__(self, module: Operation) -> None:
        self.module = module
        self._symbols = SymbolTableCollection()
        self._bodies: dict[Operation, Body] = {}
        self._aliases: dict[Operation, Aliases] = {}
        self._summaries: dict[Operation, Summary] = {}
        self._writes_unseen: dict[Operation, bool] = {}

    def bodies(self) -> Iterator[Body]:
        return map(self.body, isolated_ops(self.module))

    def body(self, root: Operation) -> Body:
        if root not in self._bodies:
            self._bodies[root] = Body(root)
        return self._bodies[root]

    def aliases(self, body: Body) -> Aliases:
        if body.root not in self._aliases:
            for group in components([body.root], self._unsummarised_callees):
                self._summarise(group)
        return self._aliases[body.root]

    def forget(self, root: Operation) -> None:
        """Call after changing a function in a way that leaves its summary true."""
        self._bodies.pop(root, None)
        self._aliases.pop(root, None)

    def forget_all(self) -> None:
        self._bodies.clear()
        self.forget_summaries()

    def forget_summaries(self) -> None:
        """Call after changing what functions do with buffers."""
        self._aliases.clear()
        self._summaries.clear()
        self._writes_unseen.clear()

    def callee(self, call: Operation) -> Operation | None:
        """The function that the op calls, with or without a body."""
        if (trait := trait_of(call, DirectCall)) is None:
            return None
        found = self._symbols.lookup_nearest_symbol_from(call, trait.callee(call))
        return found if found is not None and has(found, CallableOpInterface) else None

    def functions_used_as_values(self, ops: Iterable[Operation]) -> set[Operation | None]:
        """Those that may be called through a value, and so must keep their type."""
        return {
            self._symbols.lookup_nearest_symbol_from(op, name)
            for op in ops
            if op.name == "func.constant"
            and isinstance(name := op.properties["value"], SymbolRefAttr)
        }

    def summary(self, call: Operation) -> Summary:
        callee = self.callee(call)
        if callee is None or not has_body(callee):
            return _summary_without_body(call)
        return self._summaries[callee]

    def summary_of(self, function: Operation) -> Summary:
        """For a function with a body."""
        self.aliases(self.body(function))
        return self._summaries[function]

    def may_write_unseen(self, op: Operation) -> bool:
        """Whether the op may write a buffer that it is not given, such as a global."""
        if (callee := self.callee(op)) is None or not has_body(callee):
            return own_effects(op) is None and not has(op, IsTerminator)
        known = self._writes_unseen

        def unjudged_callees(function: Operation) -> list[Operation]:
            return [other for other in self.defined_callees(function) if other not in known]

        for group in () if callee in known else components([callee], unjudged_callees):
            known.update(dict.fromkeys(group, False))
            known.update(dict.fromkeys(group, any(map(self._body_writes_unseen, group))))
        return known[callee]

    def _body_writes_unseen(self, function: Operation) -> bool:
        aliases = self.aliases(body := self.body(function))
        written = aliases.uses[Fate.WRITTEN]
        if any(aliases.origin(value, Origin.FOREIGN) for value in written):
            return True
        return any(map(self.may_write_unseen, body.ops))

    @cached_property
    def frees_buffers(self) -> bool:
        """Whether the module has begun to free its buffers, so that a new leak would stay."""
        return any(map(frees_memory, nested_ops(self.module)))

    def callees_first(self) -> list[list[Operation]]:
        """The roots of all bodies. Those that call one another are in one list."""
        return list(components(isolated_ops(self.module), self.defined_callees))

    def recursive_functions(self) -> set[Operation]:
        cycles = (group for group in self.callees_first() if is_cyclic(group, self.defined_callees))
        return set(chain.from_iterable(cycles))

    def add_symbol(self, symbol: Operation, name: str, after: Operation) -> None:
        """Inserts it under that name, or under the first free one with a number added."""
        holder = after.parent_op()
        assert holder is not None
        table = self._symbols.get_symbol_table(holder)
        names = chain([name], (f"{name}_{n}" for n in count()))
        free = StringAttr(next(name for name in names if table.lookup(name) is None))
        symbol.properties["sym_name"] = free
        Rewriter.insert_op(symbol, InsertPoint.after(after))
        # xDSL does not implement `insert`, and rebuilding the table takes linear time.
        table._symbol_table[free] = symbol
        self.forget(holder)

    def defined_callees(self, function: Operation) -> list[Operation]:
        callees = map(self.callee, self.body(function).calls)
        return [callee for callee in callees if callee is not None and has_body(callee)]

    def _unsummarised_callees(self, function: Operation) -> Iterable[Operation]:
        return [c for c in self.defined_callees(function) if c not in self._summaries]

    def _summarise(self, group: list[Operation]) -> None:
        """Functions that call one another start from doing nothing, and grow to a fixed point."""
        for function in group:
            self._summaries.setdefault(function, Summary())
        settle(group, self.defined_callees, self._update_summary)

    def _update_summary(self, function: Operation) -> bool:
        body, before = self.body(function), self._summaries[function]
        aliases = self._aliases[function] = build_aliases(body, self.summary)
        self._summaries[function] = _summary_of(body, aliases)
        return self._summaries[function] != before


def has_body(function: Operation) -> bool:
    return any(region.first_block is not None for region in function.regions)


def is_private(function: Operation) -> bool:
    return function.properties.get("sym_visibility") == StringAttr("private")


def returns_of(body: Body) -> list[Operation]:
    """The reachable terminators that return from the function."""
    lasts = (block.last_op for block in body.places)
    return [op for op in lasts if op is not None and has(op, FunctionReturn)]


def _buffers(types: Iterable[Attribute]) -> list[int]:
    return [index for index, type in enumerate(types) if is_buffer(type)]


def _summary_without_body(call: Operation) -> Summary:
    arguments, results = _buffers(call.operand_types), _buffers(call.result_types)
    return Summary(
        frozenset((a, fate) for a in arguments for fate in (Fate.READ, Fate.WRITTEN, Fate.LENT)),
        frozenset((a, result) for a in arguments for result in results),
        frozenset(_both_ways(results)),
        frozenset((r, origin) for r in results for origin in (Origin.HEAP, Origin.FOREIGN)),
    )


def _summary_of(body: Body, aliases: Aliases) -> Summary:
    entry = next(iter(body.places), None)
    arguments = [a for a in entry.args if a in aliases.successors] if entry else []
    returned_as: dict[SSAValue, int] = {}
    origins: set[tuple[int, Origin]] = set()
    for op in returns_of(body):
        for index, value in enumerate(op.operands):
            if value in aliases.successors:
                returned_as[value] = returned_as.get(value, 0) | 1 << index
                origins.update(
                    (index, origin)
                    for origin in Origin
                    if origin is not Origin.ARGUMENT and aliases.origin(value, origin)
                )
    reaches = aliases.fold_downstream(lambda v: returned_as.get(v, 0), or_) if returned_as else {}
    escaped = escapes(body, aliases) if arguments or returned_as else {}
    kept = (value for value in aliases.sources[Origin.HEAP] if value in escaped)
    origins.update((r, Origin.FOREIGN) for value in kept for r in _bits(reaches.get(value, 0)))
    direct = [fate for fate in Fate if fate not in (Fate.RETURNED, Fate.ESCAPES)]
    fates = {(a.index, fate) for a in arguments for fate in direct if aliases.fate(a, fate)}
    return Summary(
        frozenset(fates | {(a.index, Fate.ESCAPES) for a in arguments if a in escaped}),
        frozenset((a.index, result) for a in arguments for result in _bits(reaches.get(a, 0))),
        frozenset(pair for mask in set(reaches.values()) for pair in _both_ways(_bits(mask))),
        frozenset(origins),
    )


def _both_ways(results: list[int]) -> list[tuple[int, int]]:
    return [pair for hub, other in spokes(results) for pair in ((hub, other), (other, hub))]


def _bits(mask: int) -> list[int]:
    return list(Bits(0, mask).members())
