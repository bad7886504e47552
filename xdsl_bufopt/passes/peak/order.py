"""
Orders the ops of each block for the least peak.

This works on buffers, after bufferization has decided what shares one and what is copied. So the
sizes are the real ones, and no order can add a copy or an allocation.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Set
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType, ModuleOp, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.levels import ASSUMED_EXTENT
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op, ops_in
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.interfaces.allocation import OFFSET, Allocation, extents_of, is_heap_allocation
from xdsl_bufopt.interfaces.buffers import YieldsGlobal
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.extents import asked_extent
from xdsl_bufopt.interfaces.functions import is_function
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.views import BufferView
from xdsl_bufopt.passes.peak.accesses import Access, Accesses
from xdsl_bufopt.passes.peak.schedule import schedule
from xdsl_bufopt.passes.peak.tasks import Storage, Tasks
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.explanation import Explanation

_MOST_INHERITED = 8
"""An op that waits for more tasks than this is a task itself. It keeps the graph linear."""

_KEPT = "is among ops that keep their order"


@dataclass(frozen=True)
class OrderForPeakPass(BufferPass):
    """Orders the ops on buffers so that the fewest bytes are needed at once."""

    name = "order-for-peak"

    explain: bool = False
    """Print to standard error what each new order saves, or why the given one stays."""

    def run(self, module: ModuleOp) -> None:
        order_for_peak(Program(module), self.explain)


def order_for_peak(
    program: Program, explain: bool, out_params: Set[SSAValue] = frozenset()
) -> None:
    """The `out_params` are arguments that overlap no other."""
    program.edit_each(lambda body: _order_body(program, body, explain, out_params))


def _order_body(program: Program, body: Body, explain: bool, apart: Set[SSAValue]) -> bool:
    allocations = list(filter(is_heap_allocation, body.ops))
    counts = Counter(op.parent for op in allocations)
    blocks = [block for block, count in counts.items() if block is not None and count > 1]
    if not blocks or not is_function(body.root) or body.dead_blocks:
        return False
    explanation = Explanation(body.root, explain)
    if placed := next((op for op in body.ops if OFFSET in op.attributes), None):
        why = "the addresses of this function's buffers rely on their lifetimes"
        explanation.tell((placed.results or allocations[0].results)[0], _KEPT, why)
        return False
    if apart and any(_yields_variable(program, op) for op in body.ops):
        apart = frozenset()
    accesses = Accesses(body, program.aliases(body), apart)
    orders: list[tuple[list[Operation], Operation]] = []
    for block in blocks:
        scope = body.places[block].scope
        if scope.unordered is None and scope.deferred is None:
            for run, leaving in _runs(body, block, accesses):
                if (order := run.better_order(explanation)) is not None:
                    # These may take their sizes from the run, and a later one may not move them.
                    orders.append(([*order, *leaving], run.end))
    for order, end in orders:
        assert end.parent is not None
        for op in order:
            op.detach()
            end.parent.insert_op_before(op, end)
    return bool(orders)


def _yields_variable(program: Program, op: Operation) -> bool:
    """Whether the op gives a global that a caller may also have passed to be written."""
    if (trait := trait_of(op, YieldsGlobal)) is None:
        return False
    name = op.get_attr_or_prop(trait.symbol)
    definition = program.symbol(op, name) if isinstance(name, SymbolRefAttr) else None
    return definition is None or definition.get_attr_or_prop("constant") is None


def _runs(body: Body, block: Block, accesses: Accesses) -> Iterator[tuple[_Run, list[Operation]]]:
    """
    The ops between two that must stay. An allocation belongs with its first use, so each run comes
    with the allocations that stand among its ops and belong to a later one.
    """
    ops: dict[Operation, Access] = {}
    waiting: list[Operation] = []
    postponed: dict[Operation, dict[Operation, Access]] = {}
    for op in ops_in(block):
        ops.update(postponed.pop(op, ()))
        if (access := accesses.of(op)) is None:
            if len(ops) > 2:
                yield _Run(body, accesses, ops, op), [each for each in waiting if each not in ops]
            ops, waiting = {}, []
        elif _only_allocates(op) and (user := _first_user(body, accesses, op)) is not None:
            postponed.setdefault(user, {})[op] = access
            waiting.append(op)
        else:
            ops[op] = access


def _only_allocates(op: Operation) -> bool:
    return has(op, Allocation) and len(op.results) == 1 and len(own_effects(op) or ()) == 1


def _first_user(body: Body, accesses: Accesses, op: Operation) -> Operation | None:
    """The later op of its block that the allocation can wait for, past any op that must stay."""
    # An unknown op may save the stack pointer, so that a later one would release the buffer.
    if not is_heap_allocation(op):
        return None
    if not body.position[op] < (first := accesses.life(op.results[0]).first_use) < len(body.ops):
        return None
    user = body.leading_to(body.ops[first], body.place_of(op))
    return user if user.parent is op.parent else None


class _Run:
    """
    Ops that may change places, as tasks. One that only names a buffer or computes a number is no
    task, and goes just before the first that needs it.
    """

    def __init__(
        self,
        body: Body,
        accesses: Accesses,
        ops: dict[Operation, Access],
        end: Operation,
    ) -> None:
        self.end = end
        self._ops = ops
        self._tasks: list[Operation] = []
        self._waits: list[list[int]] = []
        users = self._link(accesses)
        is_in_loop = body.place_of(end).scope.loop is not None
        self._storages: dict[SSAValue, Storage] = {}
        for buffer, tasks in users.items():
            if buffer is not None and is_heap_allocation(buffer.owner):
                life, size = accesses.life(buffer), allocated_bytes(buffer, ASSUMED_EXTENT) or 0
                is_old = buffer.owner not in ops
                lasts = life.last_use >= body.position[end]
                self._storages[buffer] = Storage(
                    size, tasks, is_old, lasts, _unit(buffer, is_in_loop)
                )

    def _link(self, accesses: Accesses) -> dict[SSAValue | None, list[int]]:
        """Finds the tasks and what they wait for. Returns the users of each buffer."""
        behind: dict[Operation | Block, set[int]] = {}
        users: dict[SSAValue | None, list[int]] = {}
        writer: dict[SSAValue | None, int] = {}
        readers: dict[SSAValue | None, list[int]] = {}
        guard: list[int] = []
        # The writes since the last guard, as far as a caller could see them if the next one failed.
        published: list[int] = []
        for op, access in self._ops.items():
            waits = {task for value in access.operands for task in behind.get(value.owner, ())}
            if len(waits) <= _MOST_INHERITED and _can_wait(op, access, accesses):
                behind[op] = waits
                continue
            task = len(self._tasks)
            waits.update(guard)
            if access.is_guard:
                waits.update(published)
                guard, published = [task], []
            for buffer, changes in access.buffers.items():
                users.setdefault(buffer, []).append(task)
                if buffer in writer:
                    waits.add(writer[buffer])
                if changes:
                    waits.update(readers.pop(buffer, ()))
                    writer[buffer] = task
                    if buffer is None or isinstance(buffer.owner, Block):
                        published.append(task)
                else:
                    readers.setdefault(buffer, []).append(task)
            behind[op] = {task}
            self._tasks.append(op)
            self._waits.append(sorted(waits))
        return users

    def better_order(self, explanation: Explanation) -> list[Operation] | None:
        if len(self._storages) < 2:
            return None
        tasks, given = Tasks(self._waits, list(self._storages.values())), range(len(self._tasks))
        order, is_best = schedule(tasks)
        is_better = order != list(given)
        if explanation.enabled:
            largest = max(self._storages, key=lambda buffer: self._storages[buffer].size)
            before, after = tasks.peak(given), tasks.peak(order)
            text = f"the {len(self._ops)} ops before {op_name(self.end)} need {after:,} bytes"
            if any(allocated_bytes(buffer) is None for buffer in self._storages):
                text += f" (if each dynamic size is {ASSUMED_EXTENT})"
            text += f" instead of {before:,}" * is_better
            text += ", the least of any order" if is_best else ", the least that was found"
            verdict = "is among ops in a new order" if is_better else _KEPT
            explanation.tell(largest, verdict, text)
        return self._with_the_rest([self._tasks[task] for task in order]) if is_better else None

    def _with_the_rest(self, tasks: list[Operation]) -> list[Operation]:
        placed: dict[Operation, None] = {}
        pending = [(op, False) for op in reversed([*tasks, *self._ops])]
        while pending:
            op, is_ready = pending.pop()
            if is_ready:
                placed[op] = None
            elif op not in placed:
                owners = (value.owner for value in reversed(self._ops[op].operands))
                pending.append((op, True))
                pending += [
                    (o, False) for o in owners if isinstance(o, Operation) and o in self._ops
                ]
        return list(placed)


def _can_wait(op: Operation, access: Access, accesses: Accesses) -> bool:
    """Whether the op can wait for its first user without keeping any buffer longer."""
    if op.regions or len(op.results) != 1 or op.results[0].first_use is None:
        return False
    if _only_allocates(op):
        return True
    is_lasting_view = has(op, BufferView) and not any(map(accesses.is_freed, access.buffers))
    return own_effects(op) == [] and (not access.buffers or is_lasting_view)


def _unit(buffer: SSAValue, is_in_loop: bool) -> Hashable:
    """Buffers of one unit lie in one memory space, and their sizes have a fixed ratio."""
    type, extents = buffer.type, extents_of(buffer)
    if not isinstance(type, MemRefType) or extents is None:
        return buffer
    # Once hoisted, the buffers of a loop all exist at once, and only those of one kind are shared.
    if is_in_loop or allocated_bytes(buffer) is None and not has_identity_layout(type):
        return type, tuple(defining_op(buffer).operands)
    unknown = (size for size in extents if isinstance(size, SSAValue) and integer_of(size) is None)
    return type.memory_space, frozenset(Counter(map(_name_of_size, unknown)).items())


def _name_of_size(size: SSAValue) -> Hashable:
    return (asked_extent(op) if isinstance(op := size.owner, Operation) else None) or size
