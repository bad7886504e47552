"""
Where each handle stops being live, given what every value borrows.

Unlike the `Liveness` of buffers, this tells paths apart, since each path needs its own free.
"""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.control.cfg import successors
from xdsl_bufopt.analysis.control.edges import edges_from, exits, states_all_edges
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.passes.deallocate.handles import Handles, Passage
from xdsl_bufopt.support.bits import NO_BITS, Bits


class HandleLiveness:
    """
    A handle that is used in the regions of an op stays live until the op ends. The exception is
    one that a conditional yields: it moves on in one arm, and so must be freed in the others.
    """

    def __init__(self, handles: Handles, borrowed: dict[SSAValue, Bits]) -> None:
        self._handles = handles
        self._borrowed = borrowed
        self.beyond: dict[Passage, Bits] = {}
        """What is live on the far side."""
        self.ending_after: dict[Operation, Bits] = {}
        self.ending_at_start: dict[Block, Bits] = {}
        self.ending_on: dict[Passage, Bits] = {}
        """Each of the three includes handles that move, or are claimed, instead of being freed."""
        self.stranded = NO_BITS
        """What a terminator uses, and nothing can follow to free."""
        self._own_uses: dict[Operation, Bits] = {}
        self._used: dict[Block, Bits] = {}
        self._used_inside: dict[Operation, Bits] = {}
        self._yielded: dict[Operation, Bits] = {}
        self._gather_uses()
        self._pending = [(region, NO_BITS, NO_BITS) for region in handles.body.root.regions]
        while self._pending:
            self._visit_region(*self._pending.pop())
        # The results are kept while the function grows, so nothing else should be.
        del self._own_uses, self._used, self._used_inside, self._yielded

    def _of(self, values: Iterable[SSAValue]) -> Bits:
        found = NO_BITS
        for bits in map(self._borrowed.get, values):
            if bits is not None:
                found |= bits
        return found

    def _gather_uses(self) -> None:
        handles, body = self._handles, self._handles.body
        passed_on: dict[Block, Bits] = {}
        for op in reversed(body.ops):
            block = op.parent
            assert block is not None
            used = self._own_uses[op] = self._of(handles.used_by(op))
            passed = NO_BITS
            if op.regions:
                blocks = [b for r in op.regions for b in r.blocks if b in body.places]
                inside = NO_BITS
                for inner in blocks:
                    inside |= self._used.get(inner, NO_BITS) | self._of(inner.args)
                    passed |= passed_on.get(inner, NO_BITS)
                self._used_inside[op] = inside = inside.below(handles.start[op])
                is_open = any(handles.of(r) is not None for r in op.results) and _is_choice(
                    op, handles
                )
                self._yielded[op] = passed = passed.below(handles.start[op]) if is_open else NO_BITS
                used |= inside | self._of(op.results)
            for passage in handles.passages.get(op, ()):
                for slot in passage.slots if passage.targets else ():
                    handle = handles.of(slot.value)
                    if handle is not None and handles.webs.of_slot[slot] in handles.taking:
                        passed |= Bits.only(handle)
            if used:
                self._used[block] = self._used.get(block, NO_BITS) | used
            if passed:
                passed_on[block] = passed_on.get(block, NO_BITS) | passed

    def _visit_region(self, region: Region, after: Bits, offered: Bits) -> None:
        """`after` is live when the region ends. `offered` is the region's to free or move."""
        order = self._handles.body.cfgs[region].order
        entering = {block: after for block in order}
        is_changing = True
        while is_changing:
            is_changing = False
            for block in reversed(order):
                live = self._used.get(block, NO_BITS) | self._of(block.args)
                for successor in successors(block):
                    live |= entering[successor]
                live = live.below(self._handles.start.get(block, 0))
                if live - entering[block]:
                    entering[block] |= live
                    is_changing = len(order) > 1
        for block in order:
            self._visit_block(block, after, entering)
        if order and (unused := offered - entering[order[0]]):
            self.ending_at_start[order[0]] = self.ending_at_start.get(order[0], NO_BITS) | unused

    def _visit_block(self, block: Block, after: Bits, entering: dict[Block, Bits]) -> None:
        handles = self._handles
        op, live = block.last_op, after
        if op is not None and _ends_block(op):
            for successor in op.successors:
                live |= entering[successor]
            live = self._leave(op, live, after, entering)
            op = op.prev_op
        while op is not None:
            needed = self._own_uses[op]
            defined = self._of(op.results)
            if op.regions:
                inside, later = self._used_inside[op], (live | defined).below(handles.start[op])
                offered = self._yielded[op] - later - needed
                for passage in handles.passages.get(op, ()):
                    self.beyond[passage] = later | inside
                self._enter(op, later | inside - offered, offered)
                needed |= inside - offered
                live |= offered
            if (needed or defined) and (ending := (needed | defined) - live):
                self.ending_after[op] = ending
                live |= ending
            if defined:
                live = live.below(handles.start[op])
            op = op.prev_op
        if unused := self._of(block.args) - live:
            self.ending_at_start[block] = unused

    def _leave(self, op: Operation, live: Bits, after: Bits, entering: dict[Block, Bits]) -> Bits:
        """Handles a terminator, and returns what is live before it."""
        passages = self._handles.passages.get(op, ())
        before = live | self._own_uses[op] | self._used_inside.get(op, NO_BITS)
        self._enter(op, before, NO_BITS)
        for passage in passages:
            far = after if passage.successor is None else entering[op.successors[passage.successor]]
            if far:
                self.beyond[passage] = far
            if ending := before - far:
                self.ending_on[passage] = ending
        if not op.successors:
            passed = self._of(slot.value for passage in passages for slot in passage.slots)
            self.stranded |= before - after - passed
            for passage in passages:
                if passage.is_return:
                    self.stranded |= self._behind_tensors(passage)
        return before

    def _behind_tensors(self, passage: Passage) -> Bits:
        """What a returned tensor may point into, unless the caller surely gets that buffer too."""
        shown = self._of(value for value in passage.op.operands if is_tensor(value.type))
        for slot in passage.slots if shown else ():
            if (handle := self._handles.of(slot.value)) is not None:
                shown -= Bits.only(handle)
        return shown

    def _enter(self, op: Operation, after: Bits, offered: Bits) -> None:
        cfgs = self._handles.body.cfgs
        self._pending += [(region, after, offered) for region in op.regions if region in cfgs]


def _ends_block(op: Operation) -> bool:
    return bool(op.successors) or op.has_trait(IsTerminator)


def _is_choice(op: Operation, handles: Handles) -> bool:
    """Whether exactly one of the op's regions runs, once."""
    if not states_all_edges(op) or any(edge.target is op for edge in edges_from(op)):
        return False
    if any(handles.body.scopes[region].runs.may_repeat for region in op.regions):
        return False
    lasts = (last for region in op.regions for last in exits(region))
    return all(edge.target is op for last in lasts for edge in edges_from(last))
