"""Where each buffer value comes from, through views, selects, regions, branches and calls."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from operator import or_
from typing import TypeVar, cast

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, UnrankedMemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.affine_symbols import derived_symbols
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import has_body, is_private
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.passes.lowering.legality import refusal

FactT = TypeVar("FactT")


class Distance(IntEnum):
    """How far a view may be from the whole of the buffer that it shows."""

    SAME = 0
    RESHAPED = 1
    PART = 2
    SHIFTED = 3
    """Even its offset counts from another place than the start of the buffer."""


VIEWS = {
    "memref.cast": Distance.SAME,
    "memref.memory_space_cast": Distance.SAME,
    "memref.assume_alignment": Distance.SAME,
    "memref.distinct_objects": Distance.SAME,
    "memref.expand_shape": Distance.RESHAPED,
    "memref.collapse_shape": Distance.RESHAPED,
    "memref.reshape": Distance.RESHAPED,
    "memref.subview": Distance.PART,
    "memref.transpose": Distance.PART,
    "memref.reinterpret_cast": Distance.PART,
    "memref.extract_strided_metadata": Distance.PART,
    "memref.view": Distance.SHIFTED,
}
_READ_THE_VIEW = (
    "memref.extract_aligned_pointer_as_index",
    "memref.load",
    "memref.dim",
    "memref.rank",
    "memref.dealloc",
    "memref.prefetch",
)


class Flow:
    def __init__(self, module: ModuleOp) -> None:
        program = self.program = Program(module)
        self.symbol = program.symbol
        self.ops: list[Operation] = []
        """Definitions come first."""
        self.joins: list[Web] = []
        """Besides the webs, each parameter and result of a function whose type may change."""
        self.sources: dict[SSAValue, Sequence[SSAValue]] = {}
        self.roots: list[SSAValue] = []
        """The values that have no source."""
        self.exits: list[Slot] = []
        """The operands that must stay whole buffers of their present type."""
        self.affine_symbols: set[Operation] = set()
        callers = Callers(program)
        self.called = {function: calls for function, calls in callers.calls.items() if calls}
        self.named_by = callers.named_by
        self.private = {
            function: calls
            for function, calls in callers.calls.items()
            if isinstance(function, func.FuncOp) and is_private(function) and has_body(function)
            if calls and function not in callers.named_by
        }
        for body in program.bodies():
            self.ops += body.ops
            self.affine_symbols |= derived_symbols(body)
            self.joins += Webs(body, is_buffer).all
        for function, calls in self.private.items():
            self._join_calls(function, calls)
        self._connect()
        self.users: dict[SSAValue, list[SSAValue]] = {}
        for value, sources in self.sources.items():
            for source in sources:
                self.users.setdefault(source, []).append(value)

    def _join_calls(self, function: func.FuncOp, calls: list[Operation]) -> None:
        for n, parameter in enumerate(function.body.blocks[0].args):
            if is_buffer(parameter.type):
                self.joins.append(Web([parameter], [Slot(call, n) for call in calls]))
        returns = returns_of(function)
        for n, type in enumerate(function.function_type.outputs):
            if is_buffer(type):
                results: list[SSAValue] = [call.results[n] for call in calls]
                self.joins.append(Web(results, [Slot(op, n) for op in returns]))

    def _connect(self) -> None:
        for web in self.joins:
            first, *others = web.receivers
            if not web.is_complete:
                why = f"nothing says how to pass the sizes and strides of a {first.type}"
                raise refusal(defining_op(first), why)
            self.sources[first] = [slot.value for slot in web.slots]
            self.sources.update(dict.fromkeys(others, [first]))
        passed = {slot for web in self.joins for slot in web.slots}
        values: dict[SSAValue, None] = {}
        for op in self.ops:
            if op.prev_op is None and op.parent is not None:
                values.update(dict.fromkeys(op.parent.args))
            values.update(dict.fromkeys(op.results))
            if (whole := _restated(op)) is not None:
                self.sources[op.results[0]] = [whole]
            elif op.name in VIEWS:
                self.sources.update(
                    (r, [v]) for r, v in zip(op.results, op.operands) if is_buffer(r.type)
                )
            elif isinstance(op, arith.SelectOp):
                if is_buffer(op.result.type):
                    self.sources[op.result] = op.operands[1:]
            elif op.name not in _READ_THE_VIEW:
                count = 1 if isinstance(op, memref.StoreOp) else len(op.operands)
                slots = (Slot(op, n) for n in range(count) if is_buffer(op.operands[n].type))
                self.exits += [slot for slot in slots if slot not in passed]
        self.roots = [v for v in values if is_buffer(v.type) and v not in self.sources]

    def spread(
        self,
        seeds: Mapping[SSAValue, FactT],
        merge: Callable[[FactT, FactT], FactT],
        reaches: Callable[[SSAValue], bool] = lambda _: True,
    ) -> dict[SSAValue, FactT]:
        """Gives each value the merged facts of all that it may come from."""
        facts, pending = dict(seeds), list(seeds)
        for value in pending:
            for user in filter(reaches, self.users.get(value, ())):
                fact = merge(facts[user], facts[value]) if user in facts else facts[value]
                if user not in facts or fact != facts[user]:
                    facts[user] = fact
                    pending.append(user)
        return facts

    def ranked_type(self, value: SSAValue) -> MemRefType:
        """An unranked value has one if all that it may come from agrees on the rank."""
        if isinstance(type := value.type, MemRefType):
            return type
        if len(ranks := self._ranks.get(value, ())) != 1:
            raise refusal(defining_op(value), f"a {type} may have several ranks here")
        assert isinstance(type, UnrankedMemRefType)
        like = MemRefType(type.element_type, [DYNAMIC_INDEX] * min(ranks))
        return cast(MemRefType, layouts.dynamic_type(like, type.memory_space))

    @cached_property
    def _ranks(self) -> dict[SSAValue, frozenset[int]]:
        seeds = {
            value: frozenset([len(shape_of(value))])
            for value in self.users
            if isinstance(value.type, MemRefType)
        }
        return self.spread(seeds, or_, lambda user: not isinstance(user.type, MemRefType))

    def distances(self, reshaped_roots: Iterable[SSAValue] = ()) -> dict[SSAValue, Distance]:
        seeds = {value: _own_distance(value) for value in (*self.roots, *self.sources)}
        seeds |= dict.fromkeys(reshaped_roots, Distance.RESHAPED)
        for root in self.roots:
            if isinstance(root.type, MemRefType) and not has_identity_layout(root.type):
                seeds[root] = Distance.PART
        return self.spread(seeds, max)


def _own_distance(value: SSAValue) -> Distance:
    if (whole := _restated(op := defining_op(value))) is not None:
        return Distance.SAME if shape_of(whole) == shape_of(value) else Distance.RESHAPED
    return VIEWS.get(op.name, Distance.SAME)


def _restated(op: Operation) -> SSAValue | None:
    """The buffer of which a `reinterpret_cast` shows just the elements, in their order."""
    if not isinstance(op, memref.ReinterpretCastOp):
        return None
    source = op.operands[0]
    if isinstance(source.owner, memref.ExtractStridedMetaDataOp):
        source = source.owner.operands[0]
    count = _plain_count(source)
    return source if count is not None and count == _plain_count(op.results[0]) else None


def _plain_count(buffer: SSAValue) -> int | None:
    if not isa(type := buffer.type, MemRefType) or not has_identity_layout(type):
        return None
    return type.element_count() if type.has_static_shape() else None


def returns_of(function: Operation) -> list[Operation]:
    lasts = (block.last_op for block in function.regions[0].blocks)
    return [op for op in lasts if isinstance(op, func.ReturnOp)]
