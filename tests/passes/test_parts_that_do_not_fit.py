"""No pass takes a subview that MLIR's verifier can see to be out of bounds."""

import pytest
from programs.empty_buffers import LINES, reallocation
from programs.properties import hold, parse, transform

from xdsl_bufopt import check_program


def padded(low, high, size):
    return f"""
    func.func @main(%t: tensor<4xi32>, %x: i32, %n: index) -> tensor<{size}xi32> {{
      %p = tensor.pad %t low[{low}] high[{high}] {{
      ^bb0(%i: index):
        tensor.yield %x : i32
      }} : tensor<4xi32> to tensor<{size}xi32>
      return %p : tensor<{size}xi32>
    }}"""


def bufferized(text):
    transform(LINES[1], module := parse(text))
    return module


@pytest.mark.parametrize("sizes", [(0, 3), (3, 0)])
@pytest.mark.parametrize("other_is_static", [False, True])
def test_an_empty_buffer_is_reallocated_without_a_view(sizes, other_is_static):
    text = reallocation(sizes, [size == 0 or other_is_static for size in sizes])
    hold(LINES[0], text)
    transform(LINES[0], module := parse(text))
    assert "memref.subview" not in str(module)


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, -1), (2, -2), (-1, -1)])
def test_a_negative_pad_cuts_elements_off(low, high):
    size = low + 4 + high
    inside = [at for at in range(size) if 0 <= at - low < 4]
    reads = "\n".join(
        f"%i{at} = arith.constant {at - low} : index\n"
        f"%e{at} = tensor.extract %t[%i{at}] : tensor<4xi32>"
        for at in inside
    )
    elements = ", ".join(f"%e{at}" if at in inside else "%x" for at in range(size))
    expected = f"""
    func.func @main(%t: tensor<4xi32>, %x: i32, %n: index) -> tensor<{size}xi32> {{
      {reads}
      %p = tensor.from_elements {elements} : tensor<{size}xi32>
      return %p : tensor<{size}xi32>
    }}"""
    assert check_program(parse(expected), bufferized(padded(low, high, size))).status == "same"


def test_a_pad_whose_source_cannot_fit_stays_valid(mlir_opt):
    assert "@main" in mlir_opt(str(bufferized(padded(0, "%n", 2))))


def test_a_true_coordinate_is_out_of_bounds():
    text = """
    func.func @main(%t: tensor<2xi32>) -> tensor<1xi32> {
      %at = arith.constant dense<true> : tensor<1x1xi1>
      %g = tensor.gather %t[%at] gather_dims([0])
        : (tensor<2xi32>, tensor<1x1xi1>) -> tensor<1xi32>
      return %g : tensor<1xi32>
    }"""
    assert "reaches [-1]" in str(check_program(text, pipeline="bufopt"))
