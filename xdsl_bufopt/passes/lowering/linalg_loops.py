"""Lowers the ops of linalg on buffers to loops, in the order in which each op lists them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, MemRefType, ModuleOp, TensorType
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.walk import nested_ops, ops_in
from xdsl_bufopt.compat.linalg.scalars import cast_op, element_type
from xdsl_bufopt.compat.linalg.unstructured import SoftmaxOp
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.values import signless
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.control_flow import AffineOperands
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index, shape_of
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.passes.lowering.affine import is_lowerable, lower_affine
from xdsl_bufopt.passes.lowering.emitter import Emitter, Values
from xdsl_bufopt.rewriting.base import BufferPass


def lower_linalg(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if op.results or any(isinstance(type, TensorType) for type in op.operand_types):
            continue
        if (structured := trait_of(op, Structured)) is not None:
            _lower_nest(emit, op, structured)
        elif isinstance(op, SoftmaxOp):
            _lower_softmax(emit, op)
    emit.remove_needless()


def _extent_sources(op: Operation, maps: Sequence[AffineMap]) -> dict[int, tuple[SSAValue, int]]:
    """For each loop, a dimension that it runs over, and a static one if there is one."""
    found: dict[int, tuple[SSAValue, int]] = {}
    for operand, map in zip(op.operands, maps):
        for dim, result in enumerate(map.results):
            if isinstance(result, AffineDimExpr):
                if result.position not in found or shape_of(operand)[dim] >= 0:
                    found[result.position] = operand, dim
    return found


def _free_of_symbols(op: Operation) -> bool:
    """
    `linalg.index` is an affine symbol, and the counter that replaces it is not. So this lowers the
    affine ops that may need it to be one, and returns whether it could.
    """
    if not any(isinstance(inner, IndexOp) for inner in ops_in(op.regions[0].block)):
        return True
    affine = [inner for inner in nested_ops(op) if has(inner, AffineOperands)]
    # Affine arithmetic takes any index.
    if not any(inner.regions or any(map(is_buffer, inner.operand_types)) for inner in affine):
        return True
    if can_lower := all(map(is_lowerable, affine)):
        lower_affine(op)
    return can_lower


def _hidden_casts(op: Operation, structured: Structured) -> dict[int, type[Operation]] | None:
    """
    By output, the conversions that the body leaves out, as that of xDSL's fill does. `None` if
    `arith` lacks one of them.
    """
    casts: dict[int, type[Operation]] = {}
    end = op.regions[0].block.last_op
    for n, value in zip(structured.inits(op), end.operands if end else ()):
        if value.type != (wanted := element_type(op.operands[n].type)):
            kind = cast_op(value.type, wanted, unsigned=False)
            if kind is None or any(type != signless(type) for type in (value.type, wanted)):
                return None
            casts[n] = kind
    return casts


def _lower_nest(emit: Emitter, op: Operation, structured: Structured) -> None:
    maps, block = structured.indexing_maps(op), op.regions[0].block
    sources = _extent_sources(op, maps)
    if not maps or len(sources) < maps[0].num_dims:
        return
    if (casts := _hidden_casts(op, structured)) is None or not _free_of_symbols(op):
        return

    def body(counters: Values) -> None:
        for inner in ops_in(block):
            if isinstance(inner, IndexOp):
                emit.replace(inner, [counters[inner.dim.value.data]])
        for operand, map, argument in zip(op.operands, maps, structured.body_arguments(op)):
            if argument is not None and argument.first_use:
                if isinstance(operand.type, MemRefType):
                    operand = emit.load(operand, emit.apply(map, counters))
                    operand.name_hint = argument.name_hint
                argument.replace_all_uses_with(operand)
        for n, value in zip(structured.inits(op), emit.inline(block, ())):
            if n in casts:
                types = [element_type(op.operands[n].type)]
                value = emit.value(casts[n].create(operands=[value], result_types=types))
            emit.store(value, op.operands[n], emit.apply(maps[n], counters))

    emit.before(op)
    emit.each_index([emit.size(*sources[loop]) for loop in range(len(sources))], body)
    emit.replace(op)


def _lower_softmax(emit: Emitter, op: SoftmaxOp) -> None:
    source, target = op.operands
    element, axis = layouts.type_of(source).element_type, op.dimension.value.data
    if not isinstance(element, AnyFloat) or element != layouts.type_of(target).element_type:
        return
    dialects.load("math")
    emit.before(op)
    sizes = emit.sizes(source)
    along = [(0, sizes.pop(axis), 1)]
    lowest, zero = (emit.float_constant(x, element) for x in (-inf, 0.0))

    def row(outer: Values) -> None:
        def at(counter: Values) -> list[Index]:
            return [*outer[:axis], *counter, *outer[axis:]]

        def highest(counter: Values, peak: Values) -> Values:
            return [emit.value(arith.MaximumfOp(peak[0], emit.load(source, at(counter))))]

        def exponentiate(peak: SSAValue, counter: Values, total: Values) -> Values:
            shifted = emit.value(arith.SubfOp(emit.load(source, at(counter)), peak))
            emit.store(power := emit.value(math.ExpOp(shifted)), target, at(counter))
            return [emit.value(arith.AddfOp(total[0], power))]

        def divide(total: SSAValue, counter: Values, _: Values) -> None:
            share = emit.value(arith.DivfOp(emit.load(target, at(counter)), total))
            emit.store(share, target, at(counter))

        (peak,) = emit.loops(along, highest, [lowest])
        (total,) = emit.loops(along, partial(exponentiate, peak), [zero])
        emit.loops(along, partial(divide, total))

    emit.each_index(sizes, row)
    emit.replace(op)


@dataclass(frozen=True)
class ConvertLinalgToLoopsPass(BufferPass):
    """Lowers the ops of linalg on buffers to `scf.for`. Those on tensors stay."""

    name = "convert-linalg-to-loops"

    def run(self, module: ModuleOp) -> None:
        lower_linalg(module)
