"""Finds the tensors that are stored to a buffer of which they may be another view."""

from collections.abc import Iterator
from functools import cache

from xdsl.ir import OpResult, SSAValue

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.bufferization import StoresTensor
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import is_parameter
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import base_of, bridges_tensor_and_buffer
from xdsl_bufopt.passes.bufferize.graph import Tensor, TensorGraph, possible_slices
from xdsl_bufopt.support.graphs import reached


def overlapping_sources(graph: TensorGraph) -> Iterator[Slot]:
    stores = [op for op in graph.models if has(op, StoresTensor) and is_buffer(op.operands[1].type)]
    if not stores:
        return
    bases: dict[SSAValue, SSAValue] = {}
    calls = set(graph.body.calls)
    loads = [
        result
        for op in graph.body.ops
        if not (op.operands or op.regions or op in calls or has(op, Allocation))
        for result in op.results
        if is_buffer(result.type)
    ]
    # Two loads of a global are one buffer, so all globals count as one.
    of_global: dict[SSAValue, SSAValue] = {load: loads[0] for load in loads}

    def home_of(buffer: SSAValue) -> SSAValue | None:
        """`None` if the buffer may be part of any other, as one that is chosen at run time."""
        base = base_of(buffer, known=bases)
        is_new = isinstance(base, OpResult) and has(base.op, Allocation)
        return (
            base if is_new or is_parameter(base) and is_buffer(base.type) else of_global.get(base)
        )

    shown: dict[SSAValue | None, list[tuple[Tensor, SSAValue]]] = {}
    for tensor in graph.tensors:
        if isinstance(tensor.value, OpResult) and tensor.storage:
            op = tensor.value.op
            if op not in graph.models or bridges_tensor_and_buffer(op):
                for buffer in (value for value in op.operands if is_buffer(value.type)):
                    shown.setdefault(home_of(buffer), []).append((tensor, buffer))

    @cache
    def inside(*homes: SSAValue | None) -> dict[Tensor, Tensor]:
        return reached((t for home in homes for t, _ in shown.get(home, ())), lambda t: t.sinks)

    anywhere, slices = inside(*shown), possible_slices(graph)
    # All of a buffer can be stored onto itself.
    only_whole = {
        home
        for home, views in shown.items()
        if all(buffer is home and tensor.origin for tensor, buffer in views)
    }
    imports = [tensor for tensor in graph.tensors if tensor.value in graph.imported]
    received = (t for t in imports if isinstance(t.value, OpResult))
    from_any_function, from_callees = (reached(ts, lambda t: t.sinks) for ts in (imports, received))
    parameters = {home for home in shown if home is not None and is_parameter(home)}
    in_parameter, in_global = inside(*parameters), inside(*loads[:1])

    def may_be_under_another_name(source: Tensor, home: SSAValue | None) -> bool:
        if isinstance(home, OpResult) and home not in of_global:
            # No caller knows of a buffer that is allocated here.
            return source in from_callees
        if source in from_any_function:
            return True
        if home in of_global:
            return source in in_parameter
        has_others = graph.is_called and len(parameters) > (home in parameters)
        return source in in_global or has_others and source in in_parameter

    for op in stores:
        source, destination = graph.of_value[op.operands[0]], op.operands[1]
        if may_be_under_another_name(source, home := home_of(destination)):
            yield Slot(op, 0)
        elif source not in anywhere:
            continue
        elif home is None or source in inside(None):
            yield Slot(op, 0)
        elif source in inside(home) and (source in slices or destination not in only_whole):
            yield Slot(op, 0)
