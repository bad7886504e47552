"""
Puts temporaries into the buffer of an argument that is marked as writable, once that is dead.

A caller from outside has agreed to that. One inside the module is never made to copy: the argument
serves only if every such caller passes a buffer that it has no other use for.
"""

from bisect import bisect_left, insort
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import inf, prod

from xdsl.dialects.builtin import IntegerAttr, MemRefType, NoneAttr, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.carried import CarriedBuffers
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import changed_buffers
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import (
    NOT_WRITTEN,
    argument_attribute,
    has_body,
    is_function,
    parameters_of,
)
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.interfaces.views import bridges_tensor_and_buffer
from xdsl_bufopt.passes.placement.last_uses import LastUses
from xdsl_bufopt.passes.placement.shapes import is_plain_allocation, shape_key
from xdsl_bufopt.rewriting.buffer_ops import BufferOps, own_attributes
from xdsl_bufopt.rewriting.explanation import Explanation

_MOST_TRIED = 16
"""How many arguments are tried for one temporary. It keeps the pass linear."""


@dataclass
class Donations:
    """Read before bufferization, which drops the marks."""

    arguments: Mapping[Operation, list[int]]
    writes_are_wanted: bool
    """Whether the program may write into an argument for the caller to see."""

    @staticmethod
    def of(program: Program) -> "Donations":
        bodies = [b for b in program.bodies() if is_function(b.root) and has_body(b.root)]
        marked = {body.root: found for body in bodies if (found := _marked(body.root))}
        ops = (op for body in bodies for op in body.ops) if marked else ()
        return Donations(marked, any(map(_may_write_for_caller, ops)))


def _marked(function: Operation) -> list[int]:
    def is_donated(index: int) -> bool:
        mark = argument_attribute(function, index, "bufferization.writable")
        access = argument_attribute(function, index, "bufferization.access")
        is_spared = access in (StringAttr("read"), StringAttr("none")) or any(
            argument_attribute(function, index, name) is not None for name in NOT_WRITTEN
        )
        return isinstance(mark, IntegerAttr) and bool(mark.value.data) and not is_spared

    arguments = parameters_of(function)
    return [a.index for a in arguments if is_tensor(a.type) and is_donated(a.index)]


def _may_write_for_caller(op: Operation) -> bool:
    changed = changed_buffers(op) or ()
    return bridges_tensor_and_buffer(op) or any(is_tensor(value.type) for value in changed)


@dataclass
class _Host:
    argument: SSAValue
    taken: list[Interval] = field(default_factory=list)

    def admit(self, life: Interval) -> bool:
        at = bisect_left(self.taken, life)
        if at and self.taken[at - 1].stop > life.start:
            return False
        if at < len(self.taken) and self.taken[at].start < life.stop:
            return False
        insort(self.taken, life)
        return True


def use_donated_arguments(
    program: Program, donations: Donations, ops: BufferOps, explain: bool = False
) -> None:
    if not donations.arguments:
        return
    callers, uses_in = Callers(program), cache(lambda body: LastUses(program, body))
    body_of = program.bodies_by_call()
    donated: set[SSAValue] = set()

    def is_given_up(slot: Slot) -> bool:
        if (body := body_of.get(slot.op)) is None or (uses := uses_in(body)).has_work:
            return False
        base = uses.aliases.base(value := slot.value)
        if base is not value and (
            len(list(base.uses)) > 1 or uses.aliases.viewed[value] is not base
        ):
            return False
        if body.definition_of(base).scope.loop is not body.definition_of(value).scope.loop:
            return False
        return (base in donated or is_plain_allocation(defining_op(base))) and uses.is_last(slot)

    hosts: dict[Operation, SSAValue] = {}
    for function in filter(donations.arguments.__contains__, reversed(callers.functions)):
        body, explanation = program.body(function), Explanation(function, explain)
        uses, free = uses_in(body), list[SSAValue]()
        for index in donations.arguments[function]:
            argument = parameters_of(function)[index]
            if argument not in uses.aliases.successors or uses.aliases.fate(
                argument, Fate.RETURNED
            ):
                continue
            if uses.has_work or uses.is_pinned(argument):
                reason = "it may be used in ways that cannot be followed"
            elif donations.writes_are_wanted and uses.aliases.fate(argument, Fate.WRITTEN):
                reason = "the caller may want what is written to it"
            elif function in callers.named_by or not all(
                is_given_up(Slot(call, index)) for call in callers.calls[function]
            ):
                reason = "a caller in the module may still need it"
            else:
                free.append(argument)
                continue
            explanation.tell(argument, "holds no temporary", reason)
        donated.update(free)
        for op, argument in _place(body, uses, free).items():
            hosts[op] = argument
            name = explanation.names.of(argument) if explain else ""
            explanation.tell(op.results[0], "is not allocated", f"{name} is dead, and holds it")
    if hosts:
        with program.editing():
            for op, argument in hosts.items():
                ops.point = InsertPoint.before(op)
                buffer = op.results[0]
                if (view := ops.reshape(argument, buffer.type)) is not argument:
                    view.name_hint = buffer.name_hint
                buffer.replace_all_uses_with(view)
                Rewriter.erase_op(op)


def _place(body: Body, uses: LastUses, arguments: list[SSAValue]) -> dict[Operation, SSAValue]:
    """The largest temporary first, in the smallest argument that is free for all of its life."""
    groups: dict[Hashable, list[_Host]] = {}
    for argument in sorted(filter(_is_dense, arguments), key=lambda a: (_count(a), uses.end(a))):
        host = _Host(argument, [Interval(-1, uses.liveness.of(argument).stop)])
        if argument.first_use is None:
            host.taken.clear()
        groups.setdefault(_group(argument), []).append(host)
    if not groups:
        return {}
    aliases, affine = uses.aliases, AffineSizes(body)
    carried, placed = CarriedBuffers(body, aliases), dict[Operation, SSAValue]()
    for op in sorted(filter(is_plain_allocation, body.ops), key=lambda op: -_count(op.results[0])):
        buffer = op.results[0]
        if not (hosts := groups.get(_group(buffer))) or own_attributes(op):
            continue
        # A function without a body may count on the alignment, which an argument lacks.
        if uses.is_pinned(buffer) or any(
            aliases.fate(buffer, fate) for fate in (Fate.RETURNED, Fate.SEEN_OUTSIDE)
        ):
            continue
        if body.place_of(op).scope.unordered or carried.is_ever_carried(buffer):
            continue
        if affine.must_stay_as_it_is(op, op.parent_op()):
            continue
        first = bisect_left(hosts, _count(buffer), key=lambda host: _count(host.argument))
        for host in hosts[first : first + _MOST_TRIED]:
            if host.admit(uses.liveness.of(buffer)):
                placed[op] = host.argument
                break
    return placed


def _is_dense(buffer: SSAValue) -> bool:
    return isinstance(buffer.type, MemRefType) and isinstance(buffer.type.layout, NoneAttr)


def _count(buffer: SSAValue) -> float:
    shape = shape_of(buffer)
    return prod(shape) if all(size >= 0 for size in shape) else inf


def _group(buffer: SSAValue) -> Hashable:
    """A buffer of dynamic size fits only one with the very same sizes."""
    assert isinstance(type := buffer.type, MemRefType)
    return (
        (type.element_type, type.memory_space)
        if type.has_static_shape()
        else (type, shape_key(buffer))
    )
