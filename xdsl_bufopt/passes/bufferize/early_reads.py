"""
Reads an element of a tensor before the tensor is updated, so that the update needs no copy.

    %new = tensor.insert %x into %old[%i]
    %was = tensor.extract %old[%j]        // moves up, with the arithmetic that gives %j

A read stays in its block, and passes nothing that may guard it.
"""

from bisect import bisect_left
from functools import cached_property

from xdsl.dialects.builtin import ShapedType
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import impure_ops, is_arithmetic, is_pure
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.imported import imported_and_heirs
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import anchor_of
from xdsl_bufopt.interfaces.buffers import InspectsShape, is_tensor, tensor_positions
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.explanation import Explanation

_DEEPEST_INDEX = 4
_DEEPEST_WRITE = 8
"""How many regions below the read's block an update is looked for."""


def read_before_updates(program: Program, explain: bool = False) -> None:
    plans = [_Planner(program, body).plan(explain) for body in program.bodies()]
    for root, moves in filter(None, plans):
        with program.editing(root):
            for op, update in moves:
                op.detach()
                Rewriter.insert_op(op, InsertPoint.before(update))


def _reads_an_element(op: Operation) -> bool:
    if len(op.results) != 1 or not op.operands or op.regions or is_tensor(op.results[0].type):
        return False
    if isinstance(op.results[0].type, ShapedType) or len(tensor_positions(op.operands)) != 1:
        return False
    if has(op, InspectsShape) or model_of(op) is None:
        return False
    return is_pure(op) and anchor_of(op) is op


class _Planner:
    def __init__(self, program: Program, body: Body) -> None:
        self._program, self._body = program, body
        self._moves: list[tuple[Operation, Operation]] = []
        self._before: dict[Operation, int] = {}
        """For an op that moves, the position of the update that it will precede."""
        self._bases: dict[SSAValue, SSAValue] = {}
        self._updates: dict[tuple[SSAValue, Block], list[int]] = {}

    def plan(self, explain: bool) -> tuple[Operation, list[tuple[Operation, Operation]]] | None:
        body = self._body
        if not (reads := list(filter(_reads_an_element, body.ops))):
            return None
        for op in body.ops:
            self._note(op)
        stops, explanation = Stops(self._program, body), Explanation(body.root, explain)
        for read in reads:
            tensor, at = read.operands[tensor_positions(read.operands)[0]], body.position[read]
            assert read.parent is not None
            updates = self._updates.get((self._bases.get(tensor, tensor), read.parent))
            if not updates or updates[0] > at:
                continue
            floors = (self._floor(value, read.parent, _DEEPEST_INDEX) for value in read.operands)
            first = bisect_left(updates, max(stops.last_before(at) + 1, *floors))
            if first < len(updates) and updates[first] < at and read not in self._impure:
                self._move(read, updates[first])
                update = op_name(body.ops[updates[first]])
                reason = f"{update} need not keep the old element for it"
                explanation.tell(read.results[0], "is read earlier", reason)
        return (body.root, self._moves) if self._moves else None

    @cached_property
    def _impure(self) -> dict[Operation, Operation]:
        program, body = self._program, self._body
        return impure_ops(body, program.aliases(body), imported_and_heirs(program))

    def _note(self, op: Operation) -> None:
        """An op without a model, such as a loop or a call, may update what it is given."""
        for index in tensor_positions(op.operands):
            value, model = op.operands[index], model_of(op)
            base = self._bases.get(value, value)
            if model is not None and (model.refusal(op) or not model.writes(op, index)):
                if not model.refusal(op) and (view := model.aliases(op, index)) is not None:
                    self._bases[view] = base
                continue
            holder: Operation | None = op
            for _ in range(_DEEPEST_WRITE):
                if holder is None or holder is self._body.root or holder.parent is None:
                    break
                updates = self._updates.setdefault((base, holder.parent), [])
                updates.append(self._body.position[holder])
                holder = holder.parent_op()

    def _floor(self, value: SSAValue, block: Block, depth: int) -> int:
        """The position of the first op before which the value can be had."""
        if not isinstance(value, OpResult) or (op := value.op).parent is not block:
            return 0
        if depth and is_arithmetic(op):
            return max((self._floor(v, block, depth - 1) for v in op.operands), default=0)
        return self._before.get(op, self._body.position[op] + 1)

    def _move(self, op: Operation, update: int) -> None:
        position = self._body.position
        for value in op.operands:
            if isinstance(value, OpResult) and (source := value.op).parent is op.parent:
                if self._before.get(source, position[source] + 1) > update:
                    self._move(source, update)
        self._before[op] = update
        self._moves.append((op, self._body.ops[update]))
