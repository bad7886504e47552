"""Frees the buffers of a module, each function after those that it calls."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import bufferization, func, memref, scf
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, i1
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.aliases import Fate, Origin, spread
from xdsl_bufopt.analysis.body import Body
from xdsl_bufopt.analysis.edges import region_flow
from xdsl_bufopt.analysis.ownership.custody import Custody, find_custody, guard_of
from xdsl_bufopt.analysis.ownership.handles import Handles, Passage
from xdsl_bufopt.analysis.ownership.plan import OwnershipPlan, Owns
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.webs import Slot, Webs
from xdsl_bufopt.interfaces.buffers import Allocation, is_buffer
from xdsl_bufopt.interfaces.control_flow import DirectCall
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.transforms.blocks import erase_unreachable_blocks
from xdsl_bufopt.transforms.buffer_ops import BufferOps
from xdsl_bufopt.transforms.dead_code import remove_if_dead
from xdsl_bufopt.transforms.deallocation.body import Deallocator
from xdsl_bufopt.transforms.deallocation.existing_frees import erase_frees, expand_reallocations
from xdsl_bufopt.transforms.deallocation.flags import Flag, FlagOps
from xdsl_bufopt.transforms.deallocation.lenders import choose_lenders
from xdsl_bufopt.transforms.explanation import Explanation
from xdsl_bufopt.transforms.web_edits import appended


@dataclass
class ModuleDeallocator:
    program: Program
    ops: BufferOps
    dynamic_ownership: bool = False
    explain: bool = False
    frees_any_allocation: bool = False
    """Whether a hook will say how to free what a user's `Allocation` op returns."""
    lenders: set[Operation] = field(default_factory=set)
    """The functions that may return a buffer without giving it away."""
    results: dict[Operation, dict[int, Owns]] = field(default_factory=dict)
    """Whether the caller of a lender owns each buffer that it gets."""
    self_managed: set[Operation] = field(default_factory=set)
    """The functions that return buffers which were left to the program."""

    def run(self) -> None:
        program = self.program
        reallocations: set[Operation] = set()
        for body in program.bodies():
            frees = expand_reallocations(body, self.ops)
            if frees or body.dead_blocks:
                erase_unreachable_blocks(body)
                program.forget(body.root)
            reallocations.update(frees)
        self.lenders = choose_lenders(program, self.dynamic_ownership)
        plans: list[_Planned] = []
        for group in program.callees_first():
            for root in group:
                self._drop_frees(root, reallocations)
            if len(group) > 1 or group[0] in program.defined_callees(group[0]):
                for function in self.lenders.intersection(group):
                    self.results[function] = dict.fromkeys(
                        _buffer_results(function), Owns.SOMETIMES
                    )
            plans += [self._plan(root) for root in group]
        for planned in plans:
            self._rewrite(planned)
        for planned in plans:
            program.forget(planned.body.root)
        program.forget_summaries()

    def _custody(self, body: Body, cautious: set[Operation]) -> Custody:
        def is_cautious(free: Operation) -> bool:
            return free in cautious or guard_of(free) is not None

        return find_custody(body, self.program.aliases(body), self._can_free, is_cautious)

    def _can_free(self, op: Operation) -> bool:
        if has(op, DirectCall):
            return self.program.callee(op) not in self.self_managed
        is_standard = isinstance(op, memref.AllocOp | bufferization.CloneOp)
        return is_standard or self.frees_any_allocation and has(op, Allocation)

    def _drop_frees(self, root: Operation, cautious: set[Operation]) -> None:
        program = self.program
        if not program.aliases(body := program.body(root)).uses[Fate.FREED]:
            return
        # A callee may have ceased to free its arguments.
        if any(has(op, DirectCall) for op in body.ops):
            program.forget(root)
            body = program.body(root)
        custody = self._custody(body, cautious)
        self._analyse(body, custody)
        if frees := custody.redundant_frees():
            orphans = erase_frees(frees)
            program.forget(root)
            remove_if_dead(program, root, orphans)
            program.aliases(program.body(root))

    def _analyse(self, body: Body, custody: Custody) -> OwnershipPlan:
        """Plans, leaving alone whatever turns out to have no place where it can be freed."""
        aliases, webs = custody.aliases, Webs(body, is_buffer)
        for value in aliases.successors:
            web = webs.of_value.get(value)
            is_received = isinstance(value.owner, Block) or region_flow(value.owner)
            if is_received and not (web and web.is_complete):
                for source in aliases.predecessors[value]:
                    custody.leave_alone(
                        source, "it is passed to or from a region in an unknown way"
                    )
        calls = [op for op in body.ops if has(op, DirectCall)]
        independent = {op for op in calls if self._gives_only_its_own(op)}
        while True:
            sources = [*aliases.sources[Origin.HEAP], *(r for op in calls for r in op.results)]
            fresh = {
                value: owns
                for value in sources
                if is_buffer(value.type) and value not in custody.reasons
                if (owns := self._ownership_of(value)) is not Owns.NEVER
            }
            plan = OwnershipPlan(Handles(body, aliases, webs, fresh), fresh, independent)
            lost = {h: "a terminator uses it" for h in plan.liveness.stranded.members()}
            lost |= dict.fromkeys(_untraceable(plan), "it is passed on behind a shifted address")
            known = len(custody.reasons)
            for handle, reason in lost.items():
                custody.leave_alone(plan.handles.values[handle], reason)
            if len(custody.reasons) == known:
                return plan

    def _gives_only_its_own(self, call: Operation) -> bool:
        callee = self.program.callee(call)
        return callee not in self.lenders and callee not in self.self_managed

    def _ownership_of(self, value: SSAValue) -> Owns:
        assert isinstance(value, OpResult)
        if (callee := self.program.callee(value.op)) in self.self_managed:
            return Owns.NEVER
        promised = self.results.get(callee or value.op, {})
        return promised.get(value.index, Owns.ALWAYS)

    def _plan(self, root: Operation) -> _Planned:
        body = self.program.body(root)
        custody = self._custody(body, set())
        aliases = custody.aliases
        for value in aliases.uses[Fate.FREED]:
            custody.leave_alone(value, "the program frees it itself")
        plan = self._analyse(body, custody)
        explanation = Explanation(root, self.explain)
        for value in aliases.sources[Origin.HEAP]:
            if value in custody.reasons:
                explanation.tell(value, "is not freed here", custody.reasons[value])
        returns = [p for found in plan.handles.passages.values() for p in found if p.is_return]
        left = [value for value in aliases.sources[Origin.HEAP] if value in custody.reasons]
        freed = spread({v: v for v in left if aliases.fate(v, Fate.FREED)}, aliases.successors)
        unfreed = spread({v: v for v in left if v not in freed}, aliases.successors)
        as_is: set[Slot] = set()
        found: dict[int, set[Owns]] = {index: set() for index in _buffer_results(root)}
        for passage in returns:
            for slot in passage.slots:
                owns = plan.owned_by(passage, slot)
                is_local = not any(aliases.origin(slot.value, origin) for origin in _NOT_LOCAL)
                # The program has its own plans for these, and a copy would leak the original.
                if (
                    slot.value in freed
                    or slot.value in unfreed
                    and (is_local or root in self.lenders)
                ):
                    as_is.add(slot)
                    self.self_managed.add(root)
                found.setdefault(slot.position, set()).add(owns)
        if root in self.lenders:
            self.results.setdefault(root, {n: _merged(owners) for n, owners in found.items()})
        return _Planned(body, plan, as_is, explanation)

    def _flagged_results(self, function: Operation | None) -> list[int]:
        promised = self.results.get(function, {}) if function else {}
        return [index for index, owns in promised.items() if owns is Owns.SOMETIMES]

    def _rewrite(self, planned: _Planned) -> None:
        root, given = planned.body.root, dict[SSAValue, SSAValue]()
        for op in planned.body.ops if self.lenders else ():
            if flagged := self._flagged_results(self.program.callee(op)):
                given.update((op.results[index], appended(op, i1)) for index in flagged)
                _extend_result_attributes(op, len(flagged))
        flagged = self._flagged_results(root)

        def finish_return(passage: Passage, owned: dict[Slot, Flag]) -> None:
            op = passage.op
            if root in self.lenders:
                flags = (FlagOps(self.ops).value(owned[Slot(op, index)]) for index in flagged)
                op.operands = [*op.operands, *flags]
                return
            for slot in passage.slots:
                if owned[slot] is not True and slot not in planned.as_is:
                    verdict = "is copied" if owned[slot] is False else "may be copied"
                    reason = "it is returned, and the caller must own what it gets"
                    planned.explanation.tell(slot.value, verdict, reason)
                    op.operands[slot.position] = self._owned_version(slot.value, owned[slot])

        Deallocator(planned.plan, self.ops, given).run(finish_return)
        if flagged and isinstance(root, func.FuncOp):
            type = root.function_type
            root.function_type = FunctionType.from_lists(
                type.inputs.data, [*type.outputs, *[i1] * len(flagged)]
            )
            _extend_result_attributes(root, len(flagged))

    def _owned_version(self, buffer: SSAValue, owned: Flag) -> SSAValue:
        ops, point = self.ops, self.ops.point
        if isinstance(owned, bool):
            return ops.duplicate(buffer)
        otherwise = Block()
        ops.point = InsertPoint.at_end(otherwise)
        otherwise.add_op(scf.YieldOp(ops.duplicate(buffer)))
        ops.point = point
        choice = scf.IfOp(owned, [buffer.type], [scf.YieldOp(buffer)], Region(otherwise))
        return ops.insert(choice).results[0]


