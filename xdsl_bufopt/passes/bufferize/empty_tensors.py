"""
Computes a tensor straight into the slice or buffer to which it is later copied.

The chain of writes that makes the tensor starts from a `tensor.empty`. Any contents will do for
that, so it can be replaced by the destination itself if the chain keeps its shape. For a tensor
destination, bufferization falls back to a new buffer if the slice is still needed. A buffer of the
program's, or a tensor that may stand for one, is really overwritten early, so nothing may look at
memory in between, nor at the chain afterwards. A tensor that the program frees keeps its buffer,
and so does one whose alignment it states, since the destination may start anywhere.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, ShapedType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import is_bookkeeping, is_pure, may_fail
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.external import external_tensors
from xdsl_bufopt.analysis.tensors.freed import freed_tensors
from xdsl_bufopt.analysis.tensors.heirs import local_heirs
from xdsl_bufopt.analysis.tensors.imported import imported_and_heirs, showing_tensors
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.bufferization import Bufferizable, EmptyTensor, StoresTensor, anchor_of
from xdsl_bufopt.interfaces.buffers import InspectsShape, is_buffer, is_tensor, tensor_positions
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.interfaces.views import BufferView, base_of, bridges_tensor_and_buffer
from xdsl_bufopt.interfaces.work import WaitsForWork
from xdsl_bufopt.passes.bufferize.alignments import aligned_tensors
from xdsl_bufopt.passes.bufferize.versions import (
    ends_in,
    is_static,
    may_pass_elsewhere,
    resized_by_loops,
    updated_operand,
)
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.support.graphs import components, reached

_MOST_MOVED = 16


def eliminate_empty_tensors(program: Program) -> set[Slot]:
    """Returns the operands that it replaced. Any contents will still do for those."""
    if not any(has(op, StoresTensor) for body in program.bodies() for op in body.ops):
        return set()
    external = set(external_tensors(program))
    apart = {*freed_tensors(program), *aligned_tensors(program)}
    imported, showing = imported_and_heirs(program), set(showing_tensors(program))
    replaced = set[Slot]()
    program.edit_each(
        lambda body: _Eliminator(program, body, external, apart, imported, showing, replaced).run()
    )
    return replaced


def _may_agree(first: Attribute, second: Attribute) -> bool:
    """Whether one cast leads from the one to the other. Two in a row may join any shapes."""
    if not (isinstance(first, ShapedType) and isinstance(second, ShapedType)):
        return True
    left, right = first.get_shape(), second.get_shape()
    return len(left) == len(right) and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(left, right)
    )


def _place_type(copy: Operation) -> Attribute:
    """The type of what the op overwrites, which may know other sizes than that of its source."""
    source, destination = copy.operands[:2]
    model = model_of(copy)
    is_whole = model and is_tensor(destination.type) and model.part(copy, 1) is WholeView.SAME
    return destination.type if is_whole else source.type


class _Eliminator:
    def __init__(
        self,
        program: Program,
        body: Body,
        external: set[SSAValue],
        apart: Set[SSAValue],
        imported: Set[SSAValue],
        showing: set[SSAValue],
        replaced: set[Slot],
    ) -> None:
        self._program, self._showing, self._replaced = program, showing, replaced
        self._external, self._apart, self._imported = external, apart, imported
        self.body, self._stops = body, Stops(program, body)
        self._resized: set[SSAValue] = set()
        self._first_versions: dict[SSAValue, Slot | None] = {}
        self._moved: dict[Operation, int] = {}
        """For an op that was moved or made, the position of the op that it now precedes."""

    def run(self) -> bool:
        copies = [op for op in self.body.ops if has(op, StoresTensor)]
        if copies:
            self._resized = resized_by_loops(self.body)
        # Last first, so that a tile of a tile goes to where the outer tile ends up.
        return any([self._eliminate(op) for op in reversed(copies)])

    def _eliminate(self, copy: Operation) -> bool:
        source, destination = copy.operands[:2]
        start = self._chain_start(source)
        if start is None or not has(empty := defining_op(start.value), EmptyTensor):
            return False
        user = start.op
        if user.parent is not anchor_of(copy).parent:
            return False
        # Ops that were moved before the same op have one position, which does not order them.
        if user in self._moved:
            return False
        if not _may_agree(start.value.type, _place_type(copy)):
            return False
        # The destination would be written before it is known to be large enough.
        types = (start.value.type, source.type, destination.type)
        if (copy.operands[2:] or not all(map(is_static, types))) and self._is_guarded(user, copy):
            return False
        if start.value in self._apart:
            return False
        chain: list[SSAValue] | None = []
        if is_buffer(destination.type) or destination in self._external:
            if (chain := self._unseen_chain(copy, user)) is None:
                return False
            candidates = [destination]
        else:
            # An earlier version of the destination has the same buffer, if all goes well.
            candidates = [destination, *self._earlier_version(destination, user)]
            if self._may_outlive_buffer(copy, start):
                candidates = [whole for whole in candidates if whole not in self._showing]
        for whole in candidates:
            if whole.type == destination.type and self._hoist([whole, *copy.operands[2:]], user):
                user.operands[start.position] = self._destination(copy, whole, start)
                self._replaced.add(start)
                self._external.update(chain, [user.operands[start.position]] if chain else ())
                if whole in self._showing:
                    self._note_showing(user.operands[start.position])
                if empty.results[0].first_use is None:
                    Rewriter.erase_op(empty)
                return True
        return False

    def _may_outlive_buffer(self, copy: Operation, start: Slot) -> bool:
        """
        Whether the destination's buffer would be read when the program may have freed it. A write
        copies what it needs at once, but a cast or a loop only passes the buffer on.
        """
        model = model_of(start.op)
        if not self._showing or model and model.writes(*start):
            return False
        return self._unseen_chain(copy, start.op) is None

    def _note_showing(self, value: SSAValue) -> None:
        def heirs(giver: SSAValue) -> list[SSAValue]:
            return [heir for heir in local_heirs(self._program, giver) if heir not in self._showing]

        self._showing.update(reached([value], heirs))

    def _earlier_version(self, value: SSAValue, user: Operation) -> list[SSAValue]:
        """One that can still be used at `user`: after its last use, its buffer may be freed."""
        if (first := self._chain_start(value)) is None:
            return []
        start, stop = self._position(first.op), self._position(user)
        is_undisturbed = start >= stop or self._accesses[start] == self._accesses[stop]
        if first.op.parent is user.parent and is_undisturbed:
            return [first.value]
        found: list[SSAValue] = []
        for _ in range(_MOST_MOVED):
            slot = None if value in self._resized else updated_operand(value)
            if slot is None or self._position(slot.op) < stop:
                break
            found = [value := slot.value]
        return found

    def _chain_start(self, value: SSAValue) -> Slot | None:
        """The operand that the first of the writes which lead to the value updates."""
        passed: list[SSAValue] = []
        start = None
        while value not in self._first_versions and (slot := updated_operand(value)):
            if value in self._resized:
                break
            passed.append(value)
            start, value = slot, slot.value
        start = self._first_versions.get(value) or start
        self._first_versions.update(dict.fromkeys(passed, start))
        return start

    def _destination(self, copy: Operation, whole: SSAValue, start: Slot) -> SSAValue:
        trait = trait_of(copy, StoresTensor)
        assert trait is not None
        made = [view] if (view := trait.destination(copy, whole)) else []
        result = made[0].results[0] if made else whole
        if result.type != start.value.type:
            made.append(tensor.CastOp.create(operands=[result], result_types=[start.value.type]))
            result = made[-1].results[0]
        Rewriter.insert_op(made, InsertPoint.before(start.op))
        self._moved.update(dict.fromkeys(made, self._position(start.op)))
        return result

    def _position(self, op: Operation) -> int:
        return self._moved[op] if op in self._moved else self.body.position[op]

    def _hoist(self, values: list[SSAValue], user: Operation) -> bool:
        """Makes the values available before `user`, which is in a block that they dominate."""
        late: dict[Operation, None] = {}
        pending = list(values)
        while pending:
            op = pending.pop().owner
            if not isinstance(op, Operation) or op.parent is not user.parent or op in late:
                continue
            if self._position(op) - (op in self._moved) < self._position(user):
                continue
            if op is user or len(late) == _MOST_MOVED or not _is_movable(op):
                return False
            if may_fail(op) and self._is_guarded(user, op):
                return False
            if _may_touch_buffers(op) and self._is_buffer_in_use(user, op):
                return False
            late[op] = None
            pending += op.operands
        for op in _definitions_first(late):
            op.detach()
            Rewriter.insert_op(op, InsertPoint.before(user))
            self._moved[op] = self._position(user)
        return True

    def _is_guarded(self, first: Operation, last: Operation) -> bool:
        return self._stops.between(self._position(first), self._position(last))

    def _is_buffer_in_use(self, first: Operation, last: Operation) -> bool:
        """Whether any buffer may be touched from the one op up to the other, also as a tensor."""
        start, stop = self._position(first), self._position(last)
        return start <= self._last_imported_use or self._accesses[start] != self._accesses[stop]

    def _can_become_tensor(self, copy: Operation) -> bool:
        if not {"restrict", "writable"} <= copy.properties.keys():
            return False
        source, buffer = copy.operands
        if getattr(source.type, "shape", None) != getattr(buffer.type, "shape", None):
            return False
        return self._viewed is not None and base_of(buffer) not in self._viewed

    def _unseen_chain(self, copy: Operation, user: Operation) -> list[SSAValue] | None:
        """The versions of the source, if they can be kept in the program's buffer unnoticed."""
        if is_buffer(copy.operands[1].type) and not self._can_become_tensor(copy):
            return None
        if is_buffer(copy.operands[1].type) and self._position(user) <= self._last_imported_use:
            return None
        if self._accesses[self._position(user)] != self._accesses[self._position(copy)]:
            return None
        # No version may be looked at later, when the buffer can have changed.
        chain: list[SSAValue] = []
        value, user_slot = copy.operands[0], Slot(copy, 0)
        while (slot := updated_operand(value)) is not None:
            if not ends_in(value, user_slot) or may_pass_elsewhere(slot.op):
                return None
            chain.append(value)
            value, user_slot = slot.value, slot
        return chain

    @cached_property
    def _viewed(self) -> set[SSAValue] | None:
        """The buffers of which tensors show a part. `None` if one of those may be any buffer."""
        views = [
            op for op in self.body.ops if has(op, BufferView) and is_tensor(op.results[0].type)
        ]
        is_known = all("restrict" in view.properties for view in views)
        return {base_of(view.operands[0]) for view in views} if is_known else None

    @cached_property
    def _last_imported_use(self) -> int:
        """Of a tensor from another function, which may stand for any buffer."""
        ops = (op for op in self.body.ops if not has(op, InspectsShape))
        users = (op for op in ops if any(value in self._imported for value in op.operands))
        return max(map(self._position, users), default=-1)

    @cached_property
    def _accesses(self) -> list[int]:
        """How many of the ops before each position may touch a buffer."""
        return list(accumulate(map(_may_touch_buffers, self.body.ops), initial=0))


