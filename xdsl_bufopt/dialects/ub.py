"""The traits of the ops for undefined behaviour."""

from xdsl.dialects import ub
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, OpResult

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Values, unranked_refusal
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.control_flow import NeverReached
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.slices import shape_of


class Poison(Bufferizable):
    def refusal(self, op: Operation) -> str | None:
        return unranked_refusal(op)

    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.UNDEFINED

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        unknown = shape_of(op.results[0]).count(DYNAMIC_INDEX)
        return [builder.allocate(op.results[0].type, [0] * unknown)]


TRAITS: TraitTable = {ub.PoisonOp: [Poison()], ub.UnreachableOp: [OperandEffects(), NeverReached()]}
