"""The repairs to xDSL's ops work, and xDSL still needs each of them."""

import subprocess
import sys

import op_repair_cases
import pytest
from op_repair_cases import CASES, round_trip
from xdsl.context import Context

from xdsl_bufopt import register


@pytest.mark.parametrize("repair", CASES)
def test_repair_works(repair):
    for case in CASES[repair]:
        assert case.expected in round_trip(register(Context(allow_unregistered=True)), case)


def test_mlir_reads_every_case(mlir_opt):
    texts = [case.text for cases in CASES.values() for case in cases]
    text = "\n// -----\n".join(texts)
    printed = mlir_opt(text, "--allow-unregistered-dialect", "--split-input-file")
    assert printed.count("// -----") == len(texts) - 1


def test_plain_xdsl_needs_every_repair():
    command = [sys.executable, op_repair_cases.__file__]
    plain = subprocess.run(command, capture_output=True, text=True)
    assert plain.stdout == "[]\n", f"delete these repairs: {plain.stdout}{plain.stderr}"
