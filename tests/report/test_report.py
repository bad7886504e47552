"""`report_memory` and `xdsl-bufopt report`."""

import json
import random
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from folders import ROOT
from programs import buffer_program, tensor_program
from programs.own_ops import OwnOps, context
from xdsl.traits import SymbolTable

from xdsl_bufopt import RunLimits, report_memory
from xdsl_bufopt.check.trials import Reference, Settings
from xdsl_bufopt.cli.main import main
from xdsl_bufopt.reading import read_module, read_pipeline

NET = str(ROOT / "examples" / "convnet.mlir")
PLAN = "bufopt,plan-static-memory"
SVG = "{http://www.w3.org/2000/svg}"
CTX = context()


def transformed(text, pipeline=""):
    module = read_module(CTX, text, "test")
    for each in read_pipeline(pipeline):
        each.apply(CTX, module)
    return module


def function(body, others=""):
    return f"{others}\nfunc.func @f(%c: i1, %n: index, %x: i8) {{\n{body}\nreturn\n}}"


def usage(body, others="", pipeline=""):
    found = report_memory(transformed(function(body, others), pipeline))
    return next(each for each in found if each.name == "@f")


def alloc(name, size):
    return f"%{name} = memref.alloc() : memref<{size}xi8>\n"


def free(name, size):
    return f"memref.dealloc %{name} : memref<{size}xi8>\n"


def use(name, size):
    return f"memref.store %x, %{name}[%n] : memref<{size}xi8>\n"


def scratch(name, size):
    return alloc(name, size) + use(name, size) + free(name, size)


def loop(body):
    return f"scf.for %i = %n to %n step %n {{ {body} }}\n"


M = "memref<8xi8>"
MAKE = f"func.func @make() -> {M} {{ {alloc('r', 8)} {alloc('t', 100)} {free('t', 100)}"
MAKE += f"return %r : {M} }} func.func @drop(%m: {M}) {{ {free('m', 8)} return }}"
MAKE += f"func.func private @outside() -> {M}"
CARRIED = f"""
  %yes = arith.constant true
  %no = arith.constant false
  %s = memref.alloca() : {M}
  %last, %mine = scf.for %i = %n to %n step %n iter_args(%b = %s, %own = %no) -> ({M}, i1) {{
    {alloc("a", 8)} scf.if %own {{ {free("b", 8)} }}
    scf.yield %a, %yes : {M}, i1
  }}
  scf.if %mine {{ {free("last", 8)} }} {scratch("z", 12)}"""
PEAKS = {
    "nothing": ("", "0"),
    "freed in turn": (scratch("a", 8) + scratch("b", 16), "16"),
    "never freed": (alloc("a", 8) + alloc("b", 16), "24"),
    "arms": (f"scf.if %c {{ {alloc('a', 8)} }} else {{ {alloc('b', 16)} }}", "16"),
    "freed in one arm": (f"{alloc('a', 8)} scf.if %c {{ {free('a', 8)} }} {alloc('b', 1)}", "9"),
    "branches": (
        f"cf.cond_br %c, ^a, ^b ^a: {alloc('a', 8)} cf.br ^e ^b: {alloc('b', 16)} cf.br ^e ^e:",
        "16",
    ),
    "freed in its loop": (loop(scratch("a", 8)), "8"),
    "leaked in a loop": (loop(alloc("a", 8)), "at least 8"),
    "leaked in a cycle": (f"cf.br ^a ^a: {alloc('a', 8)} cf.cond_br %c, ^a, ^b ^b:", "at least 16"),
    "freed under a flag": (CARRIED, "16"),
    "parallel": (f"scf.forall (%i) in (%n) {{ {scratch('a', 8)} }}", "at least 8"),
    "after a parallel loop": (f"scf.forall (%i) in (3) {{}} {alloc('a', 8)}", "8"),
    "dynamic": ("%d = memref.alloc(%n) : memref<?xi8>", "unknown"),
    "partly dynamic": (alloc("a", 8) + "%d = memref.alloc(%n) : memref<?xi8>", "at least 8"),
    "realloc": (f"{alloc('a', 8)} %b = memref.realloc %a : {M} to memref<16xi8>", "24"),
    "call": (f"{alloc('a', 1)} %r = func.call @make() : () -> {M}", "109"),
    "result of a call": (f"%r = func.call @make() : () -> {M} {alloc('a', 200)}", "208"),
    "freed by a call": (f"{alloc('a', 8)} func.call @drop(%a) : ({M}) -> () {alloc('b', 9)}", "9"),
    "no body": (f"%r = func.call @outside() : () -> {M}", "unknown"),
    "recursion": (
        f"{alloc('a', 8)} scf.if %c {{ func.call @f(%c, %n, %x) : (i1, index, i8) -> () }}",
        "at least 8",
    ),
}


@pytest.mark.parametrize(("body", "peak"), PEAKS.values(), ids=PEAKS)
def test_the_peak(body, peak):
    assert str(usage(body, MAKE).heap_peak.size) == peak


def test_the_lower_bound_goes_by_uses():
    found = usage(alloc("a", 8) + alloc("b", 16) + use("a", 8) + use("b", 16))
    assert (found.heap_peak.size.bytes, found.lower_bound.bytes) == (24, 16)
    assert [each.name for each in found.heap_peak.buffers] == ["%b", "%a"]


