"""A buffer that nothing needs to be an allocation of its own, and how its users get another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin, escape_reason
from xdsl_bufopt.analysis.control.edges import edges_from, region_flow
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects.layouts import has_static_layout
from xdsl_bufopt.interfaces.allocation import (
    is_heap_allocation,
    is_standard_free,
    makes_standard_buffer,
)
from xdsl_bufopt.interfaces.bufferization import StructuredModel
from xdsl_bufopt.interfaces.buffers import BufferCopy, TakesAnyLayout, is_buffer
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured
from xdsl_bufopt.interfaces.views import BufferView, base_of, shown_part
from xdsl_bufopt.passes.destinations.schedule import Schedule
from xdsl_bufopt.rewriting.buffer_ops import own_attributes


class Stays(Exception):
    """Says why a copy is kept. It is raised before anything is changed."""


class Use(NamedTuple):
    position: float
    op: Operation
    slot: int
    value: SSAValue
    top: Operation
    """The op of the temporary's block that is or holds `op`."""


def is_whole(view: SSAValue) -> bool:
    return isinstance(shown_part(view), WholeView)


@dataclass
class Temporary:
    root: SSAValue
    """An allocation, or a result of a call, or of a condition whose arms each yield one."""
    allocations: list[SSAValue] = field(default_factory=list)
    joins: list[OpResult] = field(default_factory=list)
    views: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """Each with its source, and after it."""
    uses: list[Use] = field(default_factory=list)
    """In order, without the views, the frees and the yields."""
    frees: list[Operation] = field(default_factory=list)
    yields: list[tuple[Operation, int]] = field(default_factory=list)

    @property
    def call(self) -> Operation | None:
        """The call that returns it."""
        op = self.root.owner
        return op if isinstance(op, Operation) and has(op, DirectCall) else None

    def __contains__(self, value: object) -> bool:
        return value in self.views or value in self.allocations or value in self.joins

    def fresh_starts(self, written: list[Use]) -> Iterator[Use]:
        """Those of the writes that need nothing of what their operand held, the last first."""
        for use in () if self.joins else reversed(written):
            if use.op is use.top and base_of(use.value, is_whole) is self.root:
                if self._overwrites(use):
                    yield use

    def _overwrites(self, use: Use) -> bool:
        op = use.op
        others = [n for n, value in enumerate(op.operands) if value in self and n != use.slot]
        if (structured := trait_of(op, Structured)) is not None:
            model, inits = StructuredModel(structured), structured.inits(op)
            if use.slot not in inits or model.reads(op, use.slot):
                return False
            if any(v in self for inner in op.regions[0].walk() for v in inner.operands):
                return False
            # Any other read might see what an earlier iteration has written.
            return all(
                n not in inits
                and op.operands[n] is use.value
                and model.same_element(op, n, use.slot)
                for n in others
            )
        style = trait_of(op, DestinationStyle)
        return not others and (has(op, BufferCopy) or style is not None and style.overwrites)


def temporary_at(root: SSAValue, aliases: Aliases, schedule: Schedule) -> Temporary:
    if not isinstance(root, OpResult):
        raise Stays("it is no new buffer of this block")
    found = Temporary(root)
    pending: list[SSAValue] = [root]
    while pending:
        if not isinstance(value := pending.pop(), OpResult) or value in found:
            raise Stays("it is no new buffer on every path")
        check_fates(value, aliases)
        if value.type != root.type:
            raise Stays("it is no new buffer on every path")
        if is_dispensable_allocation(value) or value is root and _is_new_result(value, aliases):
            found.allocations.append(value)
        elif _is_choice(value.op, schedule) and aliases.predecessors[value]:
            found.joins.append(value)
            pending += (arms := aliases.predecessors[value])
            # Buffers from different arms are never needed at once.
            if not all(isinstance(v, OpResult) and v.op.parent_op() is value.op for v in arms):
                raise Stays("it is no new buffer on every path")
        else:
            raise Stays(f"it comes from {op_name(value.op)}")
    gather_uses(found, schedule)
    for use in found.uses:
        if has(use.op, DirectCall) and _returns_operand(use.op, aliases):
            raise Stays(f"{op_name(use.op)} may return it")
    return found


def _returns_operand(call: Operation, aliases: Aliases) -> bool:
    """Whether a result that is used may be one of the call's operands."""
    sources = (v for r in call.results if r.first_use for v in aliases.predecessors.get(r, ()))
    return any(value.owner is not call for value in sources)


def is_dispensable_allocation(value: OpResult) -> bool:
    """Whether nothing is lost with the op: no layout, attribute or kind of free of its own."""
    op, type = value.op, value.type
    if not is_heap_allocation(op) or not makes_standard_buffer(op) or own_attributes(op):
        return False
    return isinstance(type, MemRefType) and has_identity_layout(type)


def _is_new_result(value: OpResult, aliases: Aliases) -> bool:
    if not has(value.op, DirectCall) or aliases.predecessors[value]:
        return False
    if aliases.origin(value, Origin.FOREIGN) or aliases.origin(value, Origin.STACK):
        return False
    return isinstance(value.type, MemRefType) and has_identity_layout(value.type)


def _is_choice(op: Operation, schedule: Schedule) -> bool:
    if not op.regions or region_flow(op) is None:
        return False
    scopes = [schedule.body.scopes.get(region) for region in op.regions]
    return all(
        scope is not None and not scope.runs.may_repeat and len(scope.region.blocks) == 1
        for scope in scopes
    )


