"""Plans each function, leaving alone the buffers that have no place where they can be freed."""

from __future__ import annotations

from collections.abc import Collection, Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.custody import FREED_BY_PROGRAM, Custody, find_custody
from xdsl_bufopt.analysis.buffers.frees import EarlierFrees
from xdsl_bufopt.analysis.buffers.unfinished import Unfinished
from xdsl_bufopt.analysis.buffers.unreadable import Undefined, unknown_buffers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import region_flow
from xdsl_bufopt.analysis.control.webs import Slot, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import Allocation, is_freed_by_hand
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import DirectCall, is_function, signature_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.deallocate.calls import CallOwnership
from xdsl_bufopt.passes.deallocate.free_ops import FreeOps
from xdsl_bufopt.passes.deallocate.handles import Handles
from xdsl_bufopt.passes.deallocate.plan import OwnershipPlan, Owns
from xdsl_bufopt.support.graphs import is_cyclic, settle

_NOT_LOCAL = (Origin.ARGUMENT, Origin.STACK, Origin.FOREIGN)


class FunctionPlan(NamedTuple):
    root: Operation
    calls: list[Operation]
    plan: OwnershipPlan
    left_alone: dict[SSAValue, str]
    """The heap buffers that get no free, each with the reason."""
    as_is: set[Slot]
    """The returned buffers that are not copied although they are not ours."""
    free_ops: dict[SSAValue, type[Operation]]


@dataclass
class Planner:
    calls: CallOwnership
    frees_any_allocation: bool
    """Whether a hook will say how to free what a user's `Allocation` op returns."""
    owners: Container[SSAValue] = ()

    def redundant_frees(self, body: Body, cautious: Collection[Operation]) -> list[Operation]:
        """The program's own frees that a plan will make up for."""
        custody = self._custody(body, cautious)
        self._settle(body, custody)
        # A reallocation only moves what it is given. It may not free what is someone else's.
        frees, aliases = custody.redundant_frees(), custody.aliases
        given = _belonging_to_others(body, aliases) if cautious else ()
        ours = (op for op in body.ops if op in cautious and op.operands[0] in given)
        # Nobody would make up for the free of a buffer that is left to the program.
        unmarked = (op for op in ours if not is_freed_by_hand(op))
        return frees + [op for op in unmarked if not aliases.origin(op.operands[0], Origin.HEAP)]

    @cached_property
    def unfinished(self) -> Unfinished:
        return Unfinished(self.calls.program)

    @cached_property
    def _undefined(self) -> Undefined:
        """With facts of its own, since those of a caller must wait until its callees are done."""
        return Undefined(Program(self.calls.program.module), also_of_tensors=False)

    def plan_group(self, group: list[Operation]) -> list[FunctionPlan]:
        """Plans functions that call one another, after all others that they call."""
        calls = self.calls
        callees = calls.program.defined_callees
        for root in group if is_cyclic(group, callees) else ():
            if root in calls.lenders:
                calls.promised[root] = dict.fromkeys(_buffer_results(root), Owns.SOMETIMES)
        plans: dict[Operation, FunctionPlan] = {}

        def withholds_more(root: Operation) -> bool:
            plans[root] = self._plan(calls.program.body(root))
            withheld = {slot.position for slot in plans[root].as_is}
            if withheld <= calls.withheld.get(root, set()):
                return False
            calls.withheld.setdefault(root, set()).update(withheld)
            return True

        settle(group, callees, withholds_more)
        return [plans[root] for root in group]

    def _plan(self, body: Body) -> FunctionPlan:
        custody = self._custody(body, ())
        aliases, lends = custody.aliases, body.root in self.calls.lenders
        for value in aliases.uses[Fate.FREED]:
            custody.leave_alone(value, FREED_BY_PROGRAM)
        plan = self._settle(body, custody)
        left = {v: custody.reasons[v] for v in aliases.sources[Origin.HEAP] if v in custody.reasons}
        freed = aliases.downstream(v for v in left if aliases.fate(v, Fate.FREED))
        unfreed = aliases.downstream(v for v in left if v not in freed)
        unfinished, frees = self.unfinished.buffers(body), EarlierFrees(body, aliases)
        as_is: set[Slot] = set()
        owners: dict[int, set[Owns]] = {index: set() for index in _buffer_results(body.root)}
        for passage in (p for found in plan.handles.passages.values() for p in found):
            for slot in passage.slots if passage.is_return else ():
                is_local = not any(aliases.origin(slot.value, origin) for origin in _NOT_LOCAL)
                # The program has its own plans for these, and a copy would leak the original.
                is_programs = slot.value in freed or slot.value in unfreed and (is_local or lends)
                is_gone = frees.may_be_freed_before(slot.value, passage.op)
                is_copy_wrong = is_gone or slot.value in unfinished and not lends
                if is_programs or is_copy_wrong or body.root in self.calls.as_values:
                    as_is.add(slot)
                owners.setdefault(slot.position, set()).add(plan.owned_by(passage, slot))
        if lends:
            self.calls.promised.setdefault(body.root, {n: _merged(o) for n, o in owners.items()})
        return FunctionPlan(body.root, body.calls, plan, left, as_is, FreeOps(aliases).chosen)

    def manageable(self, body: Body, also_dropped: Container[Operation]) -> Custody:
        """What a plan would leave alone if these ops, too, ceased to free."""
        self._settle(body, custody := self._custody(body, (), also_dropped))
        return custody

    def _custody(
        self, body: Body, cautious: Container[Operation], also_dropped: Container[Operation] = ()
    ) -> Custody:
        aliases = self.calls.program.aliases(body)
        free_ops = FreeOps(aliases)

        def can_free(result: OpResult) -> bool:
            if has(result.op, DirectCall):
                return not self.calls.is_withheld(result)
            is_hooked = self.frees_any_allocation and has(result.op, Allocation)
            return is_hooked or free_ops.can_free(result)

        def can_drop(op: Operation) -> bool:
            if op in also_dropped:
                return not any(map(free_ops.is_custom, op.operands))
            return free_ops.can_replace(op)

        return find_custody(body, aliases, can_free, can_drop, cautious)

    def _settle(self, body: Body, custody: Custody) -> OwnershipPlan:
        """Plans again for as long as a plan shows more buffers that must be left alone."""
        aliases, webs = custody.aliases, Webs(body, is_buffer)
        _leave_unknown_flows_alone(custody, webs)
        calls = body.calls
        independent = {op for op in calls if self.calls.gives_only_its_own(op)}
        sources = [*aliases.sources[Origin.HEAP], *(r for op in calls for r in op.results)]
        while True:
            fresh: dict[SSAValue, Owns] = {
                value: owns
                for value in sources
                if isinstance(value, OpResult) and is_buffer(value.type)
                if value not in custody.reasons
                if (owns := self.calls.owns(value)) is not Owns.NEVER
            }
            plan = OwnershipPlan(
                Handles(body, aliases, webs, fresh, self.owners), fresh, independent
            )
            lost = {h: "a terminator uses it" for h in plan.liveness.stranded.members()}
            shifted = _untraceable(plan, independent)
            lost |= dict.fromkeys(shifted, "it is passed on behind a shifted address")
            lost |= dict.fromkeys(self._without_address(plan), "a call may return it or no buffer")
            known = len(custody.reasons)
            for handle, reason in lost.items():
                custody.leave_alone(plan.handles.values[handle], reason)
            if len(custody.reasons) == known:
                return plan

    def _without_address(self, plan: OwnershipPlan) -> list[int]:
        """The claimed handles whose address would be compared with an undefined call result."""
        if not (compared := _comparisons(plan)):
            return []
        aliases, calls = plan.handles.aliases, plan.handles.body.calls
        results = (r for call in calls for r in call.results if aliases.origin(r, Origin.HEAP))
        unsure = aliases.downstream(result for result in results if result in self._undefined)
        return [h for h, value in compared if plan.handles.values[h] in unsure or value in unsure]


