"""
No op of xDSL's that can have a buffer or a region is trusted unread.

If an upgrade of xDSL fails a test here, read the op's definition in MLIR before listing it. A new
op in a dialect that we complete also changes the page of ops, which has its own test.
"""

from functools import cache
from inspect import isabstract

import pytest
from xdsl.context import Context
from xdsl.dialects import get_all_dialects, stencil, test
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType, f32, i32
from xdsl.ir import Block, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, traits_def
from xdsl.traits import (
    CallableOpInterface,
    IsolatedFromAbove,
    MemoryEffect,
    Pure,
    RegionBranchOpTrait,
    RegionBranchTerminatorOpTrait,
)

from xdsl_bufopt import BufoptPass, ControlFlowSinkPass, dialects
from xdsl_bufopt.interfaces.effects import BufferEffects, own_effects
from xdsl_bufopt.interfaces.trust import CONFIRMED, REFUTED

BUFFER = MemRefType(f32, [4])


@cache
def xdsl_ops():
    ours = (*dialects.NAMES, *dialects.DESCRIBED_NAMES)
    loaded = [dialects.load(n) if n in ours else load() for n, load in get_all_dialects().items()]
    ops = (op for dialect in loaded for op in dialect.operations if not isabstract(op))
    return [op for op in ops if issubclass(op, IRDLOperation) and op.__module__.startswith("xdsl.")]


def taking(op, type):
    return op.create(operands=Block(arg_types=[type]).args)


@pytest.mark.parametrize(
    "build",
    [
        lambda op: taking(op, BUFFER),
        lambda op: taking(op, UnrankedMemRefType.from_type(f32)),
        lambda op: op.create(result_types=[BUFFER]),
        lambda op: op.create(regions=[Region(Block())]),
    ],
    ids=["operand", "unranked operand", "result", "region"],
)
def test_only_ops_that_were_read_have_known_effects(build):
    # Every op is tried, since xDSL's constraints on types cannot be enumerated.
    undescribed = [op for op in xdsl_ops() if not op.has_trait(BufferEffects)]
    unread = [op for op in undescribed if op.name not in CONFIRMED]
    assert sum(op.has_trait(MemoryEffect) for op in unread) > 500
    assert [op.name for op in unread if own_effects(build(op)) is not None] == []


def test_each_listed_op_exists_and_states_effects():
    stating = {op.name for op in xdsl_ops() if op.has_trait(MemoryEffect)}
    assert (CONFIRMED | REFUTED) - stating == set()


def test_a_confirmed_op_still_says_what_was_read():
    kinds = ("NoMemoryEffect", "Pure", "RecursiveMemoryEffect", "BodyEffects")
    others = {
        op.name: names
        for op in xdsl_ops()
        if op.name in CONFIRMED
        if (names := {type(t).__name__ for t in op.get_traits_of_type(MemoryEffect)} - {*kinds})
    }
    assert others == {
        "test.op_with_memread": {"MemoryReadEffect"},
        "test.op_with_memwrite": {"MemoryWriteEffect"},
    }


def with_trait_from_xdsl(kind):
    """The ops whose trait of this kind is not one that a table of ours defines."""
    return {
        op.name
        for op in xdsl_ops()
        if any(type(trait).__module__.startswith("xdsl.") for trait in op.get_traits_of_type(kind))
    }


def test_every_claim_about_control_flow_was_read():
    assert with_trait_from_xdsl(RegionBranchOpTrait) == {"test.region_branch_op"}
    assert with_trait_from_xdsl(RegionBranchTerminatorOpTrait) == {
        "affine.yield",
        "memref.alloca_scope.return",
        "scf.condition",
        "scf.reduce",
        "scf.yield",
        "test.region_branch_terminator",
    }


def test_every_callable_op_was_read_and_is_a_function():
    callable_ = with_trait_from_xdsl(CallableOpInterface)
    assert callable_ == {
        "arm_func.func",
        "func.func",
        "pdl_interp.func",
        "riscv_func.func",
        "transform.named_sequence",
        "x86_func.func",
    }
    assert callable_ <= with_trait_from_xdsl(IsolatedFromAbove)


def test_whose_word_is_taken():
    @irdl_op_definition
    class Peek(IRDLOperation):
        name = "mine.peek"
        buffer = operand_def()
        traits = traits_def(Pure())

    assert own_effects(taking(Peek, BUFFER)) == []
    assert own_effects(taking(test.TestPureOp, BUFFER)) == []
    assert own_effects(taking(stencil.StoreResultOp, i32)) == []
    assert own_effects(taking(stencil.StoreResultOp, BUFFER)) is None
    assert own_effects(taking(stencil.AccessOp, i32)) is None


def test_a_collective_stays_outside_a_condition(parse):
    text = """
    shard.grid @grid(shape = 2)
    func.func @f(%c: i1, %t: tensor<4xf32>) {
      %sum = shard.all_reduce %t on @grid : tensor<4xf32> -> tensor<4xf32>
      scf.if %c { "test.op"(%sum) : (tensor<4xf32>) -> () }
      return
    }"""
    ControlFlowSinkPass().apply(Context(), module := parse(text))
    assert str(module) == str(parse(text))


def test_a_system_call_is_not_dead(parse):
    module = parse("func.func @f() { riscv.ecall\n func.return }")
    BufoptPass().apply(Context(), module)
    assert "riscv.ecall" in str(module)
