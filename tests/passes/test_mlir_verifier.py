"""The fuzzer blames a pipeline for an output that MLIR refuses, if it takes the input."""

import pytest
from programs.mlir_verifier import hold_to_mlir
from programs.properties import Line, parse, transform

pytestmark = pytest.mark.usefixtures("mlir_opt")


def hold_steps(old, new):
    before, after = (
        f"""func.func @main(%n: index) {{
          %step = arith.constant {step} : index
          scf.parallel (%i) = (%n) to (%n) step (%step) {{ scf.reduce }}
          return
        }}"""
        for step in (old, new)
    )
    hold_to_mlir(before, parse(before), parse(after))


def test_only_an_output_that_became_invalid_fails():
    hold_steps(1, 2)
    hold_steps(0, 0)
    with pytest.raises(AssertionError, match="MLIR refuses the output.*must be positive"):
        hold_steps(1, 0)


@pytest.mark.parametrize(
    ("size", "reshape"),
    [
        (2, "tensor.expand_shape %s [[0, 1]] output_shape [2, 1] : {} into tensor<2x1xi32>"),
        (1, "tensor.collapse_shape %s [] : {} into tensor<i32>"),
    ],
)
def test_a_unit_stride_is_the_identity_to_a_reshape(size, reshape):
    part, result = f"tensor<{size}xi32>", reshape.rpartition(" ")[2]
    text = f"""func.func @main(%t: tensor<4xi32>) -> {result} {{
      %s = tensor.extract_slice %t[0] [{size}] [1] : tensor<4xi32> to {part}
      %r = {reshape.format(part)}
      return %r : {result}
    }}"""
    transform(Line(None, "bufopt"), after := parse(text))
    assert "_shape" in str(after)
    hold_to_mlir(text, parse(text), after)