def _leave_unknown_flows_alone(custody: Custody, webs: Webs) -> None:
    for value, sources in custody.aliases.predecessors.items():
        web = webs.of_value.get(value)
        is_received = isinstance(value.owner, Block) or region_flow(value.owner)
        if is_received and not (web and web.is_complete):
            for source in sources:
                custody.leave_alone(source, "it is passed to or from a region in an unknown way")


def _belonging_to_others(body: Body, aliases: Aliases) -> Container[SSAValue]:
    """A buffer that is loaded from memory has escaped, so only the program can free it."""
    escaped = set(unknown_buffers(body, aliases))
    return aliases.downstream(v for o in _NOT_LOCAL for v in aliases.sources[o] if v not in escaped)


def _merged(found: set[Owns]) -> Owns:
    return Owns.SOMETIMES if len(found) > 1 else next(iter(found), Owns.NEVER)


def _buffer_results(function: Operation) -> list[int]:
    outputs = signature_of(function).outputs if is_function(function) else ()
    return [index for index, type in enumerate(outputs) if is_buffer(type)]


def _comparisons(plan: OwnershipPlan) -> list[tuple[int, SSAValue]]:
    """The claimed handles, each with a value that only its address can tell from it."""
    passages = (passage for found in plan.handles.passages.values() for passage in found)
    return [
        (handle, slot.value)
        for passage in passages
        for handle, slots in passage.claims.items()
        for slot in slots
        if not plan.is_told_by_selects(slot.value, handle)
    ]


def _untraceable(plan: OwnershipPlan, independent: Container[Operation]) -> list[int]:
    """The claimed handles that a comparison of addresses would not recognise."""
    handles, aliases = plan.handles, plan.handles.aliases
    compared = _comparisons(plan)
    starts = aliases.shifted if compared else ()
    shifted = aliases.downstream(v for v in starts if defining_op(v) not in independent)
    return [h for h, value in compared if handles.values[h] in shifted or value in shifted]
