"""Deallocation and `bufopt` from Python: meaning, users' ops, refusals and hooks."""

from collections import Counter

import pytest
from folders import FILECHECK
from toy_dialect import TOY
from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.parser import Parser

from xdsl_bufopt import (
    BufferDeallocationPass,
    BufoptPass,
    VerifyDominancePass,
    check_program,
    register,
)
from xdsl_bufopt.support.errors import BufoptError

LIT_TESTS = FILECHECK / "passes"
FREE = "buffer-deallocation-pipeline"
LENDING = f"{FREE}{{private-function-dynamic-ownership}}"


def run(step, module):
    step.apply(Context(), module)
    module.verify()
    VerifyDominancePass().apply(Context(), module)
    return Counter(
        op.callee.string_value() if isinstance(op, func.CallOp) else op.name for op in module.walk()
    )


@pytest.mark.parametrize("pipeline", [FREE, f"{LENDING},{FREE}", "bufopt"])
@pytest.mark.parametrize("name", ["deallocate/control-flow", "deallocate/functions", "bufopt"])
def test_the_lit_programs_keep_their_meaning_and_do_not_leak(name, pipeline):
    text = (LIT_TESTS / f"{name}.mlir").read_text()
    tensors_stay = name == "bufopt" and pipeline != "bufopt"
    result = check_program(text, pipeline=pipeline, trials=6, no_leaks=not tensors_stay)
    assert result.status == "same", result


def test_ownership_passes_through_a_users_loop():
    ctx = register(Context())
    ctx.load_dialect(TOY)
    text = """
    func.func @f(%io: memref<4xf32>) {
      %last = "toy.repeat"(%io) ({
      ^bb0(%old: memref<4xf32>):
        %new = memref.alloc() : memref<4xf32>
        memref.copy %old, %new : memref<4xf32> to memref<4xf32>
        "toy.end"(%new) : (memref<4xf32>) -> ()
      }) : (memref<4xf32>) -> memref<4xf32>
      memref.copy %last, %io : memref<4xf32> to memref<4xf32>
      return
    }"""
    module = Parser(ctx, text).parse_module()
    run(BufferDeallocationPass(), module)
    frees = [op for op in module.walk() if isinstance(op, memref.DeallocOp)]
    assert [op.memref.name_hint for op in frees] == ["old", "last"]
    for op in frees:
        assert op.parent_op().cond.owner is op.memref.owner


def test_a_refused_program_is_unchanged(parse):
    text = """
    func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {
      %dead = tensor.empty() : tensor<4xf32>
      %r = "other.op"(%t) : (tensor<4xf32>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    module = parse(text, allow_unregistered=True)
    before = str(module)
    with pytest.raises(BufoptError, match="other.op"):
        run(BufoptPass(), module)
    assert str(module) == before
    assert run(BufoptPass(allow_unknown_ops=True), module)["bufferization.to_tensor"] == 1


MIXED = """
func.func private @get() -> memref<4xf32>
func.func private @put(memref<4xf32>)
func.func private @move(memref<4xf32>, memref<4xf32>)
func.func @f(%t: tensor<4xf32>, %v: f32, %i: index) -> (tensor<4xf32>, f32, f32) {
  %own = memref.alloc() : memref<4xf32>
  memref.store %v, %own[%i] : memref<4xf32>
  %changed = tensor.insert %v into %t[%i] : tensor<4xf32>
  // The index depends on the update, so the read cannot move above it.
  %new = tensor.extract %changed[%i] : tensor<4xf32>
  %is_same = arith.cmpf oeq, %new, %v : f32
  %c0 = arith.constant 0 : index
  %j = arith.select %is_same, %i, %c0 : index
  %old = tensor.extract %t[%j] : tensor<4xf32>
  %mine = memref.load %own[%i] : memref<4xf32>
  return %changed, %old, %mine : tensor<4xf32>, f32, f32
}"""


def test_the_hooks_free_only_what_they_allocate(parse):
    step = BufoptPass(
        allocate=lambda builder, type, *_: builder.insert(func.CallOp("get", [], [type])).res[0],
        deallocate=lambda builder, buffer: builder.insert(func.CallOp("put", [buffer], [])),
        copy=lambda builder, *buffers: builder.insert(func.CallOp("move", buffers, [])),
    )
    counts = run(step, parse(MIXED))
    assert (counts["get"], counts["put"], counts["move"]) == (2, 1, 1)
    assert not counts.keys() & {"memref.alloc", "memref.dealloc", "memref.copy"}


def test_a_result_leaves_the_stack_of_a_hook(parse):
    def on_stack(builder, type, sizes, alignment):
        alloca = memref.AllocaOp.build(operands=[sizes, []], result_types=[type])
        return builder.insert(alloca).memref

    module = parse(MIXED)
    assert run(BufoptPass(allocate=on_stack), module)["memref.alloca"] == 1
    assert check_program(MIXED, str(module), no_leaks=True).status == "same"


def test_the_default_memory_space_is_for_tensors(parse):
    module, space = parse(MIXED), IntegerAttr(3, i64)
    run(BufoptPass(default_memory_space=space), module)
    allocations = [op for op in module.walk() if isinstance(op, memref.AllocOp)]
    assert [op.memref.type.memory_space == space for op in allocations] == [False, True]
