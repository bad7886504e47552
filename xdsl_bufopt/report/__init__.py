"""Says where the memory of each function goes, without running anything."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation, SSAValue
from xdsl.traits import CallableOpInterface
from xdsl.utils.symbol_table import get_name_if_symbol

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.buffers.aliases import Origin
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.control.body import Body, isolated_ops
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import YieldsGlobal, is_buffer
from xdsl_bufopt.interfaces.control_flow import StackScope
from xdsl_bufopt.interfaces.functions import DirectCall, has_body
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.packing import BufferRequest, busiest_point
from xdsl_bufopt.report.figures import Amount, FunctionUsage, Placed, SpaceUsage, Tally
from xdsl_bufopt.report.heap import Heap
from xdsl_bufopt.report.layouts import Layouts, request_for, tensor_values
from xdsl_bufopt.report.storage import (
    Within,
    computed_tensors,
    copied_bytes,
    copy_destination,
    is_copy,
    space_name,
)

__all__ = ["FunctionUsage", "report_memory"]


def report_memory(module: ModuleOp) -> list[FunctionUsage]:
    """
    The figures of each function that has a body, in the module's order. Code outside any function
    is listed too, if it allocates or copies. The module is not changed.
    """
    dialects.complete(module.walk())
    program = Program(module)
    usages = _usages(program, lambda _: True)
    names = _space_names(program, usages)
    spaces: dict[Operation, list[SpaceUsage]] = {root: [] for root in usages}
    for name in names:
        own = usages if len(names) == 1 else _usages(program, partial(_lies_in, name))
        for root, space in _figures_of_space(program, name, own):
            spaces[root].append(space)
    usages = {root: replace(usage, spaces=tuple(spaces[root])) for root, usage in usages.items()}
    return [
        usage
        for root in isolated_ops(module)
        if has_body(root) and (usage := usages.get(root))
        if has(root, CallableOpInterface) or usage.layouts or usage.copies.count or usage.tensors
    ]


def _usages(program: Program, within: Within) -> dict[Operation, FunctionUsage]:
    """Callees come first."""
    heaps: dict[Operation, Heap] = {}
    usages: dict[Operation, FunctionUsage] = {}
    for group in program.callees_first():
        bodies = [body for body in map(program.body, group) if body.ops]
        new = {body.root: Heap(program, body, heaps, within) for body in bodies}
        usages.update({f: _usage(program, heap, usages) for f, heap in new.items()})
        heaps.update(new)
    return usages


def _space_names(program: Program, roots: Iterable[Operation]) -> list[str | None]:
    """The default space leads."""
    ops = (op for root in roots for op in program.body(root).ops)
    names = {space_name(v) for op in ops for v in (*op.operands, *op.results) if is_buffer(v.type)}
    return sorted(names, key=lambda name: name or "")


def _lies_in(name: str | None, buffer: SSAValue) -> bool:
    return space_name(buffer) == name


def _figures_of_space(
    program: Program, name: str | None, usages: Mapping[Operation, FunctionUsage]
) -> Iterator[tuple[Operation, SpaceUsage]]:
    """`usages` count only this space. Functions that do not use it are left out."""
    found: dict[Operation, SpaceUsage] = {}
    for root, usage in usages.items():
        callees = map(program.callee, program.body(root).calls)
        inner = [found[callee] for callee in callees if callee is not None and callee in found]
        placed = Placed.hull([part.placed for part in (*usage.layouts, *inner) if part.placed])
        has_storage = usage.layouts or usage.stack.bytes != 0 or usage.globals.at_least
        if has_storage or inner or usage.copies.count:
            found[root] = SpaceUsage(
                name,
                usage.allocations,
                usage.copies,
                usage.heap_peak,
                usage.lower_bound,
                usage.stack,
                usage.globals,
                placed,
            )
            yield root, found[root]


def _usage(
    program: Program, heap: Heap, callees: Mapping[Operation, FunctionUsage]
) -> FunctionUsage:
    body, layouts, peak = heap.body, Layouts(heap), heap.peak()
    allocations = [
        (op, allocated_bytes(value))
        for value in filter(heap.within, heap.aliases.sources[Origin.HEAP])
        if isinstance(op := value.owner, Operation) and not has(op, DirectCall)
    ]
    requests = [request_for(box) for box in layouts.on_heap]
    for op in body.ops:
        if (callee := program.callee(op)) is not None and callee in callees:
            # The callee's figure includes the results, which have boxes here too.
            results = (heap.call_results.get(value) for value in op.results)
            returned = sum(held.size or 0 for held in results if held is not None)
            inner = max(callees[callee].lower_bound.at_least - returned, 0)
            requests.append(BufferRequest(*heap.liveness.spans.of_op(op), inner))
    # Buffers that the arms of a condition yield overlap in op order, but never at run time.
    needed = min(busiest_point(requests)[0], heap.level)
    is_sized = all(box.buffer.bytes is not None for box in layouts.on_heap)
    used = {
        op.get_attr_or_prop(trait.symbol): op.results[0]
        for op in body.ops
        if (trait := trait_of(op, YieldsGlobal)) and heap.within(op.results[0])
    }
    tensor_peak, tensors = tensor_values(heap)
    # Bufferization may add to every total.
    to_come: list[int | None] = [None] if computed_tensors(body) else []
    copies = [
        (op, copied_bytes(op))
        for op in body.ops
        if is_copy(op) and heap.within(copy_destination(op))
    ]
    return FunctionUsage(
        name=_qualified_name(body.root),
        op_count=len(body.ops),
        allocations=_tally(body, allocations, to_come),
        copies=_tally(body, copies, to_come),
        heap_peak=peak,
        lower_bound=Amount.of(needed, is_all=not heap.unknown and is_sized),
        stack=_stack(heap),
        globals=Amount.total([*map(allocated_bytes, used.values()), *to_come]),
        layouts=layouts.by_space,
        tensor_peak=tensor_peak,
        tensors=tensors,
    )


def _tally(body: Body, ops: list[tuple[Operation, int | None]], to_come: list[int | None]) -> Tally:
    repeated = [size for op, size in ops if body.place_of(op).scope.loop is not None]
    total = Amount.total([size for _, size in ops] + to_come)
    return Tally(len(ops), total, len(repeated), Amount.total(repeated + to_come))


def _stack(heap: Heap) -> Amount:
    """A slot that a loop takes anew in each iteration makes the total unknown."""
    sizes: list[int | None] = []
    for value in filter(heap.within, heap.aliases.sources[Origin.STACK]):
        if isinstance(op := value.owner, Operation) and not has(op, DirectCall):
            sizes.append(allocated_bytes(value))
            scope = heap.body.place_of(op).scope
            while scope.loop is not None and scope.parent is not None:
                if scope.header is None and has(scope.op, StackScope):
                    break
                if scope.runs.may_repeat:
                    sizes.append(None)
                    break
                scope = scope.parent
    return Amount.total(sizes)


def _qualified_name(root: Operation) -> str:
    parts: list[str] = []
    op: Operation | None = root
    while op is not None and (op is root or op.parent is not None):
        name = get_name_if_symbol(op)
        parts.append(op.name if name is None else str(SymbolRefAttr(name)))
        op = op.parent_op()
    return "::".join(reversed(parts))
