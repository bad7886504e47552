"""Removes every view and cast, so that only whole buffers with the identity layout are left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.sizes import element_bytes, stated_alignment
from xdsl_bufopt.analysis.call_graph import CallGraph
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.affine_symbols import is_always_symbol
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.compat.memref.ops import PrefetchOp, ReshapeOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.operand_lists import resize_segments
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.functions import has_body, is_private, signature_of
from xdsl_bufopt.interfaces.slices import Index, shape_of
from xdsl_bufopt.passes.lowering.cells import Cells
from xdsl_bufopt.passes.lowering.emitter import Emitter, Values
from xdsl_bufopt.passes.lowering.flow import VIEWS, Distance, Flow
from xdsl_bufopt.passes.lowering.identities import Address, Identities
from xdsl_bufopt.passes.lowering.joins import Packet, Placeholders
from xdsl_bufopt.passes.lowering.legality import all_or_nothing, is_plain, refusal
from xdsl_bufopt.passes.lowering.storage import Storage, is_allocation, ranked
from xdsl_bufopt.passes.lowering.successors import Successors
from xdsl_bufopt.passes.lowering.views import View, as_claimed, stated_sizes, through
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.function_edits import redirect
from xdsl_bufopt.rewriting.symbols import SymbolNamer
from xdsl_bufopt.rewriting.twins import private_twin
from xdsl_bufopt.support.graphs import reached


def flatten_views(module: ModuleOp) -> None:
    """A refusal leaves the module half done."""
    for body in list(Program(module).bodies()):
        erase_unreachable_blocks(body)
    _erase_uncalled(module)
    storage = Storage(flow := Flow(module))
    if storage.copied and _call_private_twins(flow):
        storage = Storage(flow := Flow(module))
    storage.check_copies()
    _Flattener(flow, storage).run()


def _call_private_twins(flow: Flow) -> bool:
    """
    A function that must keep its type takes and returns only whole buffers. Its callers in the
    module can pass any view to a twin, and get the very buffer that it returns.
    """
    namer, twins, copies = SymbolNamer(), dict[Operation, Operation](), dict[Operation, Operation]()
    for function in flow.called:
        if isinstance(function, func.FuncOp) and has_body(function):
            type = signature_of(function)
            if function not in flow.private and any(map(is_buffer, (*type.inputs, *type.outputs))):
                twins[function], copied = private_twin(function, "on_views", namer)
                copies |= copied
    for function, twin in twins.items():
        for call in flow.called[function]:
            redirect(call, function, twin)
            redirect(copies.get(call, call), function, twin)
    return bool(twins)


def _erase_uncalled(module: ModuleOp) -> None:
    """Without a call, nothing says which buffers lie behind the views in a signature."""
    program = Program(module)
    callers = Callers(program)

    def is_needed(function: Operation) -> bool:
        type = signature_of(function)
        if not is_private(function) or not has_body(function) or function in callers.named_by:
            return True
        return all(map(is_plain, (*type.inputs, *type.outputs)))

    needed = reached(filter(is_needed, callers.calls), CallGraph(program).callees)
    for function in callers.calls:
        if function not in needed:
            Rewriter.erase_op(function)


class _Flattener:
    """An old value keeps its type until the end. Its successors are then put in its place."""

    def __init__(self, flow: Flow, storage: Storage) -> None:
        self._flow, self._storage, self._emit = flow, storage, Emitter()
        self._cells, self._spare = Cells(self._emit), Placeholders(self._emit)
        self._identities = Identities(self._emit, flow, storage)
        self._views: dict[SSAValue, View] = {}
        self._packets: dict[SSAValue | Slot, Packet] = {}
        self._successors = Successors(flow, storage, self._packets)
        self._exits, self._copied = set(flow.exits), set(storage.copied)
        self._gone: list[Operation] = []
        for web in flow.joins:
            packet = self._packet(web.receivers[0])
            self._packets.update(dict.fromkeys((*web.receivers, *web.slots), packet))

    def run(self) -> None:
        emit, entered = self._emit, set[Block]()
        for op in self._flow.ops:
            emit.before(op)
            if (block := op.parent) is not None and block not in entered:
                entered.add(block)
                self._receive(block.args)
                function = block.parent_op()
                if function and block.prev_block is None and function in self._flow.private:
                    self._identities.enter(function, self._numbers(block.args))
            if any(is_buffer(value.type) for value in (*op.operands, *op.results)):
                self._rewrite(op)
        for op in reversed(self._gone):
            assert op.parent is not None
            op.parent.erase_op(op, safe_erase=False)
        self._identities.free_counters()
        self._successors.install()
        for symbol, type in self._storage.globals.items():
            symbol.properties["type"] = type
        emit.remove_needless()

    def _packet(self, value: SSAValue) -> Packet:
        # A buffer may come only from a call that never returns.
        type = self._flow.ranked_type(value)
        plain = layouts.identity_type(type, type.memory_space)
        assert isinstance(plain, MemRefType)
        kinds = self._storage.kinds.get(value, (plain,))
        return Packet(
            type, kinds, self._storage.distances[value], value in self._identities.tracked
        )

    def _rewrite(self, op: Operation) -> None:
        cells, views = self._cells, self._views
        if op.name in VIEWS:
            self._view(op)
        elif isinstance(op, arith.SelectOp):
            self._select(op)
        elif isinstance(op, memref.LoadOp | memref.StoreOp):
            self._access(op)
        elif isinstance(op, memref.DeallocOp):
            if len((view := views[op.memref]).bases) == 1:
                op.operands = view.bases
                return
            cells.free(view)
            self._remove(op)
        elif isinstance(op, memref.DimOp):
            self._remove(op, [self._size(op)])
        elif isinstance(op, memref.RankOp):
            self._remove(op, [len(views[op.source].sizes)])
        elif isinstance(op, Address):
            self._remove(op, [views[op.source].identity])
        elif isinstance(op, PrefetchOp):
            self._remove(op)
        elif op.results and is_allocation(op.results[0]):
            self._allocate(op)
        else:
            self._pass_on(op)

    def _size(self, op: memref.DimOp) -> Index:
        emit, sizes = self._emit, self._views[op.source].sizes or [0]
        if (dim := integer_of(op.index)) is not None:
            return sizes[dim if dim in range(len(sizes)) else 0]
        size, rank = sizes[0], len(sizes)
        for n in range(1, rank):
            if op not in self._flow.affine_symbols:
                size = emit.select(emit.compare("eq", op.index, n), sizes[n], size)
            elif is_always_symbol(op.index):
                # A selection is no affine symbol. The quotient is 1 from dimension `n` on.
                is_reached = emit.div(emit.add(op.index, rank - n), rank)
                size = emit.add(size, emit.mul(emit.sub(sizes[n], sizes[n - 1]), is_reached))
            else:
                raise refusal(op, "it is an affine symbol, and its dimension may not be one")
        return size

    def _remove(self, op: Operation, results: Sequence[Index] = ()) -> None:
        """The results replace the last of the op's own."""
        for old, new in zip(reversed(op.results), reversed(results)):
            old.replace_all_uses_with(self._emit.index(new))
        self._gone.append(op)

    def _view(self, op: Operation) -> None:
        emit, source = self._emit, self._views[op.operands[0]]
        for result, operand in zip(op.results, op.operands):
            if isinstance(op, ReshapeOp):
                self._views[result] = self._reshaped(op, source)
            elif is_buffer(result.type):
                self._views[result] = as_claimed(
                    through(emit, op, self._views[operand]), result.type
                )
        is_metadata = isinstance(op, memref.ExtractStridedMetaDataOp)
        self._remove(op, [source.offset, *source.sizes, *source.strides] if is_metadata else ())

    def _reshaped(self, op: Operation, source: View) -> View:
        emit, shape, result = self._emit, op.operands[1], op.results[0]
        if not isinstance(result.type, MemRefType):
            raise refusal(op, "the rank of its result is not known")
        element, sizes = ranked(shape).element_type, list[Index](shape_of(result))
        for dim in (dim for dim, size in enumerate(sizes) if size == DYNAMIC_INDEX):
            size = self._cells.load(self._views[shape], [emit.index(dim)], element, False)
            is_index = isinstance(element, IndexType)
            sizes[dim] = size if is_index else emit.value(arith.IndexCastOp(size, IndexType()))
        return replace(source, sizes=sizes, strides=emit.row_major(sizes))

    def _select(self, op: arith.SelectOp) -> None:
        emit, packet = self._emit, self._packet(op.result)
        arms = [self._pack(packet, value) for value in op.operands[1:]]
        self._unpack(op.result, packet, [emit.select(op.cond, a, b) for a, b in zip(*arms)])
        self._remove(op)

    def _access(self, op: memref.LoadOp | memref.StoreOp) -> None:
        view, is_whole = self._views[op.memref], self._storage.distances[op.memref] == Distance.SAME
        element = ranked(op.memref).element_type
        if is_buffer(element):
            raise refusal(op, "it keeps a buffer in memory")
        if is_whole and len(view.bases) == 1 and len(shape_of(view.bases[0])) == len(op.indices):
            op.operands[len(op.operands) - len(op.indices) - 1] = view.bases[0]
        elif isinstance(op, memref.LoadOp):
            value = self._cells.load(view, op.indices, element, is_whole)
            value.name_hint = op.res.name_hint
            self._remove(op, [value])
        else:
            self._cells.store(view, op.indices, op.value, is_whole)
            self._remove(op)

    def _allocate(self, op: Operation) -> None:
        emit, old = self._emit, op.results[0]
        type, sizes = self._storage.types[old], stated_sizes(old, op.operands)
        layout = layouts.layout_of(ranked(old))
        assert layout is not None
        view = as_claimed(View([], sizes, emit.row_major(sizes)), old.type)
        shape = list[Index](type.get_shape())
        if self._storage.keeps_shape(old):
            shape = sizes
        elif DYNAMIC_INDEX in shape:
            shape[shape.index(DYNAMIC_INDEX)] = self._open_size(view, ranked(old), type)
        base = self._successors.add(old, [type])[0]
        if type != old.type:
            dynamic = [emit.index(n) for n, own in zip(shape, type.get_shape()) if own < 0]
            op.operands = dynamic
            op.properties["operandSegmentSizes"] = memref.AllocOp(dynamic, [], type).properties[
                "operandSegmentSizes"
            ]
        self._cells.sizes[base] = shape
        self._views[old] = replace(view, bases=[base], identity=self._identities.of_root(old))

    def _open_size(self, view: View, old: MemRefType, new: MemRefType) -> Index:
        emit = self._emit
        if layouts.identity_type(old, old.memory_space) == old:
            count = emit.product(view.sizes)
        else:
            count = emit.dot(view.sizes, view.strides, emit.add(view.offset, 1))
        unit = prod(size for size in new.get_shape() if size != DYNAMIC_INDEX)
        if old.element_type != new.element_type:
            unit = element_bytes(new.element_type) or 1
        return emit.div(emit.add(count, unit - 1), unit)

    def _pass_on(self, op: Operation) -> None:
        emit, operands, growth = self._emit, list[SSAValue](), dict[int, int]()
        given: list[Index] = []
        for n, value in enumerate(op.operands):
            if (slot := Slot(op, n)) in self._packets:
                operands += map(emit.index, packed := self._pack(self._packets[slot], value))
                growth[n] = len(packed) - 1
                if self._packets[slot].is_tracked:
                    given += self._numbers([value])
            elif slot in self._copied:
                operands.append(self._moved(value))
            else:
                operands.append(self._views[value].bases[0] if slot in self._exits else value)
        resize_segments(op, growth)
        op.operands = operands
        if op.results:
            emit.point = InsertPoint.after(op)
            self._receive(op.results)
        if isinstance(op, func.CallOp) and self._flow.symbol(op, op.callee) in self._flow.private:
            self._renumber(op, given)

    def _numbers(self, values: Values) -> list[Index]:
        return [self._views[value].identity for value in values if value in self._views]

    def _renumber(self, call: Operation, given: Sequence[Index]) -> None:
        results = [value for value in call.results if value in self._identities.tracked]
        numbers = self._identities.after_call(call, given, self._numbers(results))
        for value, number in zip(results, numbers):
            self._views[value] = replace(self._views[value], identity=number)

    def _moved(self, value: SSAValue) -> SSAValue:
        emit, cells, view, type = self._emit, self._cells, self._views[value], ranked(value)
        dynamic = [size for size, n in zip(view.sizes, type.get_shape()) if n == DYNAMIC_INDEX]
        # The caller may count on what the buffer that it would have got had promised.
        with emit.aligned_to(self._alignments.get(value, 0)):
            new = emit.allocate_buffer(type, dynamic)
        emit.each_index(
            view.sizes,
            lambda at: emit.store(cells.load(view, at, type.element_type, False), new, at),
        )
        cells.free(view)
        return new

    @cached_property
    def _alignments(self) -> dict[SSAValue, int]:
        return self._flow.spread({r: stated_alignment(r.owner) for r in self._flow.roots}, max)

    def _pack(self, packet: Packet, value: SSAValue) -> list[Index]:
        view = self._views[value] if value in self._storage.kinds else None
        return packet.pack(self._emit, view, self._spare)

    def _unpack(self, value: SSAValue, packet: Packet, values: Sequence[Index]) -> None:
        view = self._views[value] = packet.unpack(self._emit, iter(values))
        for base in view.bases:
            self._note_sizes(base)

    def _note_sizes(self, base: SSAValue) -> Sequence[Index]:
        emit = self._emit
        if base not in self._cells.sizes:
            self._cells.sizes[base] = [
                emit.value(memref.DimOp(base, emit.index(dim))) if size == DYNAMIC_INDEX else size
                for dim, size in enumerate(shape_of(base))
            ]
        return self._cells.sizes[base]

    def _receive(self, values: Values) -> None:
        for value in values:
            if (packet := self._packets.get(value)) is not None:
                self._unpack(value, packet, self._successors.add(value, packet.types))
            elif (type := self._storage.types.get(value)) is not None:
                (base,) = self._successors.add(value, [type])
                sizes = self._note_sizes(base)
                sizes = sizes if type == value.type else shape_of(value)
                self._views[value] = View(
                    [base],
                    sizes,
                    self._emit.row_major(sizes),
                    identity=self._identities.of_root(value),
                )


@dataclass(frozen=True)
class FlattenMemrefViewsPass(BufferPass):
    """Replaces every view by the buffer behind it, and by arithmetic on the indices."""

    name = "flatten-memref-views"

    def run(self, module: ModuleOp) -> None:
        with all_or_nothing(module) as draft:
            flatten_views(draft)
