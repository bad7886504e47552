"""Lowers `bufferization.dealloc` to `memref.dealloc`, comparing only what may be one buffer."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IndexType, MemRefType, ModuleOp, i1, i8
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.buffers.equivalence import are_distinct
from xdsl_bufopt.analysis.buffers.unreadable import Undefined
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.compat.bufferization.ops import DeallocOp
from xdsl_bufopt.interfaces.allocation import Allocation, is_freed_by_hand
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import base_of
from xdsl_bufopt.passes.deallocate.addresses import NO_ADDRESS, is_view_of_buffer, unshift_addresses
from xdsl_bufopt.passes.deallocate.flags import Flag, FlagOps
from xdsl_bufopt.passes.deallocate.foreign_views import ForeignViews
from xdsl_bufopt.passes.deallocate.marks import pass_on_manual_mark
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import BufferOps

MOST_COMPARISONS = 64
"""An op that needs more searches a table of addresses, which keeps its code linear in size."""
MOST_OPERANDS_TAKEN_OVER = 32
"""A buffer whose address is in a table has escaped, so deallocation compares pair by pair."""


class _Foreign(NamedTuple):
    """The operands of one op that may have been shifted where their function cannot see it."""

    views: Container[SSAValue] = ()
    is_one_freed: bool = False
    """Then it may lie in a retained buffer, as well as in another that is freed."""


def lower_deallocations(module: Operation, ops: BufferOps, *, uses_tables: bool = True) -> None:
    """Without `uses_tables`, addresses are only tested for equality, as `lower-buffers` needs."""
    found = [op for op in nested_ops(module) if isinstance(op, DeallocOp)]
    earlier = len(ops.made)
    _lower(module, found, ops, uses_tables, _foreign_views(module, found) if uses_tables else {})
    unshift_addresses(Program(module), ops.made[earlier:], ops)


def _foreign_views(module: Operation, found: list[DeallocOp]) -> dict[Operation, _Foreign]:
    """All other operands keep to tests of equality, which `lower-buffers` can lower afterwards."""
    bases: dict[SSAValue, SSAValue] = {}
    views, foreign = ForeignViews(module), dict[Operation, _Foreign]()
    for op in found:
        listed = {base_of(buffer, is_view_of_buffer, bases) for buffer in op.memrefs}
        retained = {base_of(buffer, is_view_of_buffer, bases) for buffer in op.retained}
        if len(given := listed | retained) < 2 or not any(map(_is_bytes, given)):
            continue
        if any(base in views.taken_of_bytes for base in listed):
            # All alike, or two names of one view would cease to be equal.
            shifted = {
                base for base in given if base in views.taken_here or base in views.from_outside
            }
            foreign[op] = _Foreign(shifted, is_one_freed=True)
        elif any(map(_is_bytes, listed)):
            outside = {base for base in retained - listed if base in views.from_outside}
            foreign[op] = _Foreign(
                outside | {base for base in retained if base in views.taken_here}
            )
    return foreign


def _is_bytes(buffer: SSAValue) -> bool:
    """Whether a `memref.view` may be taken of it, and it has no gaps."""
    return isa(type := buffer.type, MemRefType) and (
        type.element_type == i8 and has_identity_layout(type)
    )


def lower_to_guarded_frees(program: Program, ops: BufferOps) -> None:
    """Lowers those whose frees deallocation may take over, and so complete."""
    if found := [op for body in program.bodies() for op in _to_take_over(program, body)]:
        with program.editing():
            _lower(program.module, found, ops, uses_tables=False, foreign={})


def _to_take_over(program: Program, body: Body) -> Iterator[DeallocOp]:
    """Those that compare no addresses, or only the addresses of the function's own buffers."""
    shifted: Container[SSAValue] | None = None
    for op in body.ops:
        if not isinstance(op, DeallocOp) or is_freed_by_hand(op):
            continue
        if len(buffers := (*op.memrefs, *op.retained)) == len(op.memrefs) == 1:
            yield op
        elif len(buffers) <= MOST_OPERANDS_TAKEN_OVER:
            aliases = program.aliases(body)
            shifted = aliases.downstream(aliases.shifted) if shifted is None else shifted
            bases = map(aliases.base, buffers)
            if not any(b in shifted or aliases.may_come_from_outside(b) for b in bases):
                yield op


