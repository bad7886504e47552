"""
Decides the type of each buffer once there are no views of it.

No cast is left, so buffers that meet in a select, a region or a call should have one type. A
*family* is all the buffers that may meet. An allocation can take any type that holds its elements;
an argument of a public function or a global with contents keeps the one that it has.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from math import gcd, prod
from typing import cast

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    UnitAttr,
    i8,
)
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.sizes import element_bytes
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.compat.memref.ops import ReshapeOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import ARENA
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.functions import argument_attribute, is_private
from xdsl_bufopt.interfaces.views import base_of
from xdsl_bufopt.passes.lowering.flow import Distance, Flow
from xdsl_bufopt.passes.lowering.legality import refusal
from xdsl_bufopt.rewriting.buffer_ops import own_attributes
from xdsl_bufopt.support.graphs import Partition, reached

FREE_PADDING = 1024
"""To share a static type, a buffer may grow to so many elements, or to twice its size."""


def ranked(value: SSAValue) -> MemRefType:
    return cast(MemRefType, value.type)


def is_allocation(value: SSAValue) -> bool:
    return isinstance(value.owner, memref.AllocOp | memref.AllocaOp)


def flat_type(like: MemRefType, count: int, element: Attribute | None = None) -> MemRefType:
    return MemRefType(element or like.element_type, [count], NoneAttr(), like.memory_space)


def _count(type: MemRefType) -> int:
    """The elements that an allocation spans, if the type tells."""
    if not type.has_static_shape():
        return DYNAMIC_INDEX
    layout, shape = layouts.layout_of(type), type.get_shape()
    assert layout is not None
    steps = zip(layout.strides, shape)
    span = 1 + (layout.offset or 0) + sum((stride or 0) * (size - 1) for stride, size in steps)
    return span if prod(shape) else 0


def _grains(ops: Sequence[Operation]) -> dict[SSAValue, int]:
    """A power of two that divides each index. Wrapping around would not keep another factor."""
    grains: dict[SSAValue, int] = {}
    for op in ops:
        if isinstance(op, scf.ForOp):
            grains[op.body.block.args[0]] = min(grains.get(op.lb, 1), grains.get(op.step, 1))
        if op.result_types != (IndexType(),):
            continue
        given = [grains.get(value, 1) for value in op.operands]
        if isinstance(op, arith.AddiOp | arith.SubiOp | arith.MinSIOp | arith.MaxSIOp):
            grain = min(given)
        elif isinstance(op, arith.SelectOp):
            grain = min(given[1:])
        elif isinstance(op, arith.MuliOp):
            grain = prod(given)
        elif (grain := integer_of(op.results[0])) is None:
            continue
        grains[op.results[0]] = gcd(grain, 2**63)
    return grains


class Storage:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.types: dict[SSAValue, MemRefType] = {}
        """Of each root."""
        self.globals: dict[Operation, MemRefType] = {}
        self._distances = flow.distances()
        self._partition = Partition[SSAValue]()
        self._join_families()
        for root in flow.roots:
            self._check(root)
        self._wanted = self._types_wanted_by_exits()
        self._decide()
        reshaped = [root for root in flow.roots if not self.keeps_shape(root)]
        self.distances = flow.distances(reshaped)
        own: dict[SSAValue, tuple[MemRefType, ...]] = {r: (t,) for r, t in self.types.items()}
        self.kinds = flow.spread(
            own,
            lambda old, new: old + tuple(type for type in new if type not in old),
        )
        """The types of the buffers that each value may show."""
        self.copied = [slot for slot in flow.exits if not self._fits(slot)]
        """Results that have to move to a buffer of the promised type."""

    def keeps_shape(self, root: SSAValue) -> bool:
        old, new = ranked(root), self.types[root]
        if not has_identity_layout(old) or old.element_type != new.element_type:
            return False
        if old.get_num_dims() != new.get_num_dims():
            return False
        return old.shape == new.shape or self._wanted.get(root) == (new, Distance.SAME)

    def _join_families(self) -> None:
        for value, sources in self._flow.sources.items():
            for source in sources:
                self._partition.join(value, source)
        first: dict[Operation, SSAValue] = {}
        for root in self._flow.roots:
            if (symbol := self._global(root)) is not None:
                self._partition.join(root, first.setdefault(symbol, root))

    def _global(self, root: SSAValue) -> Operation | None:
        op = root.owner
        return self._flow.symbol(op, op.name_) if isinstance(op, memref.GetGlobalOp) else None

    def _check(self, root: SSAValue) -> None:
        type, op = root.type, defining_op(root)
        if isinstance(type, MemRefType) and has_identity_layout(type):
            return
        if not is_allocation(root):
            why = f"it must keep the type {type}, which is not ranked with the identity layout"
            raise refusal(op, why)
        layout = layouts.layout_of(ranked(root))
        if layout is None or any(n is None or n < 0 for n in (*layout.strides, layout.offset)):
            raise refusal(op, f"{type} has no static strides that are positive or zero")

    def _types_wanted_by_exits(self) -> dict[SSAValue, tuple[MemRefType, Distance]]:
        wanted: dict[SSAValue, tuple[MemRefType, Distance]] = {}
        # A result can still be copied, so the other exits choose first.
        for slot in sorted(self._flow.exits, key=lambda slot: isinstance(slot.op, func.ReturnOp)):
            value, distance = slot.value, self._distances[slot.value]
            if isinstance(value.type, MemRefType) and isinstance(value.type.layout, NoneAttr):
                pending = [value] if distance <= Distance.RESHAPED else []
                while pending:
                    if (each := pending.pop()) not in wanted:
                        wanted[each] = ranked(value), distance
                        pending += self._flow.sources.get(each, ())
        return {v: want for v, want in wanted.items() if is_allocation(v) and _can_be(v, *want)}

    def _decide(self) -> None:
        flow, find = self._flow, self._partition.find
        families: dict[SSAValue, list[SSAValue]] = {}
        for root in flow.roots:
            families.setdefault(find(root), []).append(root)
        viewed = {find(v) for v, distance in self._distances.items() if distance > Distance.SAME}
        arenas = {find(op.results[0]): op for op in flow.ops if isinstance(op, memref.ViewOp)}
        elements: dict[SSAValue, dict[Attribute, None]] = {}
        for op in flow.ops:
            if isinstance(op, memref.LoadOp | memref.StoreOp):
                accessed = op.memref
            elif isinstance(op, ReshapeOp):
                accessed = op.operands[1]
            else:
                continue
            elements.setdefault(find(accessed), {})[ranked(accessed).element_type] = None
        left = {find(slot.value) for slot in flow.exits}
        grains = _grains(flow.ops)
        shifts: dict[SSAValue, int] = {}
        for op in flow.ops:
            if isinstance(op, memref.ViewOp):
                leader = find(op.result)
                shifts[leader] = gcd(shifts.get(leader, 0), grains.get(op.operands[1], 1))
        for leader, roots in families.items():
            used = list(elements.get(leader, ()))
            if leader in arenas:
                self._decide_arenas(
                    roots, used or [i8], shifts[leader], leader in left, arenas[leader]
                )
            else:
                self._decide_family(roots, leader in viewed)

    def _decide_family(self, roots: Sequence[SSAValue], is_viewed: bool) -> None:
        for root in roots:
            if root in self._wanted:
                self.types[root] = self._wanted[root][0]
            elif not is_allocation(root):
                self.types[root] = ranked(root)
        fixed = {self.types[root] for root in roots if root in self.types}
        alone = not is_viewed and len({root.type for root in roots}) == 1
        for root in roots:
            if root.type in fixed or (alone and isinstance(ranked(root).layout, NoneAttr)):
                self.types.setdefault(root, ranked(root))
        if free := {root: _count(ranked(root)) for root in roots if root not in self.types}:
            least, most = min(free.values()), max(free.values())
            # A buffer that has been given an address, say, has no room to grow.
            is_marked = any(own_attributes(defining_op(root)) for root in free)
            limit = least if is_marked else max(2 * least, FREE_PADDING)
            is_static = least != DYNAMIC_INDEX and most <= limit
            for root in free:
                self.types[root] = flat_type(ranked(root), most if is_static else DYNAMIC_INDEX)

    def _decide_arenas(
        self,
        roots: Sequence[SSAValue],
        used: list[Attribute],
        grain: int,
        leaves: bool,
        view: Operation,
    ) -> None:
        """
        Elements of several types are kept as the bits of the narrowest.

        Every view starts at a multiple of `grain` bytes, and must start at a cell.
        """
        widths = [element_bytes(element) or 0 for element in used]
        narrowest = gcd(grain, *(width or 1 for width in widths))
        cell = used[0] if widths == [narrowest] else IntegerType(8 * narrowest or 8)
        arenas = [root for root in roots if ranked(root).element_type == i8]
        if leaves or not all(map(self._may_change_elements, arenas)):
            cell = i8
        for element, width in zip(used, widths):
            is_number = isinstance(element, AnyFloat | IndexType) or (
                isinstance(element, IntegerType) and element == IntegerType(element.bitwidth)
            )
            if not width or (element != cell and not (is_number and width <= 8)):
                raise refusal(view, f"{element} cannot share a buffer with other types")
        for root in arenas:
            self.types[root] = type = ranked(root)
            if cell != i8:
                count = _count(type)
                count = count if count == DYNAMIC_INDEX else -(-count // (element_bytes(cell) or 1))
                self.types[root] = flat_type(type, count, cell)
                if (symbol := self._global(root)) is not None:
                    self.globals[symbol] = self.types[root]
            elif not isinstance(type.layout, NoneAttr):
                self.types[root] = flat_type(type, _count(type))
        self._decide_family([root for root in roots if root not in self.types], True)

    def _may_change_elements(self, root: SSAValue) -> bool:
        if is_allocation(root):
            return True
        if (symbol := self._global(root)) is not None:
            is_blank = isinstance(symbol.properties.get("initial_value"), UnitAttr)
            return is_blank and is_private(symbol)
        if not isinstance(root, BlockArgument) or not ranked(root).has_static_shape():
            return False
        function = defining_op(root)
        is_arena = argument_attribute(function, root.index, ARENA) is not None
        return is_arena and function not in self._flow.called

    def _fits(self, slot: Slot) -> bool:
        value, distance = slot.value, self.distances[slot.value]
        if self.kinds.get(value, (value.type,)) != (value.type,):
            return False
        is_determined = layouts.count_fixes_shape(ranked(value).get_shape())
        return distance == Distance.SAME or (distance == Distance.RESHAPED and is_determined)

    def check_copies(self) -> None:
        """A result may move only if nobody else can know the buffer that it was in."""
        if not self.copied:
            return
        flow, find = self._flow, self._partition.find
        escaping = [slot.value for slot in flow.exits if not isinstance(slot.op, func.ReturnOp)]
        escaped = reached(escaping, lambda value: flow.sources.get(value, ()))
        known = [r for r in flow.roots if r in escaped or not isinstance(r.owner, memref.AllocOp)]
        shared = flow.spread(dict.fromkeys(known, True), max)
        together = Counter((slot.op, find(slot.value)) for slot in flow.exits)
        base = partial(base_of, known={})
        freed = {base(op.memref) for op in flow.ops if isinstance(op, memref.DeallocOp)}
        for slot in self.copied:
            op, value = slot.op, slot.value
            is_plain = isinstance(value.type, MemRefType) and has_identity_layout(value.type)
            is_own = value not in shared and together[op, find(value)] == 1
            # An indirect call may look past the end of the result.
            is_result = isinstance(op, func.ReturnOp) and op.parent_op() not in flow.named_by
            if not (is_result and is_plain and is_own):
                why = (
                    f"operand {slot.position} must stay a {value.type}, but may be a view or a cast"
                )
                raise refusal(op, f"{why} of another buffer")
            if base(value) in freed:
                raise refusal(op, f"operand {slot.position} needs a copy, but may have been freed")


def _can_be(allocation: SSAValue, type: MemRefType, distance: Distance) -> bool:
    """Whether the sizes that it would have as this type are known where it is made."""
    own, shape = ranked(allocation), type.get_shape()
    if not has_identity_layout(own) or own.memory_space != type.memory_space:
        return False
    # A cast that claims more than is known may be on a path that only some sizes take.
    if distance == Distance.SAME:
        agree = all(new in (old, DYNAMIC_INDEX) for old, new in zip(own.get_shape(), shape))
        return agree and own.get_num_dims() == len(shape)
    rest = prod(size for size in shape if size != DYNAMIC_INDEX)
    known = prod(size for size in own.get_shape() if size != DYNAMIC_INDEX)
    if DYNAMIC_INDEX not in shape:
        return own.has_static_shape() and known == rest
    return shape.count(DYNAMIC_INDEX) == 1 and rest > 0 and known % rest == 0
