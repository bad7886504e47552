"""Whether a tensor can be read later than it is, and what keeping it until then would cost."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Set
from functools import cached_property

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.control.safety import impure_ops
from xdsl_bufopt.analysis.control.spans import Spans
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import EmptyTensor, ResultStorage
from xdsl_bufopt.interfaces.buffers import InspectsShape, is_tensor, tensor_positions
from xdsl_bufopt.interfaces.elements import ExtractsElement
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Slice
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.interfaces.work import StartsWork
from xdsl_bufopt.passes.peak.subscripts import shown_part
from xdsl_bufopt.support.graphs import Partition


class Sources:
    """A *family* is the tensors that may show one buffer with no write between them."""

    def __init__(self, program: Program, body: Body, imported: Set[SSAValue]) -> None:
        self.body, self.spans = body, Spans(body)
        self._program, self._imported = program, imported
        self._families = Partition[SSAValue]()
        self._holders: dict[SSAValue, SSAValue] = {}
        self._parts: set[SSAValue] = set()
        self._viewed: dict[SSAValue, SSAValue] = {}
        self._ends: dict[SSAValue, int] = {}
        taken: list[tuple[SSAValue, int]] = []
        kept: list[SSAValue] = []
        for position, op in enumerate(body.ops):
            self._visit(op, position, taken, kept)
        self._kept = set(map(self._families.find, kept))
        self._taken: dict[SSAValue, list[int]] = {}
        for value, position in taken:
            self._taken.setdefault(self._families.find(value), []).append(position)

    def _visit(
        self, op: Operation, position: int, taken: list[tuple[SSAValue, int]], kept: list[SSAValue]
    ) -> None:
        operands = tensor_positions(op.operands)
        if not operands:
            return
        if (model := model_of(op)) is None or model.refusal(op):
            tensors = [op.operands[index] for index in operands]
            taken += [(value, position) for value in tensors]
            for value in (*tensors, *_receivers(op)):
                self._families.join(tensors[0], value)
            if not (edges_from(op) or has(op, DirectCall) or has(op, IsTerminator)):
                kept.append(tensors[0])
            return
        for index in operands:
            value, result = op.operands[index], model.aliases(op, index)
            writes, part = model.writes(op, index), model.part(op, index)
            if model.retention(op, index) is not None:
                kept.append(value)
            if result is not None:
                is_part = value in self._parts or not writes and isinstance(part, Slice)
                if is_part:
                    self._parts.add(result)
                if is_part or not writes:
                    self._holders[result] = self._holders.get(value, value)
            if result is not None and not writes:
                self._families.join(value, result)
                self._viewed[result] = self._viewed.get(value, value)
            elif writes or not only_reads(op):
                # Whatever copies the tensor may yet have it computed in place.
                taken.append((value, position))

    @cached_property
    def _impure(self) -> Container[Operation]:
        return impure_ops(self.body, self._program.aliases(self.body), self._imported)

    def obstacle(self, op: Operation, source: SSAValue, stop: int) -> str | None:
        """Why the op's read of the source cannot be put off until just before a position."""
        if not is_tensor(source.type):
            return None
        family = self._families.find(source)
        if op in self._impure or family in self._kept:
            return "its source stands for memory that may change"
        taken = self._taken.get(family, [])
        first = bisect_right(taken, self.body.position[op])
        if first < len(taken) and taken[first] < stop:
            return "its source may be overwritten before the last use"
        if self.spans.of_op(op).stop < (end := self.end(source)) <= stop:
            if any(self._families.find(v) is family for v in donors(self.op_before(end))):
                return "another result can take the buffer of its source before the last use"
        return None

    def is_in_step(self, op: Operation, user: Operation) -> bool:
        """Whether the user has run by the time that the ops around it, up to the op's, end."""
        if user not in self.body.position:
            return False
        around = user.parent_op()
        while around is not None and around is not op.parent_op():
            is_known = model_of(around) is not None or bool(edges_from(around))
            if not is_known or has(around, StartsWork):
                return False
            around = around.parent_op()
        return True

    def end(self, value: SSAValue) -> int:
        """The position after the last use of the tensor, of what it shows, or of their views."""
        root = self._viewed.get(value, value)
        return max(self._last_uses.get(root, 0), self._ends.get(root, 0))

    def op_before(self, stop: int) -> Operation:
        """The outermost op that ends there, of those that compute tensors in their own regions."""
        op = self.body.ops[stop - 1]
        while (around := op.parent_op()) and model_of(around) and op.next_op is None:
            op = around
        return op

    def keep(self, source: SSAValue, stop: int) -> None:
        self._ends[self._viewed.get(source, source)] = max(self.end(source), stop)

    @cached_property
    def _last_uses(self) -> dict[SSAValue, int]:
        found: dict[SSAValue, int] = {}
        for op in self.body.ops:
            for index in () if has(op, InspectsShape) else tensor_positions(op.operands):
                root = self._viewed.get(op.operands[index], op.operands[index])
                found[root] = max(found.get(root, 0), self.spans.of_use(root, op).stop)
        return found

    def is_free(self, source: SSAValue, stop: int) -> bool:
        """Whether it costs no memory to keep the source until just before the position."""
        if not is_tensor(source.type):
            return True
        root, end = self._viewed.get(source, source), self.end(source)
        if isinstance(root, OpResult):
            model = model_of(root.op)
            is_constant = model is not None and model.storage(root) is ResultStorage.READ_ONLY
            if is_constant:
                return True
        return end >= stop or isinstance(root, BlockArgument) and self._is_parameter(root)

    def _is_parameter(self, argument: BlockArgument) -> bool:
        return argument.block.parent_op() is self.body.root and argument.block.prev_block is None

    def is_whole(self, source: SSAValue) -> bool:
        return source not in self._parts

    def held_bytes(self, source: SSAValue) -> int | None:
        """The size of the buffer that the source is all or part of."""
        return static_bytes(self._holders.get(source, source).type)


def may_allocate(op: Operation) -> bool:
    if has(op, EmptyTensor) or op.operands and shown_part(op, 0) is not None:
        return False
    return any(is_tensor(result.type) for result in op.results)


def only_reads(op: Operation) -> bool:
    """Whether the op reads its inputs where they lie."""
    return has(op, Structured) or has(op, ExtractsElement) or has(op, InspectsShape)


def donors(op: Operation) -> Iterator[SSAValue]:
    """The inputs into whose buffers the op can put a result, if nothing else needs them."""
    if (model := model_of(op)) is None:
        return
    operands = tensor_positions(op.operands)
    for written in operands:
        if model.writes(op, written) and not model.reads(op, written):
            for read in operands:
                if read != written and op.operands[read].type == op.operands[written].type:
                    if model.same_element(op, read, written):
                        yield op.operands[read]


def _receivers(op: Operation) -> Iterator[SSAValue]:
    """The tensors that an op without a model may pass an operand on to."""
    parent = op.parent_op()
    is_exit = has(op, IsTerminator) and not op.successors and not has(op, FunctionReturn)
    owner = parent if is_exit and parent is not None else op
    entered = [*op.successors, *(r.first_block for r in owner.regions if r.first_block)]
    values = (*owner.results, *(argument for block in entered for argument in block.args))
    return (value for value in values if is_tensor(value.type))
