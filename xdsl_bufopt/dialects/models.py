"""How any op bufferizes. Importing this readies the dialects whose ops the models build."""

from functools import cache

from xdsl.ir import Operation, OpResult

from xdsl_bufopt import dialects
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.building import ElementLoop
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.interfaces.bufferization import (
    BufferBuilder,
    Bufferizable,
    DestinationModel,
    StructuredModel,
    rebuilt,
)
from xdsl_bufopt.interfaces.buffers import Elementwise, SelectsOperand, is_buffer, is_tensor
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured

for _name in ("arith", "bufferization", "memref", "scf", "tensor"):
    dialects.load(_name)
# These import the dialects above, which a program that is only read should not wait for.
for _module in ("tensor.elements", "tensor.views"):
    dialects.attach(_module)
dialects.attach_with("linalg", "linalg.packing")


def model_of(op: Operation) -> Bufferizable | None:
    """The op's own trait, or what follows from its other traits."""
    if (model := trait_of(op, Bufferizable)) is not None:
        return model
    if (style := trait_of(op, DestinationStyle)) is not None:
        return _destination_model(style) if _returns_its_destinations(op, style) else None
    if (selection := trait_of(op, SelectsOperand)) is not None:
        deciding = (v for n, v in enumerate(op.operands) if n not in selection.candidates)
        return _ELEMENTWISE if any(is_tensor(value.type) for value in deciding) else _SELECT
    return _ELEMENTWISE if has(op, Elementwise) else None


def _returns_its_destinations(op: Operation, style: DestinationStyle) -> bool:
    """False if the trait is on an op that it does not describe, such as a send."""
    unreturned = style.inits(op)[len(op.results) :]
    return not any(n < 0 or is_tensor(op.operands[n].type) for n in unreturned)


@cache
def _destination_model(style: DestinationStyle) -> Bufferizable:
    return StructuredModel(style) if isinstance(style, Structured) else DestinationModel(style)


class Select(Bufferizable):
    def reads(self, op: Operation, index: int) -> bool:
        return False

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        return op.results[0]

    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        return WholeView.SAME

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        buffers = [value for value in operands if is_buffer(value.type)]
        type = layouts.common_type(map(layouts.type_of, buffers), op.results[0].type)
        alike = [builder.convert(v, type) if v in buffers else v for v in operands]
        return builder.insert(rebuilt(op, alike, [type])).results


_SELECT, _ELEMENTWISE = Select(), ElementLoop()
