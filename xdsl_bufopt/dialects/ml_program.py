"""The traits of the ml_program ops, and how they bufferize."""

from collections.abc import Iterable
from typing import cast

from xdsl.dialects import ml_program
from xdsl.dialects.builtin import SymbolRefAttr, TensorType, UnitAttr
from xdsl.ir import Operation, OpResult
from xdsl.traits import EffectInstance, MemoryEffectKind

from xdsl_bufopt.compat.ml_program import ExternAttr, GlobalLoadOp, GlobalStoreOp
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.values import Values
from xdsl_bufopt.interfaces.bufferization import BufferBuilder, Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.effects import BufferEffects, OperandEffects
from xdsl_bufopt.interfaces.globals import AccessesGlobal, DefinesGlobal, Global


class Definition(DefinesGlobal):
    def definition(self, op: Operation) -> Global:
        assert isinstance(op, ml_program.GlobalOp)
        value = UnitAttr() if op.value is None else op.value
        is_extern = isinstance(value, ExternAttr)
        return Global(op.type, op.is_mutable is not None, None if is_extern else value)


class Access(AccessesGlobal, Bufferizable):
    def symbol(self, op: Operation) -> SymbolRefAttr:
        return cast(SymbolRefAttr, op.properties.get("global") or op.properties["global_attr"])

    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.READ_ONLY

    def refusal(self, op: Operation) -> str | None:
        (type,) = (*op.operand_types, *op.result_types)
        if not isinstance(type, TensorType) or not type.has_static_shape():
            return "a global buffer cannot change its size. Give the global a static shape"
        return None

    def rewrite(self, op: Operation, operands: Values, builder: BufferBuilder) -> Values:
        (type,) = (*op.operand_types, *op.result_types)
        buffer = builder.global_buffer(self.symbol(op), type)
        for value in operands:
            builder.copy(value, buffer)
        return [buffer] * len(op.results)


class _LoadEffects(BufferEffects):
    def effects(self, op: Operation) -> Iterable[EffectInstance]:
        return (EffectInstance(MemoryEffectKind.READ),)


TRAITS: TraitTable = {
    ml_program.GlobalOp: [OperandEffects(), Definition()],
    (ml_program.GlobalLoadConstantOp, GlobalLoadOp): [_LoadEffects(), Access()],
    # It states no effects, so that a buffer which it stores escapes.
    GlobalStoreOp: [Access()],
}
