"""Buffers that are surely an earlier one, with its sizes and layout, whatever their type."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import memref
from xdsl.ir import OpResult, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.webs import Web, Webs
from xdsl_bufopt.interfaces.buffers import SelectsOperand, is_buffer
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.support.graphs import representatives


def originals(body: Body, known: Mapping[SSAValue, SSAValue]) -> dict[SSAValue, SSAValue]:
    """
    Maps each buffer to the earliest that it surely is, through casts, selects, branches, loops
    and the pairs in `known`. An original that is defined in a loop may be of another iteration.
    """
    webs = Webs(body, is_buffer)

    def inputs(node: SSAValue | Web) -> Sequence[SSAValue | Web]:
        if isinstance(node, Web):
            return [slot.value for slot in node.slots]
        if node in known:
            return [known[node]]
        if (web := webs.of_value.get(node)) is not None:
            return [web] if web.is_complete else []
        if not isinstance(node, OpResult):
            return []
        if isinstance(node.op, memref.CastOp):
            return [node.op.operands[0]]
        selection = trait_of(node.op, SelectsOperand)
        return [node.op.operands[n] for n in selection.candidates] if selection else []

    values: list[SSAValue] = [argument for block in body.places for argument in block.args]
    values += [result for op in body.ops for result in op.results]
    buffers = [value for value in values if is_buffer(value.type)]
    found = representatives(buffers, inputs)
    return {v: first if isinstance(first := found[v], SSAValue) else v for v in buffers}
