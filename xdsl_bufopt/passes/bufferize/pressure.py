"""
Estimates, before bufferization, the bytes in use at each op of a function.

It only guides choices between right programs, so it reads the ops in one line, whatever their
control flow, and leaves out tensors of dynamic size.
"""

from itertools import accumulate
from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.spans import Spans
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.buffers import is_tensor, tensor_positions

_LONGEST_CHANGE = 1024
"""The most ops that one change may span. It keeps the total time linear."""


class Change(NamedTuple):
    """More bytes, or fewer, from one position until before another."""

    start: int
    stop: int
    size: int


class Pressure:
    def __init__(self, body: Body) -> None:
        spans = Spans(body)
        self.ends = _ends(body, spans)
        """For each tensor result, the position after the last use of it or of a view of it."""
        self.overwriting: set[SSAValue] = set()
        """The results that take the storage of an operand."""
        stops: dict[SSAValue, int] = {}
        steps = [0] * (len(body.ops) + 1)
        for position, op in enumerate(body.ops):
            for result in filter(_needs_storage, op.results):
                for operand in _overwritable(result):
                    if stops.get(operand) == spans.of_op(op).stop:
                        stops[operand] = position
                        self.overwriting.add(result)
                        break
                stops[result] = self.ends[result]
                steps[position] += static_bytes(result.type) or 0
        for value, stop in stops.items():
            steps[stop] -= static_bytes(value.type) or 0
        self._levels = list(accumulate(steps))
        self._peak = max(self._levels)

    def admit(self, *changes: Change) -> bool:
        """Makes the changes, unless together they raise the peak."""
        first, last = min(c.start for c in changes), max(c.stop for c in changes)
        if last - first > _LONGEST_CHANGE:
            return False
        levels = [
            self._levels[at] + sum(c.size for c in changes if c.start <= at < c.stop)
            for at in range(first, last)
        ]
        if max(levels) > self._peak:
            return False
        self._levels[first:last] = levels
        return True


def _ends(body: Body, spans: Spans) -> dict[SSAValue, int]:
    ends: dict[SSAValue, int] = {}
    for op in reversed(body.ops):
        for index in tensor_positions(op.results):
            result = op.results[index]
            views = (_view_of(use.operation, use.index) for use in result.uses)
            own = spans.of_uses(result).hull(spans.of_op(op)).stop
            ends[result] = max([own, *(ends.get(view, 0) for view in views if view)])
    return ends


def _model(op: Operation) -> Bufferizable:
    """An op that cannot be bufferized is taken to read its operands and make new results."""
    model = model_of(op)
    return Bufferizable() if model is None or model.refusal(op) else model


def _view_of(op: Operation, index: int) -> OpResult | None:
    model = _model(op)
    return None if model.writes(op, index) else model.aliases(op, index)


def _needs_storage(result: OpResult) -> bool:
    """An empty or filled tensor gets its storage from each op that goes on to write it."""
    op = result.op
    if not is_tensor(result.type) or any(
        _view_of(op, n) is result for n in tensor_positions(op.operands)
    ):
        return False
    model = _model(op)
    return model.storage(result) is ResultStorage.NEW and model.fill_value(result) is None


def _overwritable(result: OpResult) -> list[SSAValue]:
    """The operands whose storage the result can take if they are no longer needed."""
    op = result.op
    model, operands = _model(op), tensor_positions(op.operands)
    for written in operands:
        if model.aliases(op, written) is result:
            inputs = [] if model.reads(op, written) else operands
            alike = (n for n in inputs if op.operands[n].type == result.type)
            taken = [written, *(n for n in alike if model.same_element(op, n, written))]
            return [op.operands[index] for index in taken]
    return []
