"""A temporary lives at the other end of its copy only where nothing can tell."""

import pytest
from programs.destination_scenes import LINES, SCENES, variants
from programs.properties import hold, parse, transform
from xdsl.dialects import func, llvm, memref
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, traits_def
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind

(BUFOPT,) = LINES
BY_NAME = {scene.__name__.strip("_"): scene for scene in SCENES}


def copies_left(module):
    transform(BUFOPT, module)
    return sum(isinstance(op, memref.CopyOp) for op in module.walk())


@pytest.mark.parametrize("name", BY_NAME)
def test_a_scene_keeps_its_meaning(name):
    for text in variants(BY_NAME[name]):
        hold(BUFOPT, text)


@pytest.mark.parametrize("name", ["vague_parameter", "reach_past_a_view", "free_through_a_view"])
def test_only_the_hazard_keeps_the_copy(name):
    assert [copies_left(parse(text)) for text in variants(BY_NAME[name])] == [1, 0]


def test_the_address_of_a_view_leads_to_the_whole_buffer():
    assert {copies_left(parse(text)) for text in variants(BY_NAME["address"])} == {1}


@pytest.mark.parametrize("bound, copies", [("%size", 1), ("4", 0)])
def test_the_size_of_a_temporary_stays_an_affine_symbol(bound, copies):
    text = f"""
    func.func @main(%x: i32, %m: memref<8xi32>, %n: index, %sizes: memref<2xindex>) {{
      %c0 = arith.constant 0 : index
      affine.for %i = 0 to 2 {{
        %loaded = affine.load %sizes[%i] : memref<2xindex>
        %d = memref.subview %m[0] [%loaded] [1] : memref<8xi32> to memref<?xi32, strided<[1]>>
        %t = memref.alloc(%n) : memref<?xi32>
        %size = memref.dim %t, %c0 : memref<?xi32>
        affine.for %j = 0 to {bound} {{
          affine.store %x, %t[%j] : memref<?xi32>
        }}
        memref.copy %t, %d : memref<?xi32> to memref<?xi32, strided<[1]>>
      }}
      return
    }}"""
    assert copies_left(parse(text)) == copies


class WritesThroughItsOperand(MemoryEffect):
    @classmethod
    def get_effects(cls, op):
        return {EffectInstance(MemoryEffectKind.WRITE, op.operands[0])}


@irdl_op_definition
class ClearOp(IRDLOperation):
    name = "own.clear"
    pointer = operand_def(llvm.LLVMPointerType)
    traits = traits_def(WritesThroughItsOperand())


@pytest.mark.parametrize("clears", [False, True])
def test_an_effect_on_a_pointer_may_be_one_on_the_source(clears):
    module = parse("""
    func.func @main(%m: memref<4xi32>, %i: index, %pointer: !llvm.ptr) -> i32 {
      %t = memref.alloc() : memref<4xi32>
      memref.copy %m, %t : memref<4xi32> to memref<4xi32>
      %y = memref.load %t[%i] : memref<4xi32>
      return %y : i32
    }""")
    if clears:
        (main,) = (op for op in module.walk() if isinstance(op, func.FuncOp))
        (load,) = (op for op in module.walk() if isinstance(op, memref.LoadOp))
        Rewriter.insert_op(ClearOp(operands=[main.args[2]]), InsertPoint.before(load))
    assert copies_left(module) == clears
