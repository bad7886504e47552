"""Removes ops, block arguments and results that nothing observable depends on."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeGuard

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.lookup import has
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
        if (web := webs.of_value.get(value)) is not None:
            yield web
        owner = value.owner
        op = owner.parent_op() if isinstance(owner, Block) else owner
        if op is not None and op is not body.root:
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
        for block in (block for region in node.regions for block in region.blocks):
            if block in body.places and (last := block.last_op) and has(last, IsTerminator):
                yield from nested_ops(last)

    def stays(op: Operation) -> bool:
        return op.parent_op() is body.root if has(op, IsTerminator) else not may_go(op)

    kept_webs = (web for web in webs.all if not may_go(web))
    live = reached([*filter(stays, body.ops), *kept_webs], needs)
    dead_webs = [web for web in webs.all if web not in live and web.is_complete]
    dead_ops = [op for op in body.ops if op not in live]
    remove_webs(dead_webs)
    for op in reversed(dead_ops):
        assert op.parent is not None
        op.parent.erase_op(op, safe_erase=False)
    return bool(dead_webs or dead_ops)


def remove_if_dead(program: Program, root: Operation, values: Iterable[SSAValue]) -> None:
    """Removes the flags, and the arithmetic, that served only to compute these values."""
    body = program.body(root)
    webs = Webs(body, lambda type: type == i1)

    def inputs(value: SSAValue) -> Iterable[SSAValue]:
        if (web := webs.of_value.get(value)) is not None:
            return [slot.value for slot in web.slots]
        return value.owner.operands if _is_bookkeeping(value.owner) else ()

    suspects = reached(values, inputs)
    nodes: set[_Node] = {owner for value in suspects if _is_bookkeeping(owner := value.owner)}
    nodes.update(webs.of_value[value] for value in suspects if value in webs.of_value)
    if nodes and remove_dead_code(body, nodes.__contains__, webs):
        program.forget(root)


def _is_bookkeeping(owner: Operation | Block) -> TypeGuard[Operation]:
    return isinstance(owner, Operation) and owner.name in _BOOKKEEPING


_BOOKKEEPING = {
    *("arith.andi", "arith.cmpi", "arith.constant", "arith.ori", "arith.xori"),
    *("memref.extract_aligned_pointer_as_index", "memref.extract_strided_metadata"),
}
