"""Conditions that are often known when compiling, and are built only where they are not."""

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import SSAValue

from xdsl_bufopt.rewriting.buffer_ops import BufferOps

Flag = bool | SSAValue


class FlagOps:
    def __init__(self, ops: BufferOps) -> None:
        self._ops = ops
        self._opposites: dict[SSAValue, SSAValue] = {}

    def value(self, flag: Flag) -> SSAValue:
        if isinstance(flag, bool):
            return self._ops.insert(arith.ConstantOp(IntegerAttr.from_bool(flag))).result
        return flag

    def both(self, first: Flag, second: Flag) -> Flag:
        if isinstance(first, bool):
            return first and second
        if isinstance(second, bool):
            return second and first
        return self._ops.insert(arith.AndIOp(first, second)).result

    def either(self, first: Flag, second: Flag) -> Flag:
        if isinstance(first, bool):
            return first or second
        if isinstance(second, bool):
            return second or first
        return self._ops.insert(arith.OrIOp(first, second)).result

    def negated(self, flag: Flag) -> Flag:
        if isinstance(flag, bool):
            return not flag
        if flag in self._opposites:
            return self._opposites[flag]
        opposite = self._ops.insert(arith.XOrIOp(flag, self.value(True))).result
        self._opposites[opposite] = flag
        return opposite

    def choice(self, condition: SSAValue, first: Flag, second: Flag) -> Flag:
        if first is second:
            return first
        if second is False:
            return self.both(condition, first)
        return self.either(self.both(condition, first), self.both(self.negated(condition), second))

    def same_allocation(self, first: SSAValue, second: SSAValue) -> SSAValue:
        left, right = (
            self._ops.insert(memref.ExtractAlignedPointerAsIndexOp.get(buffer))
            for buffer in (first, second)
        )
        return self._ops.insert(arith.CmpiOp(left, right, "eq")).result