def test_copies_stack_and_globals():
    found = usage(
        f"""%s = memref.alloca() : {M}
        %g = memref.get_global @g : {M}
        %again = memref.get_global @g : {M}
        memref.copy %g, %s : {M} to {M}
        %k = bufferization.clone %s : {M} to {M}
        %r = memref.realloc %k : {M} to memref<4xi8>
        {loop(f"linalg.copy ins(%g : {M}) outs(%s : {M})")}""",
        f"memref.global @g : {M} = uninitialized",
    )
    copies = found.copies
    assert (copies.count, copies.size.bytes) == (4, 28)
    assert (copies.count_in_loops, copies.size_in_loops.bytes) == (1, 8)
    assert (found.allocations.count, found.stack.bytes, found.globals.bytes) == (2, 8, 8)
    assert str(usage(loop(f"%s = memref.alloca() : {M}")).stack) == "at least 8"


@pytest.mark.parametrize("kind", ["heap", "global", "argument"])
def test_an_arena_is_looked_through(kind):
    body = alloc("a", 8) + use("a", 8) + scratch("b", 16) + use("a", 8) + scratch("d", 20)
    module = transformed(function(body), f"plan-static-memory{{arena={kind}}}")
    [found] = report_memory(module)
    [layout] = found.layouts
    assert [(each.kind, each.bytes, each.lower_bound) for each in layout.arenas] == [(kind, 24, 24)]
    views = [op for op in module.walk() if op.name == "memref.view"]
    offsets = [view.byte_shift.owner.value.value.data for view in views]
    assert [(box.offset, box.buffer.bytes) for box in layout.boxes] == [*zip(offsets, (8, 16, 20))]
    assert found.heap_peak.size.bytes == (24 if kind == "heap" else 0)


def measured_peaks(module):
    """One for each input. `check_program` gives only their sum."""
    entry = SymbolTable.lookup_symbol(module, "main")
    reference = Reference(
        "main", entry, Settings(0, 4, (), False, RunLimits(), [OwnOps()], lambda _: None)
    )
    reference.record()
    return [trial.run.counts.peak_bytes for trial in reference.trials]


@pytest.mark.parametrize(
    ("generator", "pipeline"),
    [(buffer_program, ""), (buffer_program, PLAN), (tensor_program, "bufopt")],
)
def test_no_run_holds_more_than_the_peak(generator, pipeline):
    reached = 0
    for seed in range(30):
        module = transformed(generator(random.Random(seed)), pipeline)
        found = next(each for each in report_memory(module) if each.name == "@main")
        assert found.lower_bound.at_least <= found.heap_peak.size.at_least
        peaks = [space.heap_peak.size.at_least for space in found.spaces]
        if found.heap_peak.size.bytes is not None:
            assert max(peaks, default=0) <= found.heap_peak.size.bytes <= sum(peaks)
        if (peak := found.heap_peak.size.bytes) is not None:
            measured = max(measured_peaks(module), default=0)
            assert measured <= peak, f"seed {seed}:\n{module}"
            reached += 0 < measured == peak
    # Many of the programs have a dynamic size, and so no known peak.
    assert reached >= 5


@pytest.fixture
def report(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, text=None):
        if text is not None:
            Path("in.mlir").write_text(text)
        return main(["report", *arguments]), *capsys.readouterr()

    return run


def test_tensor_input_is_unknown_and_not_zero(report):
    stages = json.loads(report(NET, "-p", PLAN, "--json")[1])
    [before], [after] = stages["before"], stages["after"]
    assert before["heap_peak"]["size"]["bytes"] is None
    assert before["tensor_peak"]["size"]["bytes"] > 0
    assert after["tensor_peak"] is None and after["allocations"]["count"] == 2


def test_names_stay_text(report):
    space = '"</text><b>&\\01"'
    body = f"%a = memref.alloc() : memref<8xi8, {space}> %d = memref.alloc(%n) : memref<?xi8>"
    text = function(body).replace("@f", '@"<script>\\1B"')
    code, table, _ = report("in.mlir", "--svg", "out.svg", text=text)
    assert code == 0 and "\x1b" not in table
    svg = ElementTree.parse("out.svg").getroot()
    tags = {each.tag.removeprefix(SVG) for each in svg.iter()}
    assert tags == {"svg", "title", "g", "rect", "line", "text"}
    words = " ".join(svg.itertext())
    assert all(part in words for part in ("<script>", "</text><b>&", "size unknown", "Not planned"))
    assert len(svg.findall(f"{SVG}g")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.mlir"], "cannot read"),
        ([NET, "-p", "bufop"], "did you mean 'bufopt'"),
        ([NET, "-p", PLAN + "{capacity=1}"], "capacity is 1"),
        ([NET, "--svg", "no/out.svg"], "cannot write"),
        (["out.svg"], "would overwrite"),
    ],
)
def test_nothing_is_written_on_failure(report, arguments, message):
    code, out, error = report("--svg", "out.svg", *arguments)
    assert (code, out) == (2, "") and message in error
    assert not list(Path().iterdir())


def test_the_command_line_loads_no_numpy():
    script = "import sys, xdsl_bufopt.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
