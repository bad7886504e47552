"""Control flow of `scf.if` and `scf.index_switch`, which run at most one of their regions."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import cast

from xdsl.builder import Builder
from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, i1
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.traits import InvocationBounds, RegionBranchPoint, RegionSuccessor

from xdsl_bufopt.dialects.common.regions import Constants, YieldsToResults, negation
from xdsl_bufopt.dialects.common.trip_counts import NEVER, ONCE, integer
from xdsl_bufopt.interfaces.control_flow import EntryCondition


class ChoiceFlow(YieldsToResults):
    """The op's one operand chooses a region. Choosing one without blocks skips the op."""

    @classmethod
    @abstractmethod
    def chosen(cls, op: Operation, selector: int) -> Region: ...

    @classmethod
    def _candidates(cls, op: Operation, operand: Attribute | None) -> Sequence[Region]:
        selector = integer(operand)
        return op.regions if selector is None else (cls.chosen(op, selector),)

    @classmethod
    def entry_successor_regions(
        cls, op: Operation, operands: Constants
    ) -> Sequence[RegionSuccessor]:
        return [
            RegionSuccessor(op if region.first_block is None else region)
            for region in cls._candidates(op, operands[0])
        ]

    @classmethod
    def successor_regions(
        cls, op: Operation, point: RegionBranchPoint
    ) -> Sequence[RegionSuccessor]:
        if point.is_parent():
            return cls.entry_successor_regions(op, (None,))
        return (RegionSuccessor(op),)

    @classmethod
    def region_invocation_bounds(
        cls, op: Operation, operands: Constants
    ) -> Sequence[InvocationBounds]:
        candidates = cls._candidates(op, operands[0])
        if len(candidates) > 1:
            return [InvocationBounds(0, 1)] * len(op.regions)
        return [ONCE if region is candidates[0] else NEVER for region in op.regions]


class IfFlow(ChoiceFlow):
    @classmethod
    def chosen(cls, op: Operation, selector: int) -> Region:
        return op.regions[0 if selector else 1]


class SwitchFlow(ChoiceFlow):
    @classmethod
    def chosen(cls, op: Operation, selector: int) -> Region:
        return _cases(op).get(selector, op.regions[0])


def _cases(op: Operation) -> dict[int, Region]:
    switch = cast(scf.IndexSwitchOp, op)
    return dict(zip(switch.cases.iter_values(), switch.case_regions, strict=True))


class IfCondition(EntryCondition):
    def inputs(self, op: Operation) -> Sequence[SSAValue]:
        return op.operands

    def build(self, op: Operation, target: Region | int, builder: Builder) -> SSAValue:
        return op.operands[0] if target is op.regions[0] else negation(builder, op.operands[0])


class SwitchCondition(EntryCondition):
    def inputs(self, op: Operation) -> Sequence[SSAValue]:
        return op.operands

    def build(self, op: Operation, target: Region | int, builder: Builder) -> SSAValue:
        from xdsl.dialects import arith

        def compare(predicate: str, case: int) -> SSAValue:
            constant = builder.insert(arith.ConstantOp(IntegerAttr(case, IndexType())))
            return builder.insert(arith.CmpiOp(op.operands[0], constant, predicate)).result

        def both(left: SSAValue, right: SSAValue) -> SSAValue:
            return builder.insert(arith.AndIOp(left, right)).result

        cases = _cases(op)
        if not cases:
            return builder.insert(arith.ConstantOp(IntegerAttr(1, i1))).result
        for case, region in cases.items():
            if region is target:
                return compare("eq", case)
        return reduce(both, (compare("ne", case) for case in cases))
