"""Builds the alias graph of a body from what its ops state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import AnyFloat, IntegerType, MemRefType, i1
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.traits import DefaultResource, EffectInstance, MemoryEffectKind

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.pending_work import WaitFinder
from xdsl_bufopt.analysis.buffers.sizes import element_alignment, stated_alignment
from xdsl_bufopt.analysis.buffers.summary import Summary
from xdsl_bufopt.analysis.buffers.tickets import normal
from xdsl_bufopt.analysis.buffers.work_pieces import Work
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import Edge, edges_from, states_all_edges
from xdsl_bufopt.analysis.control.safety import is_arithmetic
from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import Allocation, ConditionalFrees, is_freed_by_hand
from xdsl_bufopt.interfaces.buffers import (
    InspectsShape,
    KeepsBuffers,
    SelectsOperand,
    YieldsAddress,
    is_buffer,
    is_pointer,
    is_tensor,
)
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn, takes_a_function
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.views import (
    PromisesDistinct,
    bridges_tensor_and_buffer,
    keeps_allocation,
    view_trait,
)
from xdsl_bufopt.interfaces.work import (
    LIBRARY_WORK,
    StartsOpaqueWork,
    StartsWork,
    Ticket,
    WaitsForWork,
    is_asynchronous,
    starts_or_waits,
)

_MOST_ADDRESS_USES = 256
_FATE_OF_EFFECT = {
    MemoryEffectKind.READ: Fate.READ,
    MemoryEffectKind.WRITE: Fate.WRITTEN,
    MemoryEffectKind.FREE: Fate.FREED,
}


def build_aliases(body: Body, summary_of_call: Callable[[Operation], Summary]) -> Aliases:
    return _Builder(body, summary_of_call).aliases


class _Builder:
    def __init__(self, body: Body, summary_of_call: Callable[[Operation], Summary]) -> None:
        self.body = body
        self.summary_of_call = summary_of_call
        self.aliases = Aliases()
        self.follows_tensors = self._may_keep_tensors()
        for block, place in body.places.items():
            for argument in self._add(block.args):
                if place.parent is None:
                    self._source(argument, Origin.ARGUMENT)
        for op in body.ops:
            if op.results:
                self._add(op.results)
        self._started: defaultdict[Operation, list[SSAValue]] = defaultdict(list)
        """The ops that start work, with its buffers."""
        self._waits: dict[Operation, Sequence[Ticket]] = {}
        self._stranded: set[str] = set()
        for op in body.ops:
            self._visit(op)
            self._note_work(op)
        self._find_captures()
        known = {value for values in self.aliases.sources.values() for value in values}
        for value, sources in self.aliases.predecessors.items():
            if not sources and value not in known:
                self._source(value, Origin.FOREIGN)
        if self._started:
            self._await_work()

    def _may_keep_tensors(self) -> bool:
        """Whether it matters here which buffer is behind a tensor, or may so to a caller."""
        body = self.body
        if any(map(bridges_tensor_and_buffer, body.ops)):
            return True
        entry = next(iter(body.places), None)
        if entry and any(map(is_tensor, entry.arg_types)) and any(map(_may_unwrap, body.ops)):
            return True
        for op in body.calls:
            summary = self.summary_of_call(op)
            given = [*summary.kept, *(index for index, _ in summary.fates)]
            values = [
                *(op.operands[n] for n in given),
                *(op.results[n] for n, _ in summary.origins),
                *(op.results if summary.is_declared and given else ()),
            ]
            if any(is_tensor(value.type) for value in values):
                return True
        return any(scope.deferred for scope in body.scopes.values())

    def _add(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        added = [
            value
            for value in values
            if is_buffer(value.type) or self.follows_tensors and is_tensor(value.type)
        ]
        for value in added:
            self.aliases.successors[value] = []
            self.aliases.predecessors[value] = []
        return added

    def _tracked(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return list(filter(self.aliases.successors.__contains__, values))

    def _flow(self, source: SSAValue, target: SSAValue) -> None:
        if source not in self.aliases.successors:
            return self._source(target, Origin.FOREIGN)
        if target not in self.aliases.successors:
            return self._use([source], defining_op(target), Fate.ESCAPES)
        self.aliases.successors[source].append(target)
        self.aliases.predecessors[target].append(source)

    def _flow_any(self, sources: Iterable[SSAValue], targets: Iterable[SSAValue]) -> None:
        if not targets or not (targets := self._tracked(targets)):
            return
        sources = self._tracked(sources)
        for target in targets:
            self._source(target, Origin.FOREIGN)
            for source in sources:
                self._flow(source, target)

    def _source(self, value: SSAValue, origin: Origin) -> None:
        if value in self.aliases.successors:
            self.aliases.sources[origin][value] = None

    def _use(self, values: Iterable[SSAValue], op: Operation, *fates: Fate) -> None:
        for value in filter(self.aliases.successors.__contains__, values):
            for fate in fates:
                self.aliases.uses[fate].setdefault(value, []).append(op)

    def _assume(self, values: Iterable[SSAValue], op: Operation, alignment: int) -> None:
        assumed = self.aliases.assumed_alignments
        for value in values:
            # A copy keeps only the alignment of the elements.
            if alignment > element_alignment(value):
                assumed[value] = max(alignment, assumed.get(value, 1))
                self._use([value], op, Fate.LOCATED)

    def _visit(self, op: Operation) -> None:
        operands, results = self._tracked(op.operands), self._tracked(op.results)
        if op.regions and not states_all_edges(op):
            self._enter_opaque_regions(op)
        if not operands and not results and not op.successors:
            return
        if alignment := stated_alignment(op):
            self._assume(operands, op, alignment)
        if (frees := trait_of(op, ConditionalFrees)) is not None:
            # It compares the addresses of the buffers that it retains.
            self._use(self._tracked(frees.operand_lists(op)[2]), op, Fate.LOCATED)
        if is_freed_by_hand(op):
            self._use([*operands, *results], op, Fate.ESCAPES)
        if has(op, FunctionReturn):
            return self._use(operands, op, Fate.RETURNED)
        if (allocation := trait_of(op, Allocation)) is not None:
            return self._source(op.results[0], Origin.STACK if allocation.on_stack else Origin.HEAP)
        if has(op, DirectCall):
            return self._call(op)
        if has(op, YieldsAddress):
            return self._follow_address(op, op.operands[0], op.results)
        edges = edges_from(op)
        passed = {index for edge in edges for index in self._follow(edge)}
        derived = {result: sources for result in results if (sources := _sources_of(result))}
        for result, sources in derived.items():
            passed.update(sources)
            for index in sources:
                self._flow(op.operands[index], result)
            if (view := view_trait(result)) and (source := op.operands[sources[0]]) in operands:
                self.aliases.viewed[result] = source
                if not (view.keeps_address and keeps_allocation(result)):
                    self.aliases.shifted.append(result)
                if view.part(op) is None:
                    self._assume([source], op, element_alignment(result))
                if view.depends_on_location(op):
                    self._use([source], op, Fate.LOCATED)
                if has(op, PromisesDistinct):
                    self._use([source], op, Fate.SET_APART)
        explained = len(derived) == len(results) if derived else bool(edges)
        if passed:
            operands = self._tracked(v for n, v in enumerate(op.operands) if n not in passed)
        self._apply_effects(op, operands, [] if explained else results)

    def _follow(self, edge: Edge) -> Iterable[int]:
        """Adds the flows along a control edge, and returns the operands that they account for."""
        operands = edge.origin.operands
        if self._goes_back(edge):
            for value in self._tracked(edge.inputs):
                self.aliases.carried_by.setdefault(value, edge.origin)
        if edge.operands is None:
            self._flow_any(operands, edge.inputs)
            return () if isinstance(edge.target, Block) else range(len(operands))
        for index, value in zip(edge.operands, edge.inputs):
            self._flow(operands[index], value)
        return edge.operands

    def _goes_back(self, edge: Edge) -> bool:
        """Every cycle of blocks or of regions has such an edge."""
        here = self.body.place_of(edge.origin)
        if isinstance(edge.target, Block):
            scope = self.body.places[edge.target].scope
            return scope.header is edge.target and scope.contains(here.scope)
        owner = here.scope.op
        if not isinstance(edge.target, Region) or edge.target.parent is not owner:
            return False
        return owner.get_region_index(edge.target) <= owner.get_region_index(here.scope.region)

    def _enter_opaque_regions(self, op: Operation) -> None:
        entries = [region.first_block for region in op.regions if region.first_block]
        arguments = [a for entry in entries for a in entry.args]
        if any(is_buffer(argument.type) for argument in arguments):
            self._use(op.operands, op, Fate.ESCAPES)
        self._flow_any(op.operands, arguments)
        if op.results and (own_effects(op) is None or edges_from(op)):
            self._flow_any((), op.results)

    def _find_captures(self) -> None:
        """A region may use a buffer after its op has returned."""
        body, aliases = self.body, self.aliases
        for value in aliases.successors if any(s.deferred for s in body.scopes.values()) else ():
            home, passed = body.definition_of(value).scope, set[Scope]()
            for user in filter(body.position.__contains__, aliases.users(value)):
                scope = body.place_of(user).scope.deferred
                while scope is not None and scope not in passed and not scope.contains(home):
                    passed.add(scope)
                    if is_asynchronous(scope.op):
                        self._started[scope.op].append(value)
                    else:
                        self._use([value], scope.op, Fate.ESCAPES)
                    scope = scope.parent and scope.parent.deferred

    def _note_work(self, op: Operation) -> None:
        if is_asynchronous(op):
            self._started[op] += self._tracked((*op.operands, *op.results))
        if (wait := trait_of(op, WaitsForWork)) is not None:
            self._waits[op] = wait.awaited(op)
            if self._started or self.body.place_of(op).scope.loop is not None:
                self._stranded.update(wait.stranded(op))
        if has(op, DirectCall):
            if (summary := self.summary_of_call(op)).unawaited:
                self.aliases.unawaited[op] = summary.unawaited
            if summary.uncollected:
                self.aliases.uncollected[op] = summary.uncollected
            if summary.kept:
                self._started[op] += self._tracked(op.operands[index] for index in summary.kept)
            if summary.waits:
                self._waits[op] = [LIBRARY_WORK]

    def _await_work(self) -> None:
        starts: dict[Operation, Work] = {}
        for op, buffers in self._started.items():
            trait = trait_of(op, StartsWork)
            tickets = [LIBRARY_WORK] if trait is None else trait.tickets(op) or ()
            starts[op] = Work((frozenset(map(normal, tickets)),), frozenset(buffers))
        waits = {
            op: [ticket for ticket in tickets if ticket.kind not in self._stranded]
            for op, tickets in self._waits.items()
        }
        self.aliases.starts, self.aliases.waits = starts, waits
        found = WaitFinder(self.body, self.aliases, starts, waits)
        self.aliases.unawaited, self.aliases.pending = found.unawaited, found.pending
        self.aliases.uncollected, self.aliases.contested = found.uncollected, found.contested
        # In the order of the program, since the finder works on sets.
        for buffer in self.aliases.successors:
            if buffer in found.kept:
                self._use([buffer], found.kept[buffer], Fate.ESCAPES)
            for wait in found.needed.get(buffer, ()):
                self.aliases.unnamed_users.setdefault(buffer, []).append(wait)
                self._use([buffer], wait, Fate.READ, Fate.WRITTEN)

    def _follow_address(self, op: Operation, buffer: SSAValue, given: Sequence[SSAValue]) -> None:
        """
        The buffer is needed wherever its address is, and escapes if that cannot be followed.

            arith.cmpi eq, %address, %other       // followed: no other buffer may get it before
            func.call @declared(%pointer)         // followed: a declaration keeps nothing
            memref.store %address, %table[%i]     // escapes
        """
        addresses = list(given)
        users: dict[Operation, None] = {}
        self._use([buffer], op, Fate.LOCATED)
        for use in (use for address in addresses for use in address.uses):
            if (user := use.operation) not in self.body.position:
                continue
            if has(user, DirectCall) and (summary := self.summary_of_call(user)).is_declared:
                self._use([buffer], user, Fate.READ, Fate.WRITTEN, Fate.SEEN_OUTSIDE)
                if use.index in summary.kept:
                    self._started[user].append(buffer)
                onward = [r for r in user.results if _may_hold_address(r.type)]
            elif is_arithmetic(user):
                onward = [result for result in user.results if result.type != i1]
            else:
                onward = None
            if onward is None or len(users) > _MOST_ADDRESS_USES or self._tracked(onward):
                return self._use([buffer], op, Fate.READ, Fate.WRITTEN, Fate.ESCAPES)
            addresses += () if user in users else onward
            users[user] = None
        self.aliases.unnamed_users.setdefault(buffer, []).extend(users)

    def _call(self, op: Operation) -> None:
        summary = self.summary_of_call(op)
        for index, alignment in summary.alignments:
            self._assume([op.operands[index]], op, alignment)
        for index, fate in summary.fates:
            self._use([op.operands[index]], op, fate)
        for index, origin in sorted(summary.origins, key=lambda pair: pair[0]):
            self._source(op.results[index], origin)
        for argument, result in sorted(summary.returned):
            self._flow(op.operands[argument], op.results[result])
        for first, second in sorted(summary.shared):
            self._flow(op.results[first], op.results[second])
        self._hand_over_tensors(op, list(op.operands), list(op.results))
        if summary.is_declared and self.follows_tensors:
            buffers = (value for value in op.operands if is_buffer(value.type))
            self._flow_any(buffers, [value for value in op.results if is_tensor(value.type)])
        if summary.is_declared and (pointers := [r for r in op.results if is_pointer(r.type)]):
            for buffer in self._tracked(op.operands):
                self._follow_address(op, buffer, pointers)
        shifted = (op.results[index] for index in sorted(summary.shifted))
        self.aliases.shifted += filter(self.aliases.predecessors.get, shifted)

    def _hand_over_tensors(
        self, op: Operation, operands: list[SSAValue], results: list[SSAValue]
    ) -> None:
        """Once bufferized, an op may update a tensor's buffer in place and return it."""
        if not self.follows_tensors:
            return
        if tensors := self._tracked(value for value in operands if is_tensor(value.type)):
            self._use(tensors, op, Fate.READ, Fate.WRITTEN)
            self._flow_any(tensors, results)

    def _apply_effects(
        self, op: Operation, operands: list[SSAValue], results: list[SSAValue]
    ) -> None:
        """`operands` and `results` are those that no flow accounts for."""
        if (effects := own_effects(op)) is None or has(op, KeepsBuffers):
            self._use(operands, op, Fate.READ, Fate.WRITTEN)
            if has(op, KeepsBuffers) or has(op, StartsOpaqueWork) or not starts_or_waits(op):
                self._use(operands, op, Fate.ESCAPES)
            return self._flow_any(operands, results)
        buffers = [value for value in operands if is_buffer(value.type)]
        holds_buffers = any(is_buffer(cast(MemRefType, v.type).element_type) for v in buffers)
        touched: set[SSAValue] = set()
        for effect in effects:
            named = [effect.value] if isinstance(effect.value, SSAValue) else []
            if effect.kind is MemoryEffectKind.ALLOC:
                for value in named:
                    self._source(value, Origin.HEAP)
                results = [value for value in results if value not in named]
            elif named or _applies_to_any_buffer(effect):
                self._use(named or buffers, op, _FATE_OF_EFFECT[effect.kind])
                # Where one buffer may be stored in another, only a named one is merely accessed.
                touched.update(named if named or holds_buffers else buffers)
        if has(op, InspectsShape):
            return
        loose = [value for value in buffers if value not in touched]
        self._use(loose, op, Fate.READ, Fate.WRITTEN, Fate.ESCAPES)
        self._flow_any(loose if holds_buffers else buffers, results)
        self._hand_over_tensors(op, operands, results)


def _may_unwrap(op: Operation) -> bool:
    """Whether the op may get at the buffer behind a tensor, which no summary need show."""
    if not any(is_tensor(value.type) for value in op.operands):
        return False
    return takes_a_function(op) or any(is_buffer(value.type) for value in op.results)


def _may_hold_address(type: Attribute) -> bool:
    """A declaration may return a pointer that it is given, but not in a status or a float."""
    return not (isinstance(type, AnyFloat) or isinstance(type, IntegerType) and type.bitwidth < 64)


def _applies_to_any_buffer(effect: EffectInstance) -> bool:
    return effect.value is None and isinstance(effect.resource, DefaultResource)


def _sources_of(result: SSAValue) -> tuple[int, ...]:
    """The indices of the operands of which the result is a view, or one."""
    assert isinstance(result, OpResult)
    if (view := view_trait(result)) is not None:
        return (view.source + result.index,)
    selection = trait_of(result.op, SelectsOperand)
    return () if selection is None or result.index else selection.candidates
