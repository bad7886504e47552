"""MLIR must see which dimensions of size 1 a view leaves out, which it works out from strides."""

import subprocess

import pytest
from programs.mlir_verifier import MLIR_OPT
from programs.properties import Line, hold, parse, transform
from programs.unit_slices import unit_slice

LINE = Line(unit_slice, "bufopt", no_leaks=True)
MISREAD = [
    {"sizes": (1, 1, 2, 1), "steps": (1, 2, 1, 2), "kept": (0, 2), "whole": (2, 1, 2, 1)},
    {"sizes": (1, 2, 1, 2), "steps": (1, 1, 1, 1), "kept": (0, 1, 3), "is_dynamic": True},
    {"sizes": (1, 1, 1, 1), "steps": (1, 1, 1, 2), "kept": (0, 1), "whole": (1, 1, 1, 1)},
]


def bufferized(text):
    transform(LINE, module := parse(text))
    return str(module)


@pytest.mark.usefixtures("mlir_opt")
@pytest.mark.parametrize("update", [None, "in place", "from empty"])
@pytest.mark.parametrize("case", MISREAD)
def test_mlir_accepts_the_view(case, update):
    hold(LINE, unit_slice(**case, update=update), asks_mlir=True)


@pytest.mark.usefixtures("mlir_opt")
@pytest.mark.parametrize("case", MISREAD)
def test_mlir_lowers_the_view(case):
    command = [MLIR_OPT, "--expand-strided-metadata", "--mlir-disable-threading"]
    text = bufferized(unit_slice(**case))
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("case", MISREAD)
def test_a_reshape_names_the_dimensions_and_costs_no_copy(case):
    output = bufferized(unit_slice(**case))
    assert "memref.collapse_shape" in output
    assert "memref.copy" not in output


def test_distinct_strides_need_no_reshape():
    assert "collapse_shape" not in bufferized(unit_slice((1, 2, 1, 2), (1, 1, 1, 1), (0, 1, 3)))
