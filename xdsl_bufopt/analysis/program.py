"""The analyses of a whole module, made when first asked for, and the summaries that link calls."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from contextlib import contextmanager
from functools import reduce
from weakref import ref

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue
from xdsl.traits import CallableOpInterface, IsTerminator

from xdsl_bufopt.analysis.buffers.alias_builder import build_aliases
from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.hidden_work import (
    HiddenWork,
    note_hidden_work,
    work_left_by_named,
)
from xdsl_bufopt.analysis.buffers.leavers import Leavers
from xdsl_bufopt.analysis.buffers.summary import Summary, declared_summary, summarise
from xdsl_bufopt.analysis.callers import alternatives
from xdsl_bufopt.analysis.control.body import Body, isolated_ops
from xdsl_bufopt.analysis.control.ranges import Range
from xdsl_bufopt.analysis.control.safety import may_stop
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.effects import frees_memory, own_effects
from xdsl_bufopt.interfaces.functions import DirectCall, has_body
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.symbols import SymbolFinder
from xdsl_bufopt.interfaces.work import (
    StartsOpaqueWork,
    StartsWork,
    WaitsForWork,
    is_asynchronous,
    may_run_later,
    starts_or_waits,
)
from xdsl_bufopt.support.graphs import components, on_cycles, settle


class Program:
    def __init__(self, module: Operation) -> None:
        self.module = module
        self._is_editing = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._frees_buffers: bool | None = None
        self._hidden_work: HiddenWork | None = None
        self._leavers: Leavers | None = None
        self._symbols = SymbolFinder()
        self._bodies: dict[Operation, Body] = {}
        self._aliases: dict[Operation, Aliases] = {}
        self._summaries: dict[Operation, Summary] = {}
        self._verdicts: dict[object, dict[Operation, bool]] = {}
        self.passed_bounds: dict[Hashable, Range] | None = None
        """Kept here for `Bounds`: what the callers of private functions pass."""
        self._forget_what_spans_bodies()

    def _forget_what_spans_bodies(self) -> None:
        self._roots: list[Operation] | None = None
        self.imported_heirs: Set[SSAValue] | None = None
        """Kept here for `imported_and_heirs`."""
        self.freed_heirs: Set[SSAValue] | None = None
        """Kept here for `freed_and_heirs`."""

    def bodies(self) -> Iterator[Body]:
        return map(self.body, self._all_roots())

    def bodies_by_call(self) -> dict[Operation, Body]:
        """The body that holds each reachable call. It is found anew each time."""
        return {call: body for body in self.bodies() for call in body.calls}

    def _all_roots(self) -> list[Operation]:
        if self._roots is None:
            self._roots = isolated_ops(self.module)
        return self._roots

    def body(self, root: Operation) -> Body:
        if root not in self._bodies:
            assert not self._is_editing, "facts were asked for in the middle of an edit"
            self._bodies[root] = Body(root)
        return self._bodies[root]

    def aliases(self, body: Body) -> Aliases:
        if body.root not in self._aliases:
            for group in components([body.root], self._unsummarised_callees):
                self._summarise(group)
        return self._aliases[body.root]

    @contextmanager
    def editing(self, root: Operation | None = None) -> Iterator[None]:
        """
        Encloses every change to the IR: to one function, in a way that leaves its summary true, or
        else to anything. No facts can be asked for inside, and those from before are emptied at the
        end, so that a stale one fails instead of misleading.
        """
        stale = self._drop(list(self._bodies) if root is None else [root])
        self._is_editing = True
        try:
            yield
        finally:
            self._is_editing = False
            _empty(stale)
            self._forget_what_spans_bodies()
            if root is None:
                self._start_afresh()

    def edit_each(self, edit: Callable[[Body], object]) -> None:
        """For an edit that decides as it goes. It returns whether it has changed the body."""
        has_changed = False
        for body in self.bodies():
            if edit(body):
                _empty(self._drop([body.root]))
                has_changed = True
        if has_changed:
            self._forget_what_spans_bodies()

    def _drop(self, roots: list[Operation]) -> list[ref[object]]:
        """The references are weak, so that what an edit does not need is freed before it."""
        self._roots = None
        tables = (self._bodies, self._aliases)
        return [ref(table.pop(root)) for table in tables for root in roots if root in table]

    def symbol(self, user: Operation, name: SymbolRefAttr) -> Operation | None:
        return self._symbols.find(user, name)

    def unregistered_symbol(self, user: Operation, name: SymbolRefAttr) -> Operation | None:
        return self._symbols.find_unregistered(user, name)

    def note_added(self, function: Operation) -> None:
        """For one that `edit_each` adds. Its calls would else pass for those of a declaration."""
        self._symbols.note_added(function)
        self._forget_what_spans_bodies()

    def callee(self, call: Operation) -> Operation | None:
        """The function that the op calls, with or without a body."""
        if (trait := trait_of(call, DirectCall)) is None:
            return None
        found = self.symbol(call, trait.callee(call))
        return found if found is not None and has(found, CallableOpInterface) else None

    def summary(self, call: Operation) -> Summary:
        callee = self.callee(call)
        if callee is None or not has_body(callee):
            return declared_summary(call, callee)
        return reduce(Summary.joined, (self._summaries[f] for f in self._run_by(call)))

    def _run_by(self, call: Operation) -> list[Operation]:
        """Its callee if that has a body, and then any second function that it may run instead."""
        if (callee := self.callee(call)) is None or not has_body(callee):
            return []
        return [callee, *(other for other in alternatives(self, call) if other is not callee)]

    def summary_of(self, function: Operation) -> Summary:
        """For a function with a body."""
        self.aliases(self.body(function))
        return self._summaries[function]

    def summarise_afresh(self, group: list[Operation]) -> None:
        """After an edit, a recursion would keep in its summaries what it has ceased to do."""
        for function in group:
            self._summaries.pop(function, None)
        self._summarise(group)

    def may_write_unseen(self, op: Operation) -> bool:
        """Whether the op may write a buffer that it is not given, such as a global."""
        return self._here_or_in_callees(op, _may_write_anything, self._writes_foreign_buffer)

    def may_stop(self, op: Operation) -> bool:
        """As `safety.may_stop`, but a call is known by its callee. A recursion may never end."""
        return self._here_or_in_callees(op, may_stop, _has_cycle_of_branches, of_recursion=True)

    def may_start_work(self, op: Operation) -> bool:
        return self._here_or_in_callees(op, self._starts_work, lambda _: False)

    def may_hold_for_work(self, op: Operation) -> bool:
        """
        Whether a buffer may escape through the op because work outlasts the op's function. Through
        opaque work it escapes anyway, so that counts only in a callee that does not wait for it.
        """
        return self._here_or_in_callees(op, self._starts_plain_work, self._leaves_opaque_work)

    def _starts_plain_work(self, op: Operation) -> bool:
        if has(op, StartsOpaqueWork):
            return False
        return is_asynchronous(op) or self._calls_a_keeper(op)

    def _leaves_opaque_work(self, body: Body) -> bool:
        return any(has(op, StartsOpaqueWork) for op in self.aliases(body).unawaited)

    def may_leave_work(self, op: Operation) -> bool:
        """Whether an unknown region, or the work of code that it enters, may go on after the op."""
        return self._here_or_in_callees(
            op, self._runs_what_may_go_on, lambda body: bool(self.aliases(body).unawaited)
        )

    def _runs_what_may_go_on(self, op: Operation) -> bool:
        return _has_unknown_region(op) or self.leavers.may_be_entered_by(op)

    @property
    def leavers(self) -> Leavers:
        if self._leavers is None:
            self._leavers = Leavers(self)
        return self._leavers

    def may_return_freed(self, op: Operation) -> bool:
        """Whether the op is a call that may give a new buffer which has already been freed."""
        return self._here_or_in_callees(op, _never_by_itself, self._returns_freed_buffer)

    def _returns_freed_buffer(self, body: Body) -> bool:
        fate, made = self.aliases(body).fate, self.aliases(body).sources[Origin.HEAP]
        return any(fate(value, Fate.FREED) and fate(value, Fate.RETURNED) for value in made)

    def _starts_work(self, op: Operation) -> bool:
        return has(op, StartsWork) or self._calls_a_keeper(op)

    def _calls_a_keeper(self, op: Operation) -> bool:
        return has(op, DirectCall) and bool(self.summary(op).kept)

    def _here_or_in_callees(
        self,
        op: Operation,
        of_op: Callable[[Operation], bool],
        of_body: Callable[[Body], bool],
        of_recursion: bool = False,
    ) -> bool:
        if not (callees := self._run_by(op)):
            return of_op(op)
        if starts_or_waits(op) and of_op(op):
            return True
        known = self._verdicts.setdefault(of_op, {})

        def unjudged_callees(function: Operation) -> list[Operation]:
            return [other for other in self.defined_callees(function) if other not in known]

        def holds(function: Operation) -> bool:
            ops = (body := self.body(function)).ops
            return of_body(body) or any(self._here_or_in_callees(o, of_op, of_body) for o in ops)

        for group in components([f for f in callees if f not in known], unjudged_callees):
            known.update(dict.fromkeys(group, of_recursion))
            known.update(dict.fromkeys(group, any(map(holds, group))))
        return any(known[callee] for callee in callees)

    def _writes_foreign_buffer(self, body: Body) -> bool:
        aliases = self.aliases(body)
        return any(aliases.origin(value, Origin.FOREIGN) for value in aliases.uses[Fate.WRITTEN])

    @property
    def frees_buffers(self) -> bool:
        """Whether the module has begun to free its buffers, so that a new leak would stay."""
        if self._frees_buffers is None:
            self._frees_buffers = any(map(frees_memory, nested_ops(self.module)))
        return self._frees_buffers

    def callees_first(self) -> list[list[Operation]]:
        """The roots of all bodies. Those that call one another are in one list."""
        return list(components(self._all_roots(), self.defined_callees))

    def recursive_functions(self) -> set[Operation]:
        return on_cycles(self._all_roots(), self.defined_callees)

    def defined_callees(self, function: Operation) -> list[Operation]:
        return [callee for call in self.body(function).calls for callee in self._run_by(call)]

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
        if self._hidden_work is None:
            # The summaries of this program are under way, so another one has to tell.
            plain = Program(self.module)
            plain._hidden_work = HiddenWork()
            self._hidden_work = work_left_by_named(plain)
        note_hidden_work(self, body, aliases, self._hidden_work)
        self._summaries[function] = summarise(body, aliases)
        return self._summaries[function] != before


def _may_write_anything(op: Operation) -> bool:
    return has(op, WaitsForWork) or own_effects(op) is None and not has(op, IsTerminator)


def _has_cycle_of_branches(body: Body) -> bool:
    """Like a `while`, it may never end, which is how code without a runtime halts."""
    return any(place.scope.header is not None for place in body.places.values())


def _has_unknown_region(op: Operation) -> bool:
    return bool(op.regions) and not has(op, StartsWork) and may_run_later(op)


def _never_by_itself(_: Operation) -> bool:
    return False


def _empty(stale: list[ref[object]]) -> None:
    for reference in stale:
        if (facts := reference()) is not None:
            vars(facts).clear()
