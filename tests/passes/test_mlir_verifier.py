"""The fuzzer blames a pipeline for an output that MLIR refuses, if it takes the input."""

import pytest
from programs.mlir_verifier import hold_to_mlir
from programs.properties import parse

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