def _lower(
    module: Operation,
    found: list[DeallocOp],
    ops: BufferOps,
    uses_tables: bool,
    foreign: Mapping[Operation, _Foreign],
) -> None:
    dialects.load("scf")
    bases: dict[SSAValue, SSAValue] = {}
    undefined = Undefined(Program(module), also_of_tensors=False)
    compared = (b for op in found if len(op.memrefs) + len(op.retained) > 1 for b in op.memrefs)
    unsure = {base_of(b, is_view_of_buffer, bases) for b in compared if b in undefined}
    for op in found:
        _Lowering(op, ops, bases, unsure, foreign.get(op, _Foreign())).run(uses_tables)


class _Lowering:
    def __init__(
        self,
        op: DeallocOp,
        ops: BufferOps,
        bases: dict[SSAValue, SSAValue],
        unsure: Container[SSAValue],
        foreign: _Foreign,
    ) -> None:
        """The `unsure` values may be no buffer at all where their condition fails."""
        self._unsure, self._foreign = unsure, foreign
        self._op, self._ops, self._flags = op, ops, FlagOps(ops)
        ops.point = InsertPoint.before(op)
        self._addresses: dict[SSAValue, SSAValue] = {}
        self._starts: dict[SSAValue, SSAValue] = {}
        self._retained = [base_of(buffer, is_view_of_buffer, bases) for buffer in op.retained]
        self._owned: dict[SSAValue, Flag] = {}
        for buffer, condition in zip(op.memrefs, op.conditions):
            known, base = integer_of(condition), base_of(buffer, is_view_of_buffer, bases)
            if known != 0:
                flag = condition if known is None else True
                self._owned[base] = self._flags.either(self._owned.get(base, False), flag)

    def run(self, uses_tables: bool) -> None:
        owned, ops = self._owned, self._ops
        unknown = sum(not _is_allocation(buffer) for buffer in (*owned, *self._retained))
        pairs = len(owned) * len(self._retained) + len(owned) * (len(owned) - 1) // 2
        if unknown == 0:
            retained = set(self._retained)
            frees = [buffer not in retained and flag for buffer, flag in owned.items()]
            results = [owned.get(buffer, False) for buffer in self._retained]
        elif pairs <= MOST_COMPARISONS or not uses_tables:
            frees, results = self._by_pairs()
        else:
            frees, results = self._by_table()
        earlier = len(ops.made)
        for buffer, flag in zip(owned, frees):
            if flag is True:
                ops.insert(memref.DeallocOp.get(buffer))
            elif flag is not False:
                ops.insert(
                    scf.IfOp(flag, [], [memref.DeallocOp.get(buffer), scf.YieldOp()], Region())
                )
        pass_on_manual_mark(self._op, ops.made[earlier:])
        for result, flag in zip(self._op.results, results):
            if result.first_use is not None:
                result.replace_all_uses_with(self._flags.value(flag))
        Rewriter.erase_op(self._op)

    def _by_pairs(self) -> tuple[list[Flag], list[Flag]]:
        flags, owned = self._flags, list(self._owned.items())
        kept: list[tuple[SSAValue, Flag]] = [(buffer, True) for buffer in self._retained]
        frees = [
            buffer not in self._retained
            and flags.both(flag, flags.negated(self._is_among(buffer, kept + owned[:n])))
            for n, (buffer, flag) in enumerate(owned)
        ]
        results = [
            result.first_use is not None and self._is_among(buffer, owned)
            for buffer, result in zip(self._retained, self._op.results)
        ]
        return frees, results

    def _is_among(self, buffer: SSAValue, others: Sequence[tuple[SSAValue, Flag]]) -> Flag:
        found = next((flag for other, flag in others if other is buffer), False)
        for other, flag in others:
            if found is not True and other is not buffer and not are_distinct(buffer, other):
                same = arith.CmpiOp(self._address(buffer), self._address(other), "eq")
                counts = self._flags.both(flag, self._ops.insert(same).result)
                found = self._flags.either(found, counts)
        return found

    def _by_table(self) -> tuple[list[Flag], list[Flag]]:
        ops, flags, start = self._ops, self._flags, len(self._retained)
        entries = [self._address(buffer) for buffer in self._retained]
        absent = ops.index(NO_ADDRESS)
        for buffer, flag in self._owned.items():
            entry = arith.SelectOp(flags.value(flag), self._address(buffer), absent)
            entries.append(ops.insert(entry).result)
        table = ops.allocate_buffer(MemRefType(IndexType(), [len(entries)]), [])
        for n, address in enumerate(entries):
            ops.insert(memref.StoreOp.get(address, table, [ops.index(n)]))
        frees = [
            flags.both(flag, flags.negated(self._search(table, 0, start + n, buffer)))
            for n, (buffer, flag) in enumerate(self._owned.items())
        ]
        results = [
            result.first_use is not None and self._search(table, start, len(entries), buffer)
            for buffer, result in zip(self._retained, self._op.results)
        ]
        ops.insert(memref.DeallocOp.get(table))
        return frees, results

    def _search(self, table: SSAValue, start: int, end: int, buffer: SSAValue) -> Flag:
        ops, body = self._ops, Block(arg_types=[IndexType(), i1])
        entry = memref.LoadOp.get(table, [body.args[0]])
        same = arith.CmpiOp(entry, self._address(buffer), "eq")
        found = arith.OrIOp(body.args[1], same)
        body.add_ops([entry, same, found, scf.YieldOp(found)])
        bounds = ops.index(start), ops.index(end), ops.index(1)
        return ops.insert(scf.ForOp(*bounds, [self._flags.value(False)], body)).results[0]

    def _address(self, buffer: SSAValue) -> SSAValue:
        """What is compared for the buffer."""
        if buffer not in self._addresses:
            is_foreign = buffer in self._foreign.views
            self._addresses[buffer] = self._unshifted(buffer) if is_foreign else self._start(buffer)
        return self._addresses[buffer]

    def _start(self, buffer: SSAValue) -> SSAValue:
        if buffer not in self._starts:
            extraction = memref.ExtractAlignedPointerAsIndexOp.get(buffer)
            flag = self._owned.get(buffer, True) if buffer in self._unsure else True
            if not isinstance(flag, bool) and buffer not in self._retained:
                self._ops.made.append(extraction)
                present = [extraction, scf.YieldOp(extraction)]
                absent = [scf.YieldOp(self._ops.index(NO_ADDRESS))]
                extraction = scf.IfOp(flag, [IndexType()], present, absent)
            self._starts[buffer] = self._ops.insert(extraction).results[0]
        return self._starts[buffer]

    def _unshifted(self, view: SSAValue) -> SSAValue:
        """The start of the bytes among which the view starts, or else its own."""
        ops, flags, address = self._ops, self._flags, self._start(view)
        retained = self._retained if self._foreign.is_one_freed else []
        for buffer, flag in (self._owned | dict.fromkeys(retained, True)).items():
            if buffer is not view and _is_bytes(buffer) and not are_distinct(view, buffer):
                start, length = self._start(buffer), self._length(buffer, flag)
                distance = ops.insert(arith.SubiOp(address, start)).result
                is_inside = ops.insert(arith.CmpiOp(distance, length, "ult")).result
                # One that is not owned may be freed already, and its place given to another.
                counts = flags.value(flags.both(flag, is_inside))
                address = ops.insert(arith.SelectOp(counts, start, address)).result
        return address

    def _length(self, buffer: SSAValue, flag: Flag) -> SSAValue:
        ops = self._ops
        assert isa(type := buffer.type, MemRefType)
        if type.has_static_shape():
            return ops.index(type.element_count())
        point, guarded = ops.point, Block()
        if is_unsure := buffer in self._unsure and flag is not True:
            ops.point = InsertPoint.at_end(guarded)
        length, *others = (ops.index(ops.size(buffer, n)) for n in range(type.get_num_dims()))
        for size in others:
            length = ops.insert(arith.MuliOp(length, size)).result
        if not is_unsure:
            return length
        guarded.add_op(scf.YieldOp(length))
        ops.point = point
        absent = [scf.YieldOp(ops.index(0))]
        choice = scf.IfOp(self._flags.value(flag), [IndexType()], Region(guarded), absent)
        return ops.insert(choice).results[0]


def _is_allocation(buffer: SSAValue) -> bool:
    return isinstance(buffer, OpResult) and has(buffer.op, Allocation)


@dataclass(frozen=True)
class LowerDeallocationsPass(BufferPass):
    """Lowers `bufferization.dealloc` to `memref.dealloc`."""

    name = "bufferization-lower-deallocations"

    def run(self, module: ModuleOp) -> None:
        ops = BufferOps()
        lower_deallocations(module, ops)
        ops.remove_needless()
