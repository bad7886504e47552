"""Decides, for each copy, whether the temporary at one end can live at the other."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import islice
from math import ceil
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.buffers.sizes import has_separate_elements
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import has_identity_layout, memory_space
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.building import unshaped
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.interfaces.buffers import NOFOLD, BufferCopy
from xdsl_bufopt.interfaces.functions import DirectCall
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.views import base_of, viewed
from xdsl_bufopt.passes.destinations.budget import Budget
from xdsl_bufopt.passes.destinations.callees import Callees
from xdsl_bufopt.passes.destinations.interference import Interference
from xdsl_bufopt.passes.destinations.schedule import Schedule, fill_inputs, needs_guard
from xdsl_bufopt.passes.destinations.temporaries import (
    Move,
    Stays,
    Temporary,
    Use,
    is_whole,
    temporary_at,
)
from xdsl_bufopt.passes.destinations.touches import Touch, Touches
from xdsl_bufopt.rewriting.explanation import Explanation

_MOST_TRIES = 8
"""How many copies are tried for one temporary. It keeps the pass linear."""
_GONE = Interval(0, 0)


def ends_of(op: Operation) -> tuple[SSAValue, SSAValue] | None:
    """The source and the destination of a copy between ranked buffers."""
    if (trait := trait_of(op, BufferCopy)) is None or trait.destination is None or op.results:
        return None
    ends = op.operands[trait.source], op.operands[trait.destination]
    return ends if all(isinstance(end.type, MemRefType) for end in ends) else None


def _made_beside(copy: Operation, end: SSAValue) -> SSAValue | None:
    """The buffer of which `end` shows all, if the block of the copy may have made it."""
    op = (root := base_of(end, is_whole)).owner
    if not isinstance(op, Operation) or op.parent is not copy.parent:
        return None
    return root if is_heap_allocation(op) or op.regions or has(op, DirectCall) else None


def has_temporary(copy: Operation) -> bool:
    return any(_made_beside(copy, end) for end in ends_of(copy) or ())


def _type(buffer: SSAValue) -> MemRefType:
    return cast(MemRefType, buffer.type)


def _is_packed(type: MemRefType) -> bool:
    """Whether the strides are those of a new buffer, wherever the first element lies."""
    if has_identity_layout(type):
        return True
    plain = layouts.layout_of(MemRefType(type.element_type, type.shape))
    if (layout := layouts.layout_of(type)) is None or plain is None:
        return False
    triples = zip(type.get_shape(), layout.strides, plain.strides)
    return all(size == 1 or have is not None and have == want for size, have, want in triples)


class Coalescer:
    def __init__(
        self, program: Program, body: Body, callees: Callees, explanation: Explanation
    ) -> None:
        self._body, self._callees, self._explanation = body, callees, explanation
        self._aliases = program.aliases(body)
        self._touches, self._schedule = Touches(body, self._aliases), Schedule(body)
        self._budget, self._stops = Budget(program, body, self._aliases), Stops(program, body)
        self._tries: Counter[SSAValue] = Counter()
        self._interference = Interference(body, self._aliases, self._touches, self._stops)
        self._affine = AffineSizes(body)
        self.leftovers: list[Operation] = []
        self.leaves_joins = False

    def remove(self, copy: Operation) -> bool:
        source, destination = cast(tuple[SSAValue, SSAValue], ends_of(copy))
        reasons: list[tuple[SSAValue, str]] = []
        for end, other, rule, verdict in (
            (source, destination, self._push, "is computed in place"),
            (destination, source, self._pull, "is read at its source"),
        ):
            if (root := _made_beside(copy, end)) is None:
                continue
            if end is destination and self._is_changed_or_returned(root):
                continue
            try:
                self._check_copy(copy, root, other)
                rule(copy, temporary_at(root, self._aliases, self._schedule), end, other)
            except Stays as reason:
                reasons.append((root, str(reason)))
                continue
            self._explanation.tell(root, verdict, "that saves a copy")
            Rewriter.erase_op(copy)
            self.leftovers += [v.op for v in (source, destination) if isinstance(v, OpResult)]
            return True
        for root, reason in reasons[:1]:
            self._explanation.tell(root, "keeps its copy", reason)
        return False

    def _is_changed_or_returned(self, buffer: SSAValue) -> bool:
        """Then a copy into it is plainly needed, and there is nothing to explain."""
        aliases = self._aliases
        return self._writes[buffer] > 1 or bool(aliases.fate(buffer, Fate.RETURNED))

    @cached_property
    def _writes(self) -> dict[SSAValue, int]:
        """How many ops may write each buffer, counted up to two."""
        written = self._aliases.uses[Fate.WRITTEN]
        return self._aliases.fold_downstream(
            lambda value: len(written.get(value, ())), lambda a, b: min(a + b, 2)
        )

    def _check_copy(self, copy: Operation, root: SSAValue, other: SSAValue) -> None:
        self._tries[root] += 1
        if self._tries[root] > _MOST_TRIES:
            raise Stays("it is copied too often")
        if NOFOLD in copy.attributes:
            raise Stays("the program asks for it")
        if not isinstance(root.type, MemRefType) or layouts.layout_of(_type(other)) is None:
            raise Stays("the copy changes the layout")
        if _type(root).element_type != _type(other).element_type:
            raise Stays("the copy converts the elements")
        if memory_space(_type(root)) != memory_space(_type(other)):
            raise Stays("the copy changes the memory space")
        if not self._touches.is_followed(other):
            raise Stays("a tensor may stand for the other buffer")

    def _push(
        self, copy: Operation, temporary: Temporary, source: SSAValue, destination: SSAValue
    ) -> None:
        part, at = self._touches.parts.of(destination), self._body.position[copy]
        if destination in temporary:
            raise Stays("it is copied onto itself")
        if not part.is_separate or not has_separate_elements(part.root.type):
            raise Stays("elements of the destination may share an address")
        uses = [use for use in temporary.uses if use.op is not copy]
        written = [use for use in uses if self._touches.writes(use.op, use.slot)]
        if written and written[-1].position > at:
            raise Stays("it is written after the copy")
        if not written and not temporary.call:
            raise Stays("nothing writes it")
        # The later the start, the shorter the life of a destination that may be large.
        for start in islice(temporary.fresh_starts(written), 1):
            later = [use for use in uses if use.position > start.position]
            if len(later) + 1 < len(uses) or temporary.call:
                with suppress(Stays):
                    moved = [start, *later]
                    return self._push_from(copy, temporary, source, destination, start.op, moved)
        is_filled = temporary.joins or temporary.call
        anchor = cast(OpResult, temporary.root).op if is_filled else uses[0].top
        self._push_from(copy, temporary, source, destination, anchor, uses)

    def _push_from(
        self,
        copy: Operation,
        temporary: Temporary,
        source: SSAValue,
        destination: SSAValue,
        anchor: Operation,
        uses: list[Use],
    ) -> None:
        """Gives the destination to these uses, of which none is before `anchor`."""
        schedule = self._schedule
        if schedule.has_moved(anchor):
            raise Stays("its first write has already moved")
        start, at = self._body.position[anchor], self._body.position[copy]
        stop = max(at + 1, self._end(uses) if uses else 0)
        self._interference.check_unseen(copy, destination, start, stop)
        self._interference.check_unwritten(copy, destination, stop)
        fills = self._interference.fills_before(copy, destination, start)
        inputs = [value for fill in fills for value in fill_inputs(fill.op) or ()]
        late = schedule.needed_before(anchor, [destination, *inputs], temporary)
        if isinstance(late, Operation):
            raise Stays(f"the destination needs {op_name(late)}, which cannot run earlier")
        shapes = (_type(end) for end in (temporary.root, source, destination))
        is_static = all(type.has_static_shape() for type in shapes)
        if self._stops.between(start, at):
            written = (destination, *(fill.buffer for fill in fills))
            is_writable = all(self._interference.is_surely_writable(copy, b) for b in written)
            is_guarded = not is_static or not is_writable or any(map(needs_guard, late))
            if is_guarded or self._touches.is_exposed(destination):
                raise Stays("the program may stop before the copy")
        stays = len(uses) + 1 < len(temporary.uses) or temporary.call not in (None, anchor)
        lives = dict.fromkeys(temporary.allocations, _GONE)
        if stays:
            old = self._budget.lives.get(temporary.root, _GONE)
            lives[temporary.root] = Interval(old.start, schedule.stop(anchor))
        # An allocation that a size is taken from moves up too.
        for buffer in (op.results[0] for op in late if is_heap_allocation(op)):
            lives[buffer] = self._budget.lives[buffer].hull(Interval(start, at))
        life = Interval(start, stop)
        views, move = self._plan(temporary, source, destination, uses, lives, life)
        for op in late:
            schedule.place(op, anchor)
        for fill in fills:
            schedule.place(fill.op, anchor)
            self._touches.move(fill, schedule.position(fill.op))
        self._apply(move, views, destination, anchor, stays)

    def _pull(
        self, copy: Operation, temporary: Temporary, destination: SSAValue, source: SSAValue
    ) -> None:
        uses, at = [use for use in temporary.uses if use.op is not copy], self._at(copy)
        is_filled = temporary.joins or temporary.call or source in temporary
        if is_filled or not uses or uses[0].position < at:
            raise Stays("the copy is not all that fills it")
        for use in uses:
            if self._touches.writes(use.op, use.slot):
                raise Stays(f"{op_name(use.op)} writes it")
        if not _is_packed(_type(source)):
            raise Stays("the copy changes the layout")
        life = Interval(self._body.position[copy], self._end(uses))
        self._interference.check_unseen(copy, source, *life)
        self._interference.check_unwritten(copy, source, life.stop)
        lives = dict.fromkeys(temporary.allocations, _GONE)
        views, move = self._plan(temporary, destination, source, uses, lives, life)
        self._apply(move, views, source, copy, stays=False)

    def _at(self, op: Operation) -> float:
        return self._schedule.position(op)

    def _end(self, uses: list[Use]) -> int:
        """The position after the last of these uses, and after any loop around it."""
        top = uses[-1].top
        return ceil(self._at(top)) if self._schedule.has_moved(top) else self._schedule.stop(top)

    def _plan(
        self,
        temporary: Temporary,
        end: SSAValue,
        home: SSAValue,
        uses: list[Use],
        lives: dict[SSAValue, Interval],
        life: Interval,
    ) -> tuple[list[Operation], Move]:
        """The last checks. Returns the views that give `home` the shape of the temporary."""
        holder = defining_op(temporary.root).parent_op()
        for buffer in temporary.allocations:
            if self._affine.must_stay_as_it_is(defining_op(buffer), holder):
                raise Stays("an affine map needs its size")
        self._touches.of(home)
        views: list[Operation] = []
        try:
            buffer = home
            if _type(end).shape != _type(home).shape:
                raise Stays("the types of the two buffers differ in what they know of the shape")
            while end is not temporary.root:
                if (view := unshaped(cast(OpResult, end).op, buffer)) is None:
                    raise Stays(f"the other buffer cannot undo {op_name(cast(OpResult, end).op)}")
                views.append(view)
                end, buffer = cast(SSAValue, viewed(end)), view.results[0]
            move = Move(temporary, uses, _type(buffer))
            for use, type in move.retyped_operands:
                self._callees.check_operand(use.op, use.slot, type)
            for use, type in move.vague_operands:
                self._callees.check_any_layout(use.op, use.slot, type)
            call = None
            if temporary.call and self._at(temporary.call) == life.start:
                rest = self._callees.check_result(cast(OpResult, temporary.root), _type(buffer))
                call = None if rest is None else (life.start, rest)
            self._reserve(home, lives, life, call)
        except Stays:
            for view in reversed(views):
                view.erase()
            raise
        return views, move

    def _reserve(
        self,
        home: SSAValue,
        lives: dict[SSAValue, Interval],
        life: Interval,
        call: tuple[int, int] | None,
    ) -> None:
        root = self._touches.parts.of(home).root
        if root in self._budget.lives:
            lives[root] = self._budget.lives[root].hull(life)
        elif self._aliases.origin(root, Origin.HEAP):
            # Its size is not known, so it may not live longer.
            last = self._touches.of(home)[-1:]
            if not last or last[0].position + 1 < life.stop:
                raise Stays("the other buffer would live longer")
        if not self._budget.admit(lives, call):
            raise Stays("to do without would raise the peak")

    def _apply(
        self, move: Move, views: list[Operation], home: SSAValue, anchor: Operation, stays: bool
    ) -> None:
        temporary = move.temporary
        for view in views:
            self._schedule.place(view, anchor)
        buffer = views[-1].results[0] if views else home
        for use, _ in move.retyped_operands:
            self._callees.note(use.op)
        if anchor is temporary.call:
            self._callees.give(cast(OpResult, temporary.root), buffer)
            self._touches.note_written(anchor, len(anchor.operands) - 1)
        for use in move.apply(buffer, anchor, self._schedule):
            writes = self._touches.writes(use.op, use.slot)
            self._touches.add(Touch(use.position, use.op, use.value, writes))
        for free in () if stays else temporary.frees:
            Rewriter.erase_op(free)
        old = (*reversed(temporary.views), *temporary.allocations)
        self.leftovers += [cast(OpResult, value).op for value in old]
        self.leaves_joins |= bool(temporary.joins)
