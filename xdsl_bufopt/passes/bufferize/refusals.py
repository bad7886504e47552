"""Finds out whether bufferization will refuse a program, before other steps change that."""

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation

from xdsl_bufopt.analysis.control.edges import edges_from, states_all_edges
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import anchor_of
from xdsl_bufopt.interfaces.buffers import is_tensor, tensor_positions
from xdsl_bufopt.interfaces.functions import FunctionReturn, is_function, signature_of
from xdsl_bufopt.interfaces.globals import AccessesGlobal
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.work import is_asynchronous
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.globals import tensor_global
from xdsl_bufopt.passes.bufferize.rewrite_module import check_copies
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.passes.bufferize.signatures import Signatures
from xdsl_bufopt.passes.bufferize.targets import Target


def has_tensors(op: Operation) -> bool:
    types = [value.type for value in (*op.results, *op.operands)]
    if any(map(is_tensor, types)):
        return True
    types += [type for region in op.regions for block in region.blocks for type in block.arg_types]
    if is_function(op):
        types.append(signature_of(op))
    if found := tensor_global(op):
        types.append(found.type)
    signatures = [type for type in types if isinstance(type, FunctionType)]
    types += [inner for type in signatures for inner in (*type.inputs, *type.outputs)]
    return any(map(is_tensor, types))


def check_bufferizable(program: Program, settings: Settings, target: Target) -> None:
    if any(has_tensors(op) and _is_unusual(op, program) for op in nested_ops(program.module)):
        analysis = TensorAnalysis(program, settings)
        Signatures(analysis, target)
        check_copies(analysis, target)


def _is_unusual(op: Operation, program: Program) -> bool:
    """False for the ordinary ops on tensors, so that most programs are analysed only once."""
    if is_function(op):
        return op.get_attr_or_prop("arg_attrs") is not None
    if has(op, AccessesGlobal) or is_asynchronous(op):
        return True
    if has(op, FunctionReturn) or program.callee(op) is not None:
        return False
    tensors = tensor_positions(op.operands)
    if (model := model_of(op)) is not None:
        is_required = anchor_of(op) is op and any(model.must_be_in_place(op, n) for n in tensors)
        return is_required or bool(model.refusal(op))
    edges = edges_from(op)
    if not edges or any(edge.operands is None for edge in edges):
        return True
    passed = {index for edge in edges for index in edge.operands or ()}
    return not passed.issuperset(tensors) or bool(op.regions) and not states_all_edges(op)
