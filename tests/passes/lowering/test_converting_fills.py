"""A fill converts its value to the type of the elements, although its body does not show that."""

import pytest
from programs.properties import Line, parse, transform

from xdsl_bufopt import check_program


def lowered(given, element):
    module = parse(f"""func.func @main(%x: {given}, %m: memref<4x{element}>) {{
      linalg.fill ins(%x : {given}) outs(%m : memref<4x{element}>)
      return
    }}""")
    transform(Line(None, "convert-linalg-to-loops"), module)
    module.verify()
    return {op.name for op in module.walk()}


@pytest.mark.parametrize(
    "given, element, conversion",
    [("i8", "i32", "extsi"), ("f64", "f32", "truncf"), ("i32", "f32", "sitofp")],
)
def test_the_loop_converts_the_value(given, element, conversion):
    names = lowered(given, element)
    assert f"arith.{conversion}" in names and "linalg.fill" not in names


@pytest.mark.parametrize("given, element", [("i8", "ui32"), ("f16", "bf16")])
def test_a_fill_stays_without_a_conversion(given, element):
    assert "linalg.fill" in lowered(given, element)


def test_a_reader_does_not_take_the_unconverted_value():
    text = """func.func @main(%x: i8, %t: tensor<4xi32>) -> tensor<4xi32> {
      %e = tensor.empty() : tensor<4xi32>
      %f = linalg.fill ins(%x : i8) outs(%e : tensor<4xi32>) -> tensor<4xi32>
      %r = linalg.add ins(%t, %f : tensor<4xi32>, tensor<4xi32>) outs(%t : tensor<4xi32>)
        -> tensor<4xi32>
      return %r : tensor<4xi32>
    }"""
    assert check_program(text, pipeline="bufopt{minimize-peak}").status == "same"
