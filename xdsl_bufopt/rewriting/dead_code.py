"""
Removes what nothing observable depends on. `analysis.control.safety` says what that may be.

`remove_dead_code` follows the dependences of a whole function, also round loops. The `erase_`
functions look only at the uses of given ops, so they serve in the middle of a rewrite.
"""

from collections.abc import Callable, Iterable, Mapping, Set

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.guards import guard_of
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import changed_buffers, is_bookkeeping
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.external import writes_into
from xdsl_bufopt.analysis.walk import defining_block, defining_op, nested_ops
from xdsl_bufopt.interfaces.allocation import Allocation, is_heap_allocation
from xdsl_bufopt.interfaces.bufferization import anchor_of
from xdsl_bufopt.interfaces.buffers import BufferCopy, StoresScalar
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.views import BufferView, base_of
from xdsl_bufopt.rewriting.web_edits import remove_webs
from xdsl_bufopt.support.graphs import reached

_Node = Operation | Web


def remove_dead_code(
    body: Body,
    may_go: Callable[[_Node], bool],
    webs: Webs,
    companions: Mapping[Operation, Iterable[Operation]] | None = None,
) -> bool:
    """
    Keeps every op and web that may not go, and all that those depend on. A region op that stays
    keeps its terminators, and any op its `companions`. Returns whether anything was removed.
    """

    def source(value: SSAValue) -> Iterable[_Node]:
        if webs.all and (web := webs.of_value.get(value)) is not None:
            yield web
        if (op := defining_op(value)) is not body.root:
            yield op

    def needs(node: _Node) -> Iterable[_Node]:
        if isinstance(node, Web):
            for slot in node.slots:
                yield from source(slot.value)
                yield slot.op
            return
        for index, operand in enumerate(node.operands):
            web = webs.of_slot.get(Slot(node, index)) if webs.all else None
            yield from source(operand) if web is None else () if web.is_complete else (web,)
        yield from companions.get(node, ()) if companions else ()
        if (parent := node.parent_op()) is not None and parent is not body.root:
            yield parent
        for region in node.regions:
            for block in region.blocks:
                if block in body.places and (last := block.last_op) and has(last, IsTerminator):
                    yield from nested_ops(last)

    def stays(op: Operation) -> bool:
        return op.parent_op() is body.root if has(op, IsTerminator) else not may_go(op)

    # A branch in an unreachable block is not among the slots, so no block argument may go then.
    kept_webs = (web for web in webs.all if body.dead_blocks or not may_go(web))
    # An unreachable block stays, and so must what it uses.
    unreached = (v for op in body.dead_ops for v in op.operands if defining_block(v) in body.places)
    used = (node for value in unreached for node in source(value))
    live = reached([*filter(stays, body.ops), *kept_webs, *used], needs)
    dead_webs = [web for web in webs.all if web not in live and web.is_complete]
    dead_ops = [op for op in body.ops if op not in live]
    remove_webs(dead_webs)
    for op in reversed(dead_ops):
        assert op.parent is not None
        op.parent.erase_op(op, safe_erase=False)
    return bool(dead_webs or dead_ops)


def optional_ops(
    body: Body, external: Set[SSAValue], may_go: Callable[[Operation], bool] = lambda _: True
) -> tuple[set[Operation], dict[Operation, list[Operation]]]:
    """
    The ops that matter only for their results, or for the local buffers that they write or free.
    Those are then the companions of each allocation. A write into an `external` tensor stays.
    """
    bases: dict[SSAValue, SSAValue] = {}
    writers: dict[Operation, list[Operation]] = {}
    optional: set[Operation] = set()
    for op in body.ops:
        if (changed := changed_buffers(op)) is None or external and writes_into(op, external):
            continue
        makers = [defining_op(base_of(buffer, known=bases)) for buffer in changed]
        if all(has(maker, Allocation) for maker in makers) and may_go(op):
            if changed or op.results or op.regions or anchor_of(op) is not op:
                optional.add(op)
            for maker in makers:
                writers.setdefault(maker, []).append(op)
    return optional, writers


def remove_if_dead(program: Program, root: Operation, values: Iterable[SSAValue]) -> None:
    """Removes the flags, and the arithmetic, that served only to compute these values."""
    body = program.body(root)
    webs = Webs(body, lambda type: type == i1)
    suspects: set[_Node] = set()

    def inputs(value: SSAValue) -> Iterable[SSAValue]:
        if (web := webs.of_value.get(value)) is not None:
            suspects.add(web)
            return [slot.value for slot in web.slots]
        if isinstance(value, OpResult) and is_bookkeeping(value.op):
            suspects.add(value.op)
            return value.op.operands
        return ()

    reached(values, inputs)
    if suspects:
        with program.editing(root):
            remove_dead_code(body, suspects.__contains__, webs)


def erase_unused(ops: Iterable[Operation]) -> None:
    """Erases, in this order, the allocations and the bookkeeping that nothing uses."""
    for op in ops:
        if op.parent is not None and not any(result.first_use for result in op.results):
            if has(op, Allocation) or is_bookkeeping(op):
                op.parent.erase_op(op)


def erase_unread_writes(ops: Iterable[Operation]) -> None:
    """Erases the copies and stores into each of these allocations that nothing reads."""
    for op in ops:
        if op.parent is not None and is_heap_allocation(op):
            for user in reversed(_users_if_unread(op.results[0])):
                Rewriter.erase_op(user)


def _users_if_unread(buffer: SSAValue) -> list[Operation]:
    """The views and the writes, each after the view that it uses. None if there is more."""
    users: list[Operation] = []
    pending = [buffer]
    while pending:
        for use in pending.pop().uses:
            op, copy = use.operation, trait_of(use.operation, BufferCopy)
            written = copy.destination if copy else 1 if has(op, StoresScalar) else None
            view = trait_of(op, BufferView)
            if view is not None and use.index == view.source and view.part(op) is not None:
                pending += op.results
            elif use.index != written:
                return []
            users.append(op)
    return users


def erase_frees(frees: Iterable[Operation]) -> list[SSAValue]:
    """Erases them with their guards. Returns the values that may have served only them."""
    orphans: list[SSAValue] = []
    for free in frees:
        doomed = guard_of(free) or free
        orphans += doomed.operands
        Rewriter.erase_op(doomed)
    return orphans
