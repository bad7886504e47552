"""
Computes a tensor that is about to be padded straight into the interior of the padded one.

That spares a copy, but the border then lives as long as the interior. So it is done only where
the function's peak does not rise.
"""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, ShapedType, i32, i64
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects.common.building import linalg_ops
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import EmptyTensor
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import integers, shape_of
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.passes.bufferize.pressure import Change, Pressure


def pad_in_place(program: Program) -> None:
    program.edit_each(_pad_in_place)


def _pad_in_place(body: Body) -> bool:
    pads = [op for op in body.ops if isinstance(op, tensor.PadOp)]
    # No source is found twice, since a second pad would be another kind of user.
    if not (found := [(pad, site) for pad in pads if (site := _destination(body, pad))]):
        return False
    pressure = Pressure(body)
    for pad, (producer, index) in found:
        if pressure.admit(*_changes(body, pressure, pad, producer)):
            _rewrite(pad, producer, index)
    return True


def _padding(pad: tensor.PadOp) -> SSAValue | None:
    block = pad.regions[0].block
    if (last := block.last_op) is None or last is not block.first_op:
        return None
    value = last.operands[0]
    return None if value.owner is block or isinstance(value.type, ShapedType) else value


def _destination(body: Body, pad: tensor.PadOp) -> tuple[Operation, int] | None:
    """The empty tensor that the pad's source overwrites, as an op and an operand index."""
    source, value = pad.source, _padding(pad)
    if value is None or len(pad.operands) > 1 or not isinstance(source, OpResult):
        return None
    # The program asks for the copy, to pack the data or to bring it nearer.
    if pad.nofold is not None:
        return None
    producer, shapes = source.op, (*shape_of(source), *shape_of(pad.result))
    structured, model = trait_of(producer, Structured), model_of(producer)
    if not structured or not model or producer.parent is not pad.parent or DYNAMIC_INDEX in shapes:
        return None
    if 0 in shapes or min((*integers(pad.static_low), *integers(pad.static_high)), default=0) < 0:
        return None
    if isinstance(value, OpResult) and body.position[value.op] >= body.position[producer]:
        return None
    # Any other user might need a contiguous buffer, or write to it, and so bring the copy back.
    if not all(use.operation is pad or _is_input(use.operation, use.index) for use in source.uses):
        return None
    index = structured.inits(producer)[source.index]
    is_empty = has(defining_op(producer.operands[index]), EmptyTensor)
    return (producer, index) if is_empty and not model.reads(producer, index) else None


def _changes(
    body: Body, pressure: Pressure, pad: tensor.PadOp, producer: Operation
) -> list[Change]:
    """The padded tensor replaces its source, and so lives for as long as either did."""
    source, padded = pad.source, pad.result
    source_size, padded_size = static_bytes(source.type) or 0, static_bytes(padded.type) or 0
    source_stop, padded_stop = pressure.ends[source], pressure.ends[padded]
    start = body.position[producer]
    return [
        # An input that the producer would have overwritten is still there while it runs.
        Change(start + (source in pressure.overwriting), source_stop, -source_size),
        Change(start, body.position[pad], padded_size),
        Change(padded_stop, source_stop, padded_size),
    ]


def _is_input(op: Operation, index: int) -> bool:
    structured = trait_of(op, Structured)
    return structured is not None and index not in structured.inits(op)


def _rewrite(pad: tensor.PadOp, producer: Operation, index: int) -> None:
    source, value, type = pad.source, _padding(pad), pad.result.type
    assert value is not None
    shape = shape_of(source)

    def interior(*segments: int) -> dict[str, Attribute]:
        return {
            "static_offsets": pad.static_low,
            "static_sizes": DenseArrayBase.from_list(i64, shape),
            "static_strides": DenseArrayBase.from_list(i64, [1] * len(shape)),
            "operandSegmentSizes": DenseArrayBase.from_list(i32, [*segments, 0, 0, 0]),
        }

    empty = tensor.EmptyOp([], type)
    border = linalg_ops().FillOp([value], empty.results)
    part = tensor.ExtractSliceOp.create(
        operands=border.results, result_types=[source.type], properties=interior(1)
    )
    Rewriter.insert_op([empty, border, part], InsertPoint.before(producer))
    producer.operands[index] = part.result
    padded = tensor.InsertSliceOp.create(
        operands=[source, *border.results], result_types=[type], properties=interior(1, 1)
    )
    Rewriter.replace_op(pad, padded)