def _may_touch_buffers(op: Operation) -> bool:
    if has(op, Allocation) or has(op, InspectsShape):
        return False
    # Until a wait, earlier work may still use the buffer.
    return bridges_tensor_and_buffer(op) or has(op, WaitsForWork) or own_effects(op) != []


def _is_movable(op: Operation) -> bool:
    """A tensor is moved only if that computes no element."""
    if has(op, Allocation) or has(op, EmptyTensor) or is_bookkeeping(op):
        return True
    model = model_of(op)
    return is_pure(op) and model is not None and _is_view(op, model)


def _is_view(op: Operation, model: Bufferizable) -> bool:
    tensors = tensor_positions(op.operands)
    return tensors == [0] and model.part(op, 0) is not None and not model.writes(op, 0)


def _definitions_first(ops: dict[Operation, None]) -> list[Operation]:
    def inputs(op: Operation) -> list[Operation]:
        return [v.owner for v in op.operands if isinstance(v.owner, Operation) and v.owner in ops]

    return [op for group in components(ops, inputs) for op in group]


@dataclass(frozen=True)
class EliminateEmptyTensorsPass(BufferPass):
    """Replaces a `tensor.empty` by the slice or buffer in which its contents end up."""

    name = "eliminate-empty-tensors"

    def run(self, module: ModuleOp) -> None:
        eliminate_empty_tensors(Program(module))
