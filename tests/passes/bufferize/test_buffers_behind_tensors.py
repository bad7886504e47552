"""The checker cannot tell which writes must reach a given buffer, nor count copies. These do."""

import random

import pytest
from programs.borders import far_buffer_program, given_buffer_program, guarded_size_program
from programs.properties import Line, context, hold, parse, pipeline
from programs.table import IDENTITY, OUT_PARAMS, one_shot

from xdsl_bufopt import check_program

T, M = "tensor<4xi32>", "memref<4xi32>"


def run(text, passes):
    module = parse(text)
    for step in pipeline(passes).passes:
        step.apply(context(), module)
    return str(module)


@pytest.mark.parametrize("seed", range(30))
def test_elimination_leaves_the_same_in_a_given_buffer(seed):
    text = given_buffer_program(random.Random(seed))
    result = check_program(run(text, one_shot(IDENTITY)), run(text, "bufopt"), trials=2)
    assert result.status == "same", f"{result}\n{text}"


def test_a_tile_that_nothing_else_sees_is_computed_in_the_given_buffer():
    text = f"""func.func @f(%m: memref<8xi32>, %x: i32) {{
      %t = bufferization.to_tensor %m restrict writable : memref<8xi32> to tensor<8xi32>
      %e = tensor.empty() : {T}
      %f = linalg.fill ins(%x : i32) outs(%e : {T}) -> {T}
      %r = tensor.insert_slice %f into %t[2] [4] [1] : {T} into tensor<8xi32>
      return
    }}"""
    assert "linalg.fill" in (output := run(text, "bufopt")) and "memref.alloc" not in output


@pytest.mark.parametrize("viewed", ["%m", "%other"])
def test_a_source_that_cannot_partly_overlap_is_copied_once(viewed):
    text = f"""func.func @f(%m: {M}, %other: {M}, %a: {T}, %c: i1) {{
      %t = bufferization.to_tensor {viewed} restrict : {M} to {T}
      %s = arith.select %c, %t, %a : {T}
      bufferization.materialize_in_destination %s in writable %m : ({T}, {M}) -> ()
      return
    }}"""
    assert run(text, "bufopt").count("memref.copy") == 1


def test_a_slice_is_not_freed():
    text = f"""func.func @f(%a: tensor<8xi32>) {{
      %s = tensor.extract_slice %a[2] [4] [1] : tensor<8xi32> to {T}
      bufferization.dealloc_tensor %s : {T}
      return
    }}"""
    assert "memref.dealloc" not in run(text, "bufopt")


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_a_buffer_is_known_behind_a_tensor_from_another_function(seed, reverses):
    hold(Line(far_buffer_program, "bufopt"), far_buffer_program(random.Random(seed), reverses))


def test_a_called_kernel_computes_in_its_destination():
    text = f"""func.func private @kernel(%t: {T}, %m: {M}) {{
      %e = tensor.empty() : {T}
      %r = linalg.add ins(%t, %t : {T}, {T}) outs(%e : {T}) -> {T}
      bufferization.materialize_in_destination %r in restrict writable %m : ({T}, {M}) -> ()
      return
    }}
    func.func @f(%t: {T}, %m: {M}) {{
      func.call @kernel(%t, %m) : ({T}, {M}) -> ()
      return
    }}"""
    assert "memref.alloc" not in (output := run(text, "bufopt")) and "memref.copy" not in output


@pytest.mark.parametrize("seed", range(15))
def test_a_caller_allocates_no_size_ahead_of_its_guard(seed):
    hold(Line(guarded_size_program, OUT_PARAMS), guarded_size_program(random.Random(seed)))