class _Planned(NamedTuple):
    body: Body
    plan: OwnershipPlan
    as_is: set[Slot]
    """The returned buffers that are not copied although they are not ours."""
    explanation: Explanation


_NOT_LOCAL = (Origin.ARGUMENT, Origin.STACK, Origin.FOREIGN)


def _merged(found: set[Owns]) -> Owns:
    return Owns.SOMETIMES if len(found) > 1 else next(iter(found), Owns.NEVER)


def _buffer_results(function: Operation) -> list[int]:
    outputs = function.function_type.outputs if isinstance(function, func.FuncOp) else ()
    return [index for index, type in enumerate(outputs) if is_buffer(type)]


def _extend_result_attributes(op: Operation, count: int) -> None:
    for table in (op.properties, op.attributes):
        if isinstance(attributes := table.get("res_attrs"), ArrayAttr):
            table["res_attrs"] = ArrayAttr([*attributes, *[DictionaryAttr({})] * count])


def _untraceable(plan: OwnershipPlan) -> list[int]:
    """The claimed handles that a comparison of addresses would not recognise."""
    handles, aliases = plan.handles, plan.handles.aliases
    claims = [c for found in handles.passages.values() for p in found for c in p.claims.items()]
    if not claims:
        return []
    views = (view for view in aliases.viewed if isinstance(view, OpResult))
    moved = {v: v for v in views if v.op.name == "memref.view" or v not in handles.base}
    shifted = spread(moved, aliases.successors)
    return [
        handle
        for handle, slots in claims
        if handles.values[handle] in shifted or any(slot.value in shifted for slot in slots)
    ]