def check_fates(value: SSAValue, aliases: Aliases, may_be_returned: bool = False) -> None:
    if culprit := aliases.fate(value, Fate.ESCAPES):
        raise Stays(escape_reason(culprit))
    if aliases.fate(value, Fate.RETURNED) and not may_be_returned:
        raise Stays("it is returned")
    for fate in (Fate.LOCATED, Fate.SET_APART, Fate.SEEN_OUTSIDE):
        if culprit := aliases.fate(value, fate):
            raise Stays(f"{op_name(culprit)} may depend on where it lies")
    if culprit := aliases.fate(value, Fate.FREED):
        frees = aliases.uses[Fate.FREED].get(value, ())
        if culprit not in frees or not is_standard_free(type(culprit)):
            raise Stays(f"{op_name(culprit)} frees it")
    if any(view in aliases.unnamed_users for view in aliases.views(value)):
        raise Stays("asynchronous work uses it")


def gather_uses(found: Temporary, schedule: Schedule, may_be_returned: bool = False) -> None:
    body, home = schedule.body, schedule.body.definition_of(found.root)
    roots = [*found.allocations, *found.joins]
    pending = list(roots)
    while pending:
        for use in (value := pending.pop()).uses:
            op, index = use.operation, use.index
            if may_be_returned and value is found.root and has(op, FunctionReturn):
                continue
            top = body.leading_to(op, home)
            if top.parent is not home.block or top.next_op is None:
                raise Stays("it is used beyond its block")
            if (view := trait_of(op, BufferView)) is not None and index == view.source:
                if len(op.results) != 1 or not is_buffer(op.results[0].type):
                    raise Stays(f"{op_name(op)} needs a buffer of its own")
                found.views[op.results[0]] = value
                pending.append(op.results[0])
            elif is_standard_free(type(op)) and value is found.root and op is top:
                found.frees.append(op)
            elif value in roots and _is_yielded(op, index, found.joins):
                found.yields.append((op, index))
            elif is_standard_free(type(op)) or op.next_op is None or _passes_on(op):
                raise Stays(f"it is handed to {op_name(op)}")
            else:
                found.uses.append(Use(schedule.position(op), op, index, value, top))
    found.uses.sort(key=lambda use: use.position)


def _is_yielded(op: Operation, index: int, joins: list[OpResult]) -> bool:
    edges = edges_from(op) if op.next_op is None and not op.regions else []
    return len(edges) == 1 and any(
        position == index and value in joins
        for position, value in zip(edges[0].operands or (), edges[0].inputs)
    )


def _passes_on(op: Operation) -> bool:
    if op.regions and edges_from(op):
        return True
    return not has(op, DirectCall) and any(is_buffer(type) for type in op.result_types)


class Move:
    """Some uses of a temporary, which can be given a buffer of another layout."""

    def __init__(self, temporary: Temporary, uses: list[Use], type: MemRefType) -> None:
        self.temporary, self.uses = temporary, uses
        self._types: dict[SSAValue, MemRefType] = dict.fromkeys(
            [*temporary.allocations, *temporary.joins], type
        )
        needed = {use.value for use in uses}
        for view, source in reversed(temporary.views.items()):
            if view in needed:
                needed.add(source)
        self._views = [view for view in temporary.views if view in needed]
        for view in self._views:
            self._types[view] = self._type_of(cast(OpResult, view), temporary.views[view])
        self.retyped_operands: list[tuple[Use, MemRefType]] = []
        """Those of calls, whose callees must follow."""
        self.vague_operands: list[tuple[Use, MemRefType]] = []
        """Those of calls whose layout changes in a way that their type does not show."""
        for use in uses:
            if not has(use.op, DirectCall):
                if not has(use.op, TakesAnyLayout) and not has(use.op, Structured):
                    raise Stays(f"{op_name(use.op)} may need a buffer of its own")
                continue
            if (new := self._types[use.value]) != use.value.type:
                self.retyped_operands.append((use, new))
            if not has_identity_layout(type) and not has_static_layout(new):
                self.vague_operands.append((use, new))

    @property
    def retypes_a_view(self) -> bool:
        return any(self._types[view] != view.type for view in self._views)

    def _type_of(self, view: OpResult, source: SSAValue) -> MemRefType:
        trait = trait_of(view.op, BufferView)
        if (type := trait and trait.type_on(view.op, self._types[source])) is None:
            raise Stays(f"{op_name(view.op)} needs its layout")
        return type

    def apply(self, buffer: SSAValue, anchor: Operation, schedule: Schedule) -> list[Use]:
        """`buffer` precedes `anchor`, and no use does. Returns the uses as they now are."""
        temporary = self.temporary
        new = dict.fromkeys([*temporary.allocations, *temporary.joins], buffer)
        for view in self._views:
            old, source = cast(OpResult, view).op, temporary.views[view]
            made = type(old).create(
                operands=[new[source] if value is source else value for value in old.operands],
                result_types=[self._types[view]],
                properties=dict(old.properties),
                attributes=dict(old.attributes),
            )
            made.location, new[view] = old.location, made.results[0]
            is_early = schedule.position(old) < schedule.position(anchor)
            schedule.place(made, anchor if is_early else old)
        for use in self.uses:
            use.op.operands[use.slot] = new[use.value]
        for op, index in temporary.yields:
            op.operands[index] = buffer
        for join in temporary.joins:
            Rewriter.replace_value_with_new_type(join, buffer.type)
        return [use._replace(value=new[use.value]) for use in self.uses]
