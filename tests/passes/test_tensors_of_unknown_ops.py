"""
The tensor that an unknown op returns may show a buffer, so no read of it passes a store. The
checker copies a buffer into a tensor, and would not see the harm.
"""

import pytest
from programs.properties import Line, parse, transform

SHOWN = "%u = bufferization.to_tensor %m restrict : $M to $T\n"
SOURCES = {
    "declaration": "%s = func.call @wrap(%m) : ($M) -> $T",
    "cast": "%s = builtin.unrealized_conversion_cast %m : $M to $T",
    "region": SHOWN + '%s = "some.op"() ({ "some.yield"(%u) : ($T) -> () }) : () -> $T',
    "box": SHOWN
    + '%b = "some.box"(%u) : ($T) -> !some.box\n%s = "some.open"(%b) : (!some.box) -> $T',
}


def is_read_before_the_store(source, pipeline):
    text = f"""
    func.func private @wrap($M) -> $T
    func.func @main(%m: $M, %i: index, %x: i32, %p: i1) -> i32 {{
      {source}
      %empty = tensor.empty() : $T
      %turned = linalg.transpose ins(%s : $T) outs(%empty : $T) permutation = [1, 0]
      memref.store %x, %m[%i, %i] : $M
      %r = scf.if %p -> i32 {{
        %y = tensor.extract %turned[%i, %i] : $T
        scf.yield %y : i32
      }} else {{
        scf.yield %x : i32
      }}
      return %r : i32
    }}"""
    module = parse(text.replace("$T", "tensor<2x2xi32>").replace("$M", "memref<2x2xi32>"))
    transform(Line(None, pipeline), module)
    return "linalg.transpose" in str(module).partition("memref.store")[0]


@pytest.mark.parametrize("pipeline", ["fold-transposes-and-broadcasts", "control-flow-sink"])
@pytest.mark.parametrize("source", SOURCES)
def test_a_read_stays_above_a_store(source, pipeline):
    assert is_read_before_the_store(SOURCES[source], pipeline)


@pytest.mark.parametrize("pipeline", ["fold-transposes-and-broadcasts", "control-flow-sink"])
def test_a_tensor_made_of_numbers_is_read_later(pipeline):
    assert not is_read_before_the_store('%s = "some.op"(%x) : (i32) -> $T', pipeline)


def test_a_buffer_keeps_its_place_while_a_declaration_may_show_it():
    text = """
    func.func private @wrap($M) -> tensor<4xi32>
    func.func @main(%i: index, %x: i32) -> i32 {
      %shown = memref.alloc() : $M
      %t = func.call @wrap(%shown) : ($M) -> tensor<4xi32>
      %other = memref.alloc() : $M
      memref.store %x, %other[%i] : $M
      %y = tensor.extract %t[%i] : tensor<4xi32>
      return %y : i32
    }"""
    module = parse(text.replace("$M", "memref<4xi32>"))
    transform(Line(None, "plan-static-memory"), module)
    assert "memref<32xi8>" in str(module)
