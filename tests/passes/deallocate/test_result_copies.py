"""Results that a caller could tell from a copy, and layouts that are hard to copy."""

import pytest
from xdsl.context import Context

from xdsl_bufopt import BufferDeallocationPass, BufoptPass, check_program

ANY = "memref<4xf32, strided<[?], offset: ?>>"
ODD = "memref<4xf32, strided<[2], offset: 1>>"
OUT_PARAMS = "buffer-results-to-out-params{hoist-static-allocs}"

USES = {
    "cast": f"""
      %known = memref.cast %r : {ANY} to {ODD}
      %x = memref.load %known[%c1] : {ODD}""",
    "metadata": f"""
      %base, %offset, %size, %stride = memref.extract_strided_metadata %r
        : {ANY} -> memref<f32>, index, index, index
      %x = memref.load %r[%stride] : {ANY}""",
    "reinterpretation": f"""
      %all = memref.reinterpret_cast %r to offset: [0], sizes: [8], strides: [1]
        : {ANY} to memref<8xf32>
      %x = memref.load %all[%c1] : memref<8xf32>""",
}


@pytest.mark.parametrize("visibility", ["private", ""])
@pytest.mark.parametrize("use", USES)
def test_a_view_is_lent_to_a_caller_that_relies_on_its_layout(use, visibility):
    text = f"""
    func.func {visibility} @odd(%a: memref<8xf32>) -> {ANY} {{
      %view = memref.subview %a[1] [4] [2] : memref<8xf32> to {ODD}
      %any = memref.cast %view : {ODD} to {ANY}
      return %any : {ANY}
    }}
    func.func private @use(%r: {ANY}) -> f32 {{
      %c1 = arith.constant 1 : index
      {USES[use]}
      return %x : f32
    }}
    func.func @f(%a: memref<8xf32>) -> f32 {{
      %r = call @odd(%a) : (memref<8xf32>) -> {ANY}
      %x = call @use(%r) : ({ANY}) -> f32
      return %x : f32
    }}"""
    result = check_program(text, pipeline="buffer-deallocation-pipeline", no_leaks=True)
    assert result.status == "same", result


@pytest.mark.parametrize("pipeline", [OUT_PARAMS, "bufopt{out-params}"])
@pytest.mark.parametrize("callee", ["half", "forward"])
def test_a_caller_may_reach_the_rest_of_an_allocation(callee, pipeline):
    text = f"""
    func.func private @half(%a: memref<8xf32>) -> memref<4xf32> {{
      %new = memref.alloc() : memref<8xf32>
      memref.copy %a, %new : memref<8xf32> to memref<8xf32>
      %half = memref.reinterpret_cast %new to offset: [0], sizes: [4], strides: [1]
        : memref<8xf32> to memref<4xf32>
      return %half : memref<4xf32>
    }}
    func.func private @forward(%a: memref<8xf32>) -> memref<4xf32> {{
      %r = call @half(%a) : (memref<8xf32>) -> memref<4xf32>
      return %r : memref<4xf32>
    }}
    func.func @f(%a: memref<8xf32>) -> f32 {{
      %c6 = arith.constant 6 : index
      %r = call @{callee}(%a) : (memref<8xf32>) -> memref<4xf32>
      %all = memref.reinterpret_cast %r to offset: [0], sizes: [8], strides: [1]
        : memref<4xf32> to memref<8xf32>
      %x = memref.load %all[%c6] : memref<8xf32>
      return %x : f32
    }}"""
    result = check_program(text, pipeline=pipeline)
    assert result.status == "same", result


@pytest.mark.parametrize("step", [BufferDeallocationPass(), BufoptPass()])
@pytest.mark.parametrize(
    "layout", ["strided<[-1], offset: ?>", "affine_map<(d0)[s0] -> (d0 floordiv 2 + s0)>"]
)
def test_a_layout_that_needs_symbols_is_cloned(parse, layout, step):
    type = f"memref<4xf32, {layout}>"
    module = parse(f"func.func @f(%a: {type}) -> {type} {{ return %a : {type} }}")
    step.apply(Context(), module)
    module.verify()
    names = [op.name for op in module.walk()]
    assert names[2:] == ["bufferization.clone", "func.return"]


UNSEEN_WRITES = {
    "a callee writes the global": """
      %m = memref.get_global @g : memref<f32>
      %r = call @same(%m) : (memref<f32>) -> memref<f32>
      call @set(%x) : (f32) -> ()""",
    "the buffer has escaped": """
      %m = memref.alloc() : memref<f32>
      %zero = arith.constant 0.0 : f32
      memref.store %zero, %m[] : memref<f32>
      %slot = memref.alloca() : memref<memref<f32>>
      memref.store %m, %slot[] : memref<memref<f32>>
      %r = call @same(%m) : (memref<f32>) -> memref<f32>
      %again = memref.load %slot[] : memref<memref<f32>>
      memref.store %x, %again[] : memref<f32>""",
}


@pytest.mark.parametrize("pipeline", ["buffer-deallocation-pipeline", OUT_PARAMS])
@pytest.mark.parametrize("case", UNSEEN_WRITES)
def test_a_result_shows_a_later_write_by_another_name(case, pipeline):
    text = f"""
    memref.global "private" @g : memref<f32> = dense<0.0>
    func.func private @same(%m: memref<f32>) -> memref<f32> {{ return %m : memref<f32> }}
    func.func private @set(%x: f32) {{
      %g = memref.get_global @g : memref<f32>
      memref.store %x, %g[] : memref<f32>
      return
    }}
    func.func @f(%x: f32) -> f32 {{
      {UNSEEN_WRITES[case]}
      %seen = memref.load %r[] : memref<f32>
      return %seen : f32
    }}"""
    result = check_program(text, pipeline=pipeline)
    assert result.status == "same", result
