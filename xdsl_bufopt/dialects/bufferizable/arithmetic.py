"""Constants, selects and elementwise ops."""

from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerType,
    TensorType,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.dialects import layouts, linalg
from xdsl_bufopt.dialects.bufferizable.building import (
    Values,
    allocate_sized,
    element_loop,
    model_for,
    sizes_of,
    unranked_refusal,
)
from xdsl_bufopt.dialects.tensor import BitcastOp
from xdsl_bufopt.interfaces.bufferization import (
    BufferBuilder,
    Bufferizable,
    ResultStorage,
    WholeView,
    rebuilt,
)
from xdsl_bufopt.interfaces.buffers import Elementwise, SelectsOperand, is_buffer, is_tensor
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Slice


def model_of(op: Operation) -> Bufferizable | None:
    if (selection := trait_of(op, SelectsOperand)) is not None:
        deciding = (v for n, v in enumerate(op.operands) if n not in selection.candidates)
        if not any(is_tensor(value.type) for value in deciding):
            return _SELECT
    elif not has(op, Elementwise):
        return None
    return _ELEMENTWISE


@model_for(arith.ConstantOp)
class Constant(Bufferizable):
    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.READ_ONLY

    def fill_value(self, result: OpResult) -> SSAValue | Attribute | None:
        value = result.op.properties["value"]
        if not isinstance(value, DenseIntOrFPElementsAttr) or not len(value):
            return None
        # `arith` has no scalar constant with a sign.
        if (element := value.get_element_type()) != _signless(element):
            return None
        # Bytes tell the zeros apart. A NaN might not survive as a Python float.
        data = value.data.data
        if data != data[: len(data) // len(value)] * len(value):
            return None
        first = next(value.iter_values())
        return None if first != first or isinstance(first, tuple) else next(value.iter_attrs())

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        return [builder.constant(op.properties["value"], op.results[0].type)]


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


class ElementLoop(Bufferizable):
    def refusal(self, op: Operation) -> str | None:
        return unranked_refusal(op)

    def scalar_ops(self, op: Operation, elements: Values) -> list[Operation]:
        """The last one gives the results."""
        return [rebuilt(op, elements, [get_element_type_or_self(type) for type in op.result_types])]

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        first = next(value for value in operands if is_buffer(value.type))
        sizes = sizes_of(builder, first)
        outputs = [allocate_sized(builder, type, sizes, first) for type in op.result_types]
        body = element_loop(builder, operands, outputs)
        scalars = self.scalar_ops(op, body.args[: len(operands)])
        body.add_ops([*scalars, linalg.YieldOp(*scalars[-1].results)])
        return outputs


@model_for(BitcastOp)
class Bitcast(ElementLoop):
    def scalar_ops(self, op: Operation, elements: Values) -> list[Operation]:
        """`arith.bitcast` takes no signed or unsigned type, so the sign is changed around it."""
        value, wanted = elements[0], cast(TensorType, op.results[0].type).element_type
        steps: list[Operation] = []
        if value.type != (plain := _signless(value.type)):
            steps.append(UnrealizedConversionCastOp.get([value], [plain]))
        if plain != _signless(wanted) or value.type == wanted == plain:
            steps.append(arith.BitcastOp(steps[-1] if steps else value, _signless(wanted)))
        if wanted != _signless(wanted):
            steps.append(UnrealizedConversionCastOp.get([steps[-1] if steps else value], [wanted]))
        return steps


def _signless(type: Attribute) -> Attribute:
    return IntegerType(type.bitwidth) if isinstance(type, IntegerType) else type


_SELECT, _ELEMENTWISE = Select(), ElementLoop()
