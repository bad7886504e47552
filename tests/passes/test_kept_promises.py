"""Alignments, addresses and guards that a pass keeps, mostly where the checker cannot see them."""

import pytest
from programs.cases import keeps_meaning
from programs.properties import Line, parse, transform

OUT_PARAMS = "buffer-results-to-out-params{hoist-dynamic-allocs}"


def _transformed(pipeline, text):
    transform(Line(None, pipeline), module := parse(text))
    return str(module)


@pytest.mark.parametrize(("asked", "given"), [(4, 32), (32, 32), (64, 64)])
def test_a_new_buffer_is_aligned_for_its_elements(asked, given):
    text = """
    func.func @main(%v: vector<8xf32>, %i: index) -> tensor<4xvector<8xf32>> {
      %e = tensor.empty() : tensor<4xvector<8xf32>>
      %r = tensor.insert %v into %e[%i] : tensor<4xvector<8xf32>>
      return %r : tensor<4xvector<8xf32>>
    }"""
    output = _transformed(f"one-shot-bufferize{{buffer-alignment={asked}}}", text)
    assert f"alignment = {given} :" in output


def test_a_constant_is_aligned_for_its_elements():
    text = """
    func.func @main(%i: index) -> f64 {
      %t = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
      %x = tensor.extract %t[%i] : tensor<2xf64>
      return %x : f64
    }"""
    assert "alignment = 8 :" in _transformed("one-shot-bufferize{buffer-alignment=1}", text)


@pytest.mark.parametrize(
    "pipeline", ["one-shot-bufferize{bufferize-function-boundaries}", "bufopt"]
)
def test_only_the_tensors_that_reach_a_stated_alignment_get_it(pipeline):
    text = """
    func.func private @take(tensor<4xf32> {llvm.align = 256})
    func.func private @same(%t: tensor<2xf32>) -> tensor<2xf32> {
      return %t : tensor<2xf32>
    }
    func.func @main(%x: f32) -> (tensor<2xf32> {llvm.align = 128}, tensor<3xf32>) {
      %a = tensor.splat %x : tensor<2xf32>
      %b = tensor.splat %x : tensor<3xf32>
      %c = tensor.splat %x : tensor<4xf32>
      func.call @take(%c) : (tensor<4xf32>) -> ()
      %r = func.call @same(%a) : (tensor<2xf32>) -> tensor<2xf32>
      return %r, %b : tensor<2xf32>, tensor<3xf32>
    }"""
    output = _transformed(pipeline, text)
    for size, alignment in [(2, 128), (3, 64), (4, 256)]:
        assert f"{{alignment = {alignment} : i64}} : memref<{size}xf32>" in output


def test_an_out_parameter_is_aligned_for_its_elements():
    text = """
    func.func private @make() -> memref<vector<32xf32>> {
      %a = memref.alloc() : memref<vector<32xf32>>
      return %a : memref<vector<32xf32>>
    }
    func.func @main() {
      %r = func.call @make() : () -> memref<vector<32xf32>>
      return
    }"""
    assert "alignment = 128 :" in _transformed(OUT_PARAMS, text)


def test_the_copy_of_a_result_has_the_promised_alignment():
    text = """
    func.func @main(%a: memref<4xf32> {llvm.align = 128}) -> (memref<4xf32> {llvm.align = 128}) {
      return %a : memref<4xf32>
    }"""
    assert "alignment = 128 :" in _transformed("buffer-deallocation-pipeline", text)


def test_an_out_parameter_does_not_claim_what_its_result_promised():
    text = """
    func.func private @make(memref<4xf32>) -> memref<4xf32>
    func.func private @pass_on(%a: memref<4xf32>) -> (memref<4xf32> {llvm.align = 128, my.mark}) {
      %r = func.call @make(%a) : (memref<4xf32>) -> memref<4xf32>
      return %r : memref<4xf32>
    }"""
    assert "%out: memref<4xf32> {my.mark}" in _transformed(OUT_PARAMS, text)


def test_a_size_stays_behind_the_cycle_that_guards_it():
    text = """
    func.func private @make(%n: index, %is_negative: i1) -> memref<?xf32> {
      cf.cond_br %is_negative, ^halt, ^go
    ^halt:
      cf.br ^halt
    ^go:
      %a = memref.alloc(%n) : memref<?xf32>
      return %a : memref<?xf32>
    }"""
    assert "%out" not in _transformed(OUT_PARAMS, text)


def test_a_buffer_keeps_its_size_before_the_cycle_that_guards_its_cast():
    text = """
    func.func private @make(%n: index, %is_other: i1, %x: f32) -> memref<4xf32> {
      %a = memref.alloc(%n) : memref<?xf32>
      linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
      cf.cond_br %is_other, ^halt, ^go
    ^halt:
      cf.br ^halt
    ^go:
      %r = memref.cast %a : memref<?xf32> to memref<4xf32>
      return %r : memref<4xf32>
    }"""
    assert "memref.alloc(%n)" in _transformed(OUT_PARAMS, text)


def test_a_placed_buffer_is_not_written_while_its_address_is_in_use():
    text = """
    func.func @main(%x: i32, %y: i32) -> (i32, i32) {
      CONSTANTS %kept = memref.alloc() : BUF
      %other = memref.alloc() : memref<2x2xi32>
      linalg.fill ins(%y : i32) outs(%other : memref<2x2xi32>)
      %e = tensor.empty() : tensor<4xi32>
      %a = linalg.fill ins(%x : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
      %w = memref.load %other[%c0, %c0] : memref<2x2xi32>
      bufferization.materialize_in_destination %a in writable %kept : (tensor<4xi32>, BUF) -> ()
      %v = memref.load %kept[%c0] : BUF
      return %v, %w : i32, i32
    }"""
    output = keeps_meaning("plan-static-memory{arena=none},bufopt", text)
    assert output.count("bufopt.offset = 0 ") == 2


def test_a_buffer_that_moves_to_the_stack_gives_up_its_address():
    text = """
    func.func @main(%x: i32) -> i32 {
      %a = memref.alloc() {bufopt.offset = 64, my.mark} : memref<i32>
      memref.store %x, %a[] : memref<i32>
      %v = memref.load %a[] : memref<i32>
      return %v : i32
    }"""
    assert "memref.alloca() {my.mark} :" in _transformed("promote-buffers-to-stack", text)


@pytest.mark.parametrize("pipeline", ["drop-equivalent-buffer-results", OUT_PARAMS])
def test_an_argument_is_not_said_to_be_returned_once_the_result_has_gone(pipeline):
    text = """
    func.func private @same(%a: memref<i32> {llvm.returned, my.mark}) -> memref<i32> {
      return %a : memref<i32>
    }
    func.func @main(%a: memref<i32> {llvm.returned}) -> memref<i32> {
      %r = "func.call"(%a) <{callee = @same, arg_attrs = [{llvm.returned}]}>
        : (memref<i32>) -> memref<i32>
      return %a : memref<i32>
    }"""
    callee, caller = _transformed(pipeline, text).split("@main")
    assert "{my.mark}" in callee and "llvm.returned" not in callee
    assert caller.count("llvm.returned") == 1
