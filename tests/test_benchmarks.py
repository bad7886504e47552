"""The benchmark's inputs are valid, and its figures reach the page."""

import re

import pytest

from benchmarks import load, memory, native, networks, outputs, packing, page, quality, speed
from benchmarks.__main__ import run, setup_table, steps
from benchmarks.harness import harness_for
from benchmarks.page import PAGE, README, rewrite, table
from benchmarks.passes import OUR_PASSES, our_pipeline
from benchmarks.shapes import GENERATORS
from benchmarks.tools import find_mlir, run_mlir
from xdsl_bufopt import BufoptError, VerifyDominancePass
from xdsl_bufopt.reading import new_context, read_module


@pytest.mark.parametrize("shape", GENERATORS)
def test_a_generator_gives_valid_ir_that_grows(shape):
    ctx = new_context()
    small, large = (read_module(ctx, GENERATORS[shape](size), shape) for size in (2, 3))
    VerifyDominancePass().apply(ctx, large)
    assert len(list(small.walk())) < len(list(large.walk()))


def test_every_pass_is_measured():
    assert {case.name for case in speed.ORDINARY} == set(OUR_PASSES)
    cases = (*speed.NETWORKS, *speed.ORDINARY, *speed.HARD_FOR_MLIR)
    assert {case.shape for case in cases} <= set(GENERATORS)


def test_a_name_that_xdsl_has_too_means_our_pass():
    passes = our_pipeline("convert-linalg-to-loops,lower-affine,cse,canonicalize")
    assert {type(each).__module__.partition(".")[0] for each in passes} == {"xdsl_bufopt"}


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
    counts = quality.measure(networks.mlp(1), None)
    assert counts["MLIR"] == ["not installed"]
    assert int(counts["bufopt,plan-static-memory"][0]) < int(counts["bufopt"][0])
    assert f"| not installed → {counts['bufopt'][0]} |" in quality.headline_table({"MLP": counts})
    original = networks.mlp(1)
    assert quality.figures(original, original.replace("addf", "subf")) == ["check: different"]


LOOKUP = """
func.func @f(%table: tensor<?x8xf32>, %rows: tensor<3xi64>, %i: index) -> (tensor<?x8xf32>, i64) {
  %row = tensor.extract %rows[%i] : tensor<3xi64>
  %at = arith.index_cast %row : i64 to index
  %x = tensor.extract %table[%at, %i] : tensor<?x8xf32>
  %y = arith.addf %x, %x : f32
  %new = tensor.insert %y into %table[%at, %i] : tensor<?x8xf32>
  return %new, %row : tensor<?x8xf32>, i64
}
"""


@pytest.mark.skipif(native.find_runner(find_mlir()) is None, reason="needs mlir-runner")
def test_only_an_output_with_mlirs_results_gets_a_run_time(monkeypatch):
    def output_of(pipeline, text, mlir):
        if pipeline == "bufopt{minimize-peak}":
            return outputs.output_of("bufopt", text.replace("addf", "subf"), mlir)
        return outputs.output_of(pipeline, text, mlir)

    monkeypatch.setattr(native, "output_of", output_of)
    times = native.measure(LOOKUP, "lookup", find_mlir(), seconds=0)
    assert isinstance(times["MLIR"], list)
    assert isinstance(times["bufopt"], list)
    assert times["bufopt{minimize-peak}"] == "different results"


def test_run_times_are_compared_with_mlirs():
    times = {
        "MLIR": [0.002, 0.002, 0.004],
        "bufopt": [0.001, 0.003, 0.002],
        "bufopt{minimize-peak}": "refused",
    }
    assert native.row("f", times) == ["f", "2,000", "2,000", "0.50", "refused", ""]


def test_a_function_that_cannot_be_called_is_refused():
    with pytest.raises(BufoptError, match="no public function"):
        harness_for("func.func private @f()", "input")
    with pytest.raises(BufoptError, match="cannot make up a value of type vector"):
        harness_for("func.func @f(%v: vector<2xf32>) { return }", "input")


def test_a_thorough_packing_is_between_the_bound_and_the_fast_one():
    _, _, fast, _, thorough, _ = packing.row(30, 10)
    assert 1 <= float(thorough) <= float(fast)


def test_a_table_that_fails_costs_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    page.PAGE.write_text("".join(f"<!-- {name} -->\nold\n<!-- /{name} -->\n" for name in "abc"))
    assert run({"a": lambda: {"a": "new"}, "b": lambda: 1 / 0, "c": lambda: {"c": "new"}}) == ["b"]
    assert re.findall("old|new", page.PAGE.read_text()) == ["new", "old", "new"]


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
    assert {name for name, _ in sections} == set(steps(None))
    assert "<!-- /headline -->" in README.read_text(encoding="utf-8")
    assert all("| ---" in content for _, content in sections)
