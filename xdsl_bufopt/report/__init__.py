"""Says where the memory of each function goes, without running anything."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.traits import CallableOpInterface
from xdsl.utils.symbol_table import get_name_if_symbol

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.buffers.aliases import Origin
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.control.body import Body, isolated_ops
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import YieldsGlobal
from xdsl_bufopt.interfaces.control_flow import StackScope
from xdsl_bufopt.interfaces.functions import DirectCall, has_body
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.packing import BufferRequest, busiest_point
from xdsl_bufopt.report.figures import Amount, FunctionUsage, Tally
from xdsl_bufopt.report.heap import Heap
from xdsl_bufopt.report.layouts import Layouts, request_for, tensor_values
from xdsl_bufopt.report.storage import computed_tensors, copied_bytes, is_copy

__all__ = ["FunctionUsage", "report_memory"]


def report_memory(module: ModuleOp) -> list[FunctionUsage]:
    """
    The figures of each function that has a body, in the module's order. Code outside any function
    is listed too, if it allocates or copies. The module is not changed.
    """
    dialects.complete(module.walk())
    program = Program(module)
    heaps: dict[Operation, Heap] = {}
    usages: dict[Operation, FunctionUsage] = {}
    for group in program.callees_first():
        new = {f: Heap(program, program.body(f), heaps) for f in group if program.body(f).ops}
        usages.update({f: _usage(program, heap, usages) for f, heap in new.items()})
        heaps.update(new)
    return [
        usage
        for root in isolated_ops(module)
        if has_body(root) and (usage := usages.get(root))
        if has(root, CallableOpInterface) or usage.layouts or usage.copies.count or usage.tensors
    ]


def _usage(
    program: Program, heap: Heap, callees: Mapping[Operation, FunctionUsage]
) -> FunctionUsage:
    body, layouts, peak = heap.body, Layouts(heap), heap.peak()
    allocations = [
        (op, allocated_bytes(value))
        for value in heap.aliases.sources[Origin.HEAP]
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
    used = {
        op.get_attr_or_prop(trait.symbol): op.results[0]
        for op in body.ops
        if (trait := trait_of(op, YieldsGlobal))
    }
    tensor_peak, tensors = tensor_values(heap)
    # Bufferization may add to every total.
    to_come: list[int | None] = [None] if computed_tensors(body) else []
    copies = [(op, copied_bytes(op)) for op in body.ops if is_copy(op)]
    return FunctionUsage(
        name=_qualified_name(body.root),
        op_count=len(body.ops),
        allocations=_tally(body, allocations, to_come),
        copies=_tally(body, copies, to_come),
        heap_peak=peak,
        lower_bound=Amount.of(needed, is_all=not heap.unknown),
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
    for value in heap.aliases.sources[Origin.STACK]:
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
