"""
A twin of each kind of op, which the passes can know only by its traits.

A twin has the operands and properties of its original, so a program is swapped back to be run.
"""

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.rewriter import Rewriter
from xdsl.traits import (
    CallableOpInterface,
    InvocationBounds,
    IsolatedFromAbove,
    IsTerminator,
    Pure,
    RecursiveMemoryEffect,
    RegionBranchOpTrait,
    RegionBranchTerminatorOpTrait,
    RegionSuccessor,
    SymbolOpInterface,
)

import xdsl_bufopt as bufopt


class Calls(bufopt.DirectCall):
    def callee(self, op):
        return op.properties["callee"]


class IsCallable(CallableOpInterface):
    @classmethod
    def get_callable_region(cls, op):
        return op.regions[0]

    @classmethod
    def get_argument_types(cls, op):
        return op.properties["function_type"].inputs.data

    @classmethod
    def get_result_types(cls, op):
        return op.properties["function_type"].outputs.data


class ShowsSlice(bufopt.BufferView):
    def part(self, op):
        return bufopt.Slice.of(op, op.results[0])


class Counts(RegionBranchOpTrait):
    @classmethod
    def successor_regions(cls, op, point):
        return [RegionSuccessor(op.regions[0]), RegionSuccessor(op)]

    @classmethod
    def successor_inputs(cls, op, successor):
        return op.regions[0].block.args[1:] if successor.is_region() else op.results

    @classmethod
    def region_invocation_bounds(cls, op, operands):
        if not all(isinstance(bound, IntegerAttr) for bound in operands[:3]):
            return [InvocationBounds.UNKNOWN]
        trips = len(range(*(bound.value.data for bound in operands[:3])))
        return [InvocationBounds(trips, trips)]


class EntersIfBelow(bufopt.EntryCondition):
    def inputs(self, op):
        return op.operands[:2]

    def build(self, op, target, builder):
        return builder.insert(arith.CmpiOp(*op.operands[:2], "slt")).result


class Chooses(RegionBranchOpTrait):
    @classmethod
    def successor_regions(cls, op, point):
        if not point.is_parent():
            return [RegionSuccessor(op)]
        return [RegionSuccessor(region if region.blocks else op) for region in op.regions]

    @classmethod
    def successor_inputs(cls, op, successor):
        return () if successor.is_region() else op.results

    @classmethod
    def region_invocation_bounds(cls, op, operands):
        if operands[0] is None:
            return [InvocationBounds(0, 1)] * 2
        taken = int(operands[0].value.data != 0)
        return [InvocationBounds(taken, taken), InvocationBounds(1 - taken, 1 - taken)]


class EntersIfTrue(bufopt.EntryCondition):
    def inputs(self, op):
        return op.operands

    def build(self, op, target, builder):
        wanted = builder.insert(arith.ConstantOp(IntegerAttr.from_bool(target is op.regions[0])))
        return builder.insert(arith.CmpiOp(op.operands[0], wanted, "eq")).result


TWINS = {}


def twin(original, *traits):
    fields = {
        "name": "twin." + original.name.partition(".")[2],
        "inputs": var_operand_def(),
        "outputs": var_result_def(),
        "bodies": var_region_def(),
        "traits": traits_def(*traits),
        **{name: opt_prop_def() for name in original.get_irdl_definition().properties},
    }
    TWINS[original] = irdl_op_definition(type(f"Twin{original.__name__}", (IRDLOperation,), fields))
    return TWINS[original]


FreeOp = twin(memref.DeallocOp, bufopt.Deallocation(is_standard=True))
twin(memref.AllocOp, bufopt.Allocation(), bufopt.FreedBy(FreeOp))
twin(memref.SubviewOp, ShowsSlice(keeps_address=True), Pure())
twin(memref.CastOp, bufopt.BufferView(keeps_address=True, whole=bufopt.WholeView.SAME), Pure())
twin(memref.CopyOp, bufopt.BufferCopy())
twin(func.CallOp, Calls())
twin(func.ReturnOp, bufopt.FunctionReturn(), IsTerminator(), bufopt.OperandEffects())
twin(
    func.FuncOp,
    IsCallable(),
    IsolatedFromAbove(),
    SymbolOpInterface(),
    bufopt.StackScope(),
    bufopt.HoldsManyBlocks(),
)
twin(scf.ForOp, Counts(), bufopt.RegionOperands(skip=3), EntersIfBelow(), RecursiveMemoryEffect())
twin(scf.IfOp, Chooses(), bufopt.RegionOperands(skip=1), EntersIfTrue(), RecursiveMemoryEffect())
twin(scf.YieldOp, IsTerminator(), RegionBranchTerminatorOpTrait(), bufopt.RegionOperands(), Pure())


def swap_in(module):
    _swap(module, TWINS)


def swap_out(module):
    _swap(module, {kind: original for original, kind in TWINS.items()})


def _swap(module, kinds):
    for op in [op for op in module.walk() if type(op) in kinds]:
        new = kinds[type(op)].create(
            operands=op.operands,
            result_types=op.result_types,
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(region) for region in op.regions],
        )
        Rewriter.replace_op(op, new)
