"""Turns the buffers that functions return into arguments that their callers provide."""

import sys
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DictionaryAttr,
    MemRefType,
    ModuleOp,
    UnitAttr,
)
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.functions import RESULT_PROMISES, attributes_at, signature_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.interfaces.views import shown_part, viewed
from xdsl_bufopt.passes.signatures.out_param_plan import Conversion, OutParam, OutParamPlan, Size
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_unused
from xdsl_bufopt.rewriting.function_edits import add_inputs, add_operands, remove_results
from xdsl_bufopt.rewriting.marks import remove_untrue_marks
from xdsl_bufopt.rewriting.web_edits import appended

RESULT_ATTRIBUTE = "bufferize.result"


def results_to_out_params(
    program: Program,
    ops: BufferOps,
    *,
    add_result_attr: bool = False,
    hoist_static_allocs: bool = False,
    hoist_dynamic_allocs: bool = False,
    modify_public_functions: bool = False,
    explain: bool = False,
) -> None:
    """Converts every function that allows it."""
    plan = OutParamPlan(
        program,
        hoist_static=hoist_static_allocs,
        hoist_dynamic=hoist_dynamic_allocs,
        modify_public=modify_public_functions,
    )
    for function, reason in plan.refusals.items() if explain else ():
        print(f"{body_name(function)} keeps its results: {reason}", file=sys.stderr)
    copying = {f for f, conversion in plan.conversions.items() if any(conversion.copies.values())}
    with program.editing():
        _convert(plan, ops, add_result_attr)
    remove_untrue_marks(program, copying)


def _convert(plan: OutParamPlan, ops: BufferOps, add_result_attr: bool) -> None:
    provided: dict[SSAValue, SSAValue] = {}
    for function, conversion in plan.conversions.items():
        _extend_signature(function, conversion, add_result_attr)
        provided |= _rewrite_body(function, conversion, ops)
    for function, conversion in plan.conversions.items():
        for call in plan.callers.calls[function]:
            _rewrite_call(call, conversion, provided, plan.temporaries, ops)
    for function, conversion in plan.conversions.items():
        returned = [op.operands[n] for op in conversion.copies for n in conversion.params]
        remove_results(function, plan.callers.calls[function], conversion.params)
        for buffer in returned:
            _erase_unused_views(buffer)


def _extend_signature(function: Operation, conversion: Conversion, mark: bool) -> None:
    old = attributes_at(function, "res_attrs", len(signature_of(function).outputs))
    marks = {RESULT_ATTRIBUTE: UnitAttr()} if mark else {}
    kept = [
        {name: value for name, value in old[index].data.items() if name not in RESULT_PROMISES}
        for index in conversion.params
    ]
    add_inputs(
        function,
        [param.type for param in conversion.params.values()],
        [DictionaryAttr({**attributes, **marks}) for attributes in kept],
    )


def _rewrite_body(
    function: Operation, conversion: Conversion, ops: BufferOps
) -> dict[SSAValue, SSAValue]:
    """Returns the results of calls that go straight into an out-parameter, and its view."""
    entry = function.regions[0].blocks[0]
    outs = {index: appended(entry, param.type) for index, param in conversion.params.items()}
    for out in outs.values():
        out.name_hint = "out"
    for op, copied in conversion.copies.items():
        ops.point = InsertPoint.before(op)
        for index in copied:
            ops.copy(op.operands[index], outs[index])
        for buffer in conversion.frees[op]:
            ops.insert(memref.DeallocOp.get(buffer))
    provided: dict[SSAValue, SSAValue] = {}
    for root, (index, is_reshaped) in conversion.hoisted.items():
        assert isinstance(op := root.owner, Operation) and isinstance(root.type, MemRefType)
        ops.point = InsertPoint.before(op)
        plain = layouts.identity_type(root.type, root.type.memory_space)
        out = ops.reshape(outs[index], plain) if is_reshaped else outs[index]
        view = ops.cast(out, root.type)
        if has(op, Allocation):
            Rewriter.replace_op(op, [], [view])
        else:
            provided[root] = view
    return provided


def _rewrite_call(
    call: Operation,
    conversion: Conversion,
    provided: dict[SSAValue, SSAValue],
    temporaries: set[SSAValue],
    ops: BufferOps,
) -> None:
    buffers: list[SSAValue] = []
    for index, param in conversion.params.items():
        result = call.results[index]
        ops.point = InsertPoint.before(call)
        buffer = provided[result] if result in provided else _allocate(call, param, ops)
        buffer.name_hint = buffer.name_hint or result.name_hint
        result.replace_all_uses_with(buffer)
        buffers.append(buffer)
        if result in temporaries:
            assert call.parent is not None and call.parent.last_op is not None
            ops.point = InsertPoint.before(call.parent.last_op)
            ops.insert(memref.DeallocOp.get(buffer))
    add_operands(call, buffers)


def _allocate(call: Operation, param: OutParam, ops: BufferOps) -> SSAValue:
    def at_call(size: Size) -> SSAValue:
        if isinstance(size, int):
            return ops.index(size)
        passed = call.operands[size.position]
        return passed if size.dim is None else ops.index(ops.size(passed, size.dim))

    type = param.type
    sizes = [at_call(size) for size, n in zip(param.sizes, type.get_shape()) if n == DYNAMIC_INDEX]
    with ops.aligned_to(param.alignment):
        buffer = ops.allocate_buffer(layouts.identity_type(type, type.memory_space), sizes)
    return ops.cast(buffer, type)


def _erase_unused_views(buffer: SSAValue) -> None:
    views: list[Operation] = []
    while isinstance(shown_part(buffer), WholeView) and defining_op(buffer).parent is not None:
        views.append(defining_op(buffer))
        buffer = viewed(buffer) or buffer
    erase_unused(views)


@dataclass(frozen=True)
class BufferResultsToOutParamsPass(BufferPass):
    """Turns the buffers that functions return into arguments that their callers provide."""

    name = "buffer-results-to-out-params"

    add_result_attr: bool = False
    """Mark each new argument with `bufferize.result`."""
    hoist_static_allocs: bool = False
    """Compute a result of static shape straight into its argument, where it is a new buffer."""
    hoist_dynamic_allocs: bool = False
    """Do the same for a result of dynamic shape, where its sizes follow from arguments."""
    modify_public_functions: bool = False
    """Also change public functions."""
    explain: bool = False
    """Print a line to standard error for each function that keeps its results."""

    def run(self, module: ModuleOp) -> None:
        ops = BufferOps()
        results_to_out_params(
            Program(module),
            ops,
            add_result_attr=self.add_result_attr,
            hoist_static_allocs=self.hoist_static_allocs,
            hoist_dynamic_allocs=self.hoist_dynamic_allocs,
            modify_public_functions=self.modify_public_functions,
            explain=self.explain,
        )
        ops.remove_needless()
