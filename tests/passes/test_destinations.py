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


def test_no_write_passes_the_assertion_that_makes_its_buffer_valid():
    # The checker runs on after a use after free, and then stops at the assertion as it should.
    assert {copies_left(parse(text)) for text in variants(BY_NAME["guarded_home"])} == {1}


@pytest.mark.parametrize("free", ["", "memref.dealloc %o : memref<4xi32>"])
def test_a_write_to_a_plain_allocation_passes_an_assertion(free):
    text = f"""
    func.func @main(%x: i32, %p: i1, %i: index) -> i32 {{
      %o = memref.alloc() : memref<4xi32>
      %t = memref.alloc() : memref<4xi32>
      linalg.fill ins(%x : i32) outs(%t : memref<4xi32>)
      cf.assert %p, "guard"
      memref.copy %t, %o : memref<4xi32> to memref<4xi32>
      %y = memref.load %o[%i] : memref<4xi32>
      {free}
      return %y : i32
    }}"""
    assert copies_left(parse(text)) == 0


def test_a_vector_load_gets_no_strided_buffer():
    # The checker follows any strides, but MLIR wants the last one to be 1.
    vector_load, _ = variants(BY_NAME["needs_its_layout"])
    assert copies_left(parse(vector_load)) == 1


@pytest.mark.parametrize("alignment, copies", [(64, 1), (4, 0)])
def test_a_callee_gets_the_alignment_that_it_states(alignment, copies):
    text = f"""
    func.func private @fill(%a: memref<4xi32> {{llvm.align = {alignment} : i64}}, %x: i32) {{
      linalg.fill ins(%x : i32) outs(%a : memref<4xi32>)
      return
    }}
    func.func @main(%x: i32) -> memref<4xi32> {{
      %o = memref.alloc() : memref<4xi32>
      %t = memref.alloc() {{alignment = 64}} : memref<4xi32>
      func.call @fill(%t, %x) : (memref<4xi32>, i32) -> ()
      memref.copy %t, %o : memref<4xi32> to memref<4xi32>
      return %o : memref<4xi32>
    }}"""
    assert copies_left(parse(text)) == copies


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


@pytest.mark.parametrize(("guard", "copies"), [("", 0), ('cf.assert %p, "k is poison"', 1)])
def test_no_write_through_a_selection_passes_an_assertion(guard, copies):
    text = f"""
    func.func @main(%x: i32, %p: i1, %k: i1, %i: index) -> i32 {{
      %a = memref.alloc() : memref<4xi32>
      %b = memref.alloc() : memref<4xi32>
      %o = arith.select %k, %a, %b : memref<4xi32>
      %t = memref.alloc() : memref<4xi32>
      linalg.fill ins(%x : i32) outs(%t : memref<4xi32>)
      {guard}
      memref.copy %t, %o : memref<4xi32> to memref<4xi32>
      %y = memref.load %o[%i] : memref<4xi32>
      return %y : i32
    }}"""
    assert copies_left(parse(text)) == copies
