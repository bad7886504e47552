"""What the rewrite needs to know of the decisions: the exceptions to working in place."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.control.webs import Slot, Web
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.interfaces.bufferization import Bufferizable
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.passes.bufferize.graph import Tensor, TensorGraph, Use
from xdsl_bufopt.passes.bufferize.overlaps import overlapping_sources
from xdsl_bufopt.support.graphs import reached


class NewBuffer(Enum):
    EMPTY = auto()
    COPY = auto()


Replacement = NewBuffer | OpResult | int
"""Or a new buffer filled as that result is, or the buffer of the operand with that index."""


@dataclass
class RewritePlan:
    root: Operation
    steps: deque[tuple[Operation, Bufferizable | None]]
    """Every op that takes or gives a tensor, after those that define its operands."""
    arguments: list[SSAValue]
    """The function's tensor arguments, if its signature changes."""
    returns: list[Operation]
    staying: set[SSAValue]
    """The values that remain tensors."""
    webs: list[Web]
    """Those that become buffers."""
    snapshots: set[SSAValue]
    """The results that get a copy of the buffer which their op gives."""
    kept_outputs: set[Slot]
    """The updates of shared outputs of which the rest of the loop's body sees a copy."""
    replaced: dict[Slot, Replacement] = field(default_factory=dict)
    """The operands that do not get their tensor's buffer."""
    superseded: set[Operation] = field(default_factory=set)
    """Fills that every user does again."""
    repeating: set[Slot] = field(default_factory=set)
    """The slots that hand a loop the buffer which it already has."""
    relied_on: set[Slot] = field(default_factory=set)
    """The destinations that must get their dying input's buffer for those slots to do so."""
    strided: set[Slot] = field(default_factory=set)
    """Those that may hand it one with another layout than the identity. It is only a guess."""
    promised: set[Slot] = field(default_factory=set)
    """The operands of calls whose updates a loop, a caller or a buffer's user expects there."""
    written: set[Slot] = field(default_factory=set)
    """The operands that a call writes."""
    overlapping: set[Slot] = field(default_factory=set)
    """Those that are stored to a buffer of which they may be another view."""


def replacement_for(graph: TensorGraph, use: Use) -> Replacement | None:
    if (choice := use.choice) is None or choice.in_place:
        return None
    if choice.donors:
        return choice.donors[0].index
    if not use.needs_contents or Slot(use.op, use.index) in graph.once_empty:
        return NewBuffer.EMPTY
    origin = use.tensor.origin
    if origin is not None and graph.models[origin.op].fill_value(origin) is not None:
        return origin
    return NewBuffer.COPY


def plan_rewrite(graph: TensorGraph, is_strided: Callable[[SSAValue], bool]) -> RewritePlan:
    """Uses the graph up. `is_strided` answers for arguments, calls and values that stay."""
    plan = RewritePlan(
        graph.body.root,
        deque((op, graph.models.get(op)) for op in graph.uses),
        [tensor.value for tensor in graph.arguments.values() if tensor.value],
        graph.returns,
        {tensor.value for tensor in graph.tensors if tensor.stays and tensor.value},
        list(graph.of_web),
        set(graph.snapshots),
        set(graph.kept_outputs),
    )
    for use in graph.all_uses():
        if (replacement := replacement_for(graph, use)) is not None:
            plan.replaced[Slot(use.op, use.index)] = replacement
    for origin in {found for found in plan.replaced.values() if isinstance(found, OpResult)}:
        slots = (Slot(use.op, use.index) for use in graph.of_value[origin].uses)
        if origin not in graph.external and all(slot in plan.replaced for slot in slots):
            plan.superseded.add(origin.op)
    _plan_loops_and_calls(graph, plan, is_strided)
    plan.overlapping.update(overlapping_sources(graph))
    graph.dismantle()
    return plan


def _plan_loops_and_calls(
    graph: TensorGraph, plan: RewritePlan, is_strided: Callable[[SSAValue], bool]
) -> None:
    loops = {join for web, join in graph.of_web.items() if web.back_slots}
    others = [use for use in graph.all_uses() if use.choice and use.op not in graph.models]
    if not others:
        return
    same = graph.same_buffers(hoping=False)
    expected = {same[tensor] for tensor in (*loops, *graph.arguments.values())}
    starts = (t for t in graph.tensors if _starts_strided(graph, t, is_strided))
    strided = reached(starts, lambda tensor: tensor.sinks) if loops else {}
    for use in others:
        slot = Slot(use.op, use.index)
        if use.target is None:
            continue
        if use.target not in loops:
            plan.written.add(slot)
            is_seen = slot.value in graph.external and slot not in plan.replaced
            if is_seen or same[use.target] in expected:
                plan.promised.add(slot)
        elif slot in graph.webs.of_slot[slot].back_slots and slot not in plan.replaced:
            if same[use.tensor] is same[use.target]:
                plan.repeating.add(slot)
            elif use.tensor in strided:
                plan.strided.add(slot)
    repeated = {same[graph.of_value[slot.value]] for slot in plan.repeating}
    for choice in graph.choices if repeated else ():
        use = choice.use
        if choice.donors and use.target and same[use.target] in repeated:
            if graph.body.place_of(use.anchor).scope.loop is not None:
                plan.relied_on.add(Slot(use.op, use.index))


def _starts_strided(
    graph: TensorGraph, tensor: Tensor, is_strided: Callable[[SSAValue], bool]
) -> bool:
    if (value := tensor.value) is None or value in graph.webs.of_value and not tensor.stays:
        return False
    if not isinstance(value, OpResult) or value.op not in graph.models:
        return tensor.storage is not None and is_strided(value)
    views = (use for use in graph.uses[value.op] if use.target is tensor and not use.choice)
    buffers = (type for type in value.op.operand_types if is_buffer(type))
    return any(not isinstance(use.part, WholeView) for use in views) or any(
        map(has_strides, buffers)
    )


def has_strides(type: Attribute) -> bool:
    return not isinstance(type, MemRefType) or not has_identity_layout(type)
