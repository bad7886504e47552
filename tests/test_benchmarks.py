"""The benchmark's inputs are valid, and its figures reach the page."""

import re

import pytest

from benchmarks import load, memory, networks, quality, speed
from benchmarks.__main__ import setup_table
from benchmarks.page import PAGE, rewrite, table
from benchmarks.shapes import GENERATORS
from benchmarks.tools import find_mlir, run_mlir
from xdsl_bufopt import VerifyDominancePass
from xdsl_bufopt.reading import new_context, read_module
from xdsl_bufopt.universe import PASSES


@pytest.mark.parametrize("shape", GENERATORS)
def test_a_generator_gives_valid_ir_that_grows(shape):
    ctx = new_context()
    small, large = (read_module(ctx, GENERATORS[shape](size), shape) for size in (2, 3))
    VerifyDominancePass().apply(ctx, large)
    assert len(list(small.walk())) < len(list(large.walk()))


def test_every_pass_is_measured():
    assert {case.name for case in speed.ORDINARY} == set(PASSES)
    assert {case.shape for case in (*speed.ORDINARY, *speed.HARD_FOR_MLIR)} <= set(GENERATORS)


def test_the_columns_say_when_mlir_is_missing():
    measured = [speed.measure(speed.Case("buffer-hoisting", "temporaries/memref", 1), None)]
    assert "| 7 → 43 |" in speed.passes_table(measured)
    assert speed.processes_table(measured).count("not installed") == 2
    assert "not installed" in setup_table(None)


@pytest.mark.skipif(find_mlir() is None, reason="needs mlir-opt")
def test_mlir_gives_its_output_or_the_reason_for_none():
    text = GENERATORS["temporaries/memref"](1)
    assert "memref.alloca" in run_mlir(find_mlir(), ["--promote-buffers-to-stack"], text).output
    assert run_mlir(find_mlir(), ["--no-such-pass"], text) == "fails"


def test_only_a_right_output_gets_counts():
    missing, ours, planned = quality.rows("MLP", networks.mlp(1), None)
    assert missing[2:] == ["not installed"]
    assert int(planned[2]) < int(ours[2])
    original = networks.mlp(1)
    assert quality.figures(original, original.replace("addf", "subf")) == ["check: different"]


def test_the_peak_includes_the_ir():
    peak, output = memory.traced_ratios("update_chain/tensor", 50)
    assert peak > 1
    assert peak > output > 0


def test_a_whole_command_gets_figures_only_if_it_succeeds():
    assert load.splat_row(2**20)[:2] == ["`tensor<1048576xf32>`", "4"]
    with pytest.raises(RuntimeError, match="the limit is"):
        load.splat_row(2**40)


def test_rewriting_replaces_the_tables_and_keeps_the_prose():
    page = "before\n<!-- a -->\nold\n<!-- /a -->\nafter\n"
    new = rewrite(page, {"a": table(["x", "y"], [["1"]], text_columns=1)})
    assert (
        new == "before\n<!-- a -->\n\n| x | y |\n| --- | ---: |\n| 1 |  |\n\n<!-- /a -->\nafter\n"
    )
    with pytest.raises(ValueError, match="no markers for 'b'"):
        rewrite(page, {"b": ""})


def test_the_page_has_a_table_between_each_pair_of_markers():
    page = PAGE.read_text(encoding="utf-8")
    sections = re.findall(r"<!-- ([\w-]+) -->(.*?)<!-- /\1 -->", page, re.DOTALL)
    assert sections
    assert all("| --- |" in content for _, content in sections)
