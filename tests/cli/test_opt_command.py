"""`bufopt-opt`, run in this process where that shows the same."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest

from xdsl_bufopt.cli.opt import flags
from xdsl_bufopt.cli.opt.catalogue import make_step
from xdsl_bufopt.cli.opt.main import main
from xdsl_bufopt.cli.opt.pipeline import Request, read_option_texts, read_pipeline
from xdsl_bufopt.passes.cleanup import CanonicalizePass, CsePass

COMMAND = str(Path(sysconfig.get_path("scripts"), "bufopt-opt"))
UNREGISTERED = "--allow-unregistered-dialect"
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries"
EMPTY = "func.func @f() {\n  return\n}\n"
INSERT = """func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %u : tensor<4xf32>
}
"""
WRONG_RETURN = "func.func @g(%x: i32) -> f32 {\n  return %x : i32\n}\n"


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments):
        Path("in.mlir").write_text(text)
        return Run(main(["in.mlir", *arguments]), *capsys.readouterr())

    return run


def test_the_installed_command_filters_standard_input():
    done = subprocess.run([COMMAND, BUFFERIZE], input=INSERT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "memref.store" in done.stdout
    done = subprocess.run([COMMAND, "-"], input=WRONG_RETURN, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("<stdin>:2:3: error: ")


@pytest.mark.parametrize(
    ("text", "arguments", "spared"),
    [(EMPTY, [], "xdsl_bufopt.passes.bufferize"), (INSERT, [BUFFERIZE], "xdsl.dialects.linalg")],
)
def test_only_what_the_input_needs_is_loaded(text, arguments, spared):
    verbose = os.environ | {"PYTHONVERBOSE": "1"}
    command = [COMMAND, *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, env=verbose)
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert done.returncode == 0 and "xdsl.dialects.func" in loaded
    assert not loaded & {"numpy", "tqdm", "xdsl.xdsl_opt_main", spared}


def test_linalg_is_loaded_for_an_op_that_bufferizes_to_it():
    text = "func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {\n"
    text += "%u = arith.negf %t : tensor<4xf32>\nreturn %u : tensor<4xf32> }"
    assert "linalg.generic" in subprocess.check_output([COMMAND, "--bufopt"], input=text, text=True)


@pytest.mark.parametrize(
    "arguments",
    [
        [BUFFERIZE[1:]],
        [f"{BUFFERIZE}=true", "-mlir-disable-threading", "--verify-each=0", "--verify-roundtrip"],
        [f"{BUFFERIZE}=1  dialect-filter=tensor,func check-parallel-regions=true", "-o", "-"],
        ["-pass-pipeline", "builtin.module(one-shot-bufferize{bufferize-function-boundaries})"],
        ["-p= any( one-shot-bufferize { bufferize-function-boundaries=true } , func.func() ) "],
        ["@flags"],
    ],
)
def test_spellings_of_one_command(opt, arguments):
    Path("flags").write_text(f"'{BUFFERIZE} allow-unknown-ops'\n")
    assert opt(INSERT, *arguments) == opt(INSERT, BUFFERIZE) != opt(INSERT)


def test_passes_run_in_the_order_given(opt):
    run = opt(INSERT, "--dce", BUFFERIZE, "--dce", "--mlir-print-ir-after-all")
    assert re.findall(r"Dump After \w+ \((.*)\)", run.err) == ["dce", "one-shot-bufferize", "dce"]
    run = opt(INSERT, "--dce", BUFFERIZE, "--mlir-print-ir-before=one-shot-bufferize")
    assert run.err.count("IR Dump") == 1 and "tensor.insert" in run.err


def test_the_clean_up_passes_are_ours():
    defaults = "disable-patterns={} max-iterations=10 max-num-rewrites=-1 top-down=true"
    assert make_step(Request("canonicalize", defaults)).module_pass == CanonicalizePass()
    assert make_step(Request("cse", "")).module_pass == CsePass()


def test_option_syntax():
    assert read_option_texts("""a b=1,2 c="x y" d={p,'q,r'} e={{f=1 g},h} b=3""") == {
        "a": [],
        "b": ["1", "2", "3"],
        "c": ["x y"],
        "d": ["p", "q,r"],
        "e": ["f=1 g", "h"],
    }
    assert read_pipeline("builtin.module(a{x=1,2 y=')'},b.c(d,any(e)),f)") == [
        Request("a", "x=1,2 y=')'"),
        Request("d", "", ("b.c",)),
        Request("e", "", ("b.c", "any")),
        Request("f", ""),
    ]


def test_the_type_of_an_option_says_how_it_is_read():
    options = "no-analysis-func-filter=inf,true buffer-alignment=0x10"
    made = make_step(Request("one-shot-bufferize", options)).module_pass
    assert (made.no_analysis_func_filter, made.buffer_alignment) == (("inf", "true"), 16)
    of_xdsl = make_step(Request("mlir-opt", "generic arguments=-a,1")).module_pass
    assert (of_xdsl.generic, of_xdsl.arguments) == (True, ("-a", "1"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--mlir-timing"], "no pass or flag '--mlir-timing'"),
        (["--split-input-fil"], "did you mean '--split-input-file'"),
        (["--expand-realloc"], "leave it out"),
        (["-p=builtin.module(func.func(nope))"], "no pass 'nope'"),
        (["--mlir-print-ir-after=nope"], "no pass 'nope'"),
        (["--buffer-hoisting=fast"], "no option 'fast'"),
        (["--dce=fast"], "no option 'fast'"),
        (["--one-shot-bufferize=buffer-alignment=x"], "takes an integer, not 'x'"),
        (["--one-shot-bufferize=dump-alias-sets"], "cannot honour 'dump-alias-sets'"),
        (["--canonicalize=region-simplify=some"], "takes one of disabled, normal"),
        (["--verify-each=maybe"], "takes true or false"),
        (["--verify-diagnostics=some"], "takes all or only-expected"),
        (["-o"], "-o needs a value"),
        (["-o", "a", "-o", "b"], "given twice"),
        (["-o", "no/such/file"], "cannot write no/such/file"),
        (["other.mlir"], "only one input"),
        (["@nothing"], "cannot read the flags in nothing"),
        (["--dce", "-p=builtin.module()"], "cannot be used with '--dce'"),
        (["-p=dce"], "must be wrapped"),
        (["-p=builtin.module(dce),builtin.module(dce)"], "must be wrapped"),
        (["-p=builtin.module(dce"], "a closing ) is missing"),
        (["-p=builtin.module(dce))"], "nothing opens"),
        (["-p=builtin.module(dce dce)"], "is not a pass"),
        (["-p=builtin.module(dce(x))"], "options go in braces"),
        (["-p=func.func(dce)"], "write 'builtin.module(func.func(dce))'"),
        (["-p=builtin.module(func.func(one-shot-bufferize))"], "not inside 'func.func(...)'"),
    ],
)
def test_a_bad_command_line_is_refused_by_name(opt, arguments, words):
    code, out, err = opt(EMPTY, *arguments)
    assert (code, out) == (1, "") and err.startswith("error: ") and words in err


@pytest.mark.parametrize(
    ("text", "arguments", "start"),
    [
        ("\n  %x = arith.constant ? : i32", [], "2:23: error: "),
        ("\n foo.bar\n\nbaz", [UNREGISTERED], "2:2: error: the op 'foo.bar' is unknown"),
        ('%x = "a.b"() : () -> i1', [], "1:6: error: the op 'a.b' is unknown; --allow"),
        (WRONG_RETURN, [], "2:3: error: "),
        (
            "func.func @f() {\n %a = arith.addi %b, %b : i32\n %b = arith.constant 1 : i32\n"
            " return\n}",
            [],
            "2:7: error: the definition of %b",
        ),
        (
            'func.func @f() {\n\n  %t = "a.b"() : () -> tensor<f32>\n  return\n}',
            [UNREGISTERED, BUFFERIZE],
            "3:8: error: cannot bufferize a.b",
        ),
        (
            "\n" + INSERT.replace("<4xf32>,", '<4xf32> {bufferization.access = "x"},'),
            ["--bufopt"],
            "2:1: error: bufferization.access",
        ),
    ],
)
def test_an_error_says_where(opt, text, arguments, start):
    code, out, err = opt(text, *arguments)
    assert (code, out) == (1, "") and err.startswith(f"in.mlir:{start}")
    row, column = map(int, start.split(":")[:2])
    assert err.splitlines()[-2:] == [text.split("\n")[row - 1], "^".rjust(column)]


def test_a_part_that_fails_leaves_its_markers(opt):
    good = opt(EMPTY).out
    code, out, err = opt(f"{EMPTY}// -----\n{WRONG_RETURN}// -------\n{EMPTY}", "-split-input-file")
    assert (code, out) == (1, f"{good}// -----\n// -----\n{good}")
    assert err.startswith("in.mlir:6:3: error: ")
    run = opt(f"{EMPTY}// cut\n{EMPTY}", "--split-input-file=// cut", "--output-split-marker=// x")
    assert run == (0, f"{good}// x\n{good}", "")


def test_the_output_file_changes_only_on_success(opt):
    text = f"{EMPTY}// -----\n{WRONG_RETURN}"
    for output in ("in.mlir", "new.mlir"):
        assert opt(text, "--split-input-file", "-o", output).code == 1
        assert os.listdir() == ["in.mlir"] and Path("in.mlir").read_text() == text
    run = opt(text, "--split-input-file", "--verify-diagnostics=only-expected", "-o=in.mlir")
    assert run.code == 1 and Path("in.mlir").read_text() == text
    assert opt(INSERT, BUFFERIZE, "-o=in.mlir") == (0, "", "")
    assert "memref.store" in Path("in.mlir").read_text()


@pytest.mark.parametrize(
    ("above", "beside", "complaints"),
    [
        ("expected-error @+1 {{'a.b' is unknown}}", "", []),
        ("expected-error@below {{unknown}}", "", []),
        ("", "expected-error-re {{op '{{[a-z.]+}}' is}}", []),
        ("", "", ["unexpected error"]),
        ("expected-error {{unknown}}", "", ["unexpected error", "was not produced"]),
        ("", "expected-error {{other}}", ["unexpected error", "was not produced"]),
        ("expected-note @+1 {{unknown}}", "expected-error {{unknown}}", ["was not produced"]),
    ],
)
def test_verify_diagnostics(opt, above, beside, complaints):
    text = f'{EMPTY}// -----\n// {above}\n"a.b"() : () -> () // {beside}\n'
    code, _, err = opt(text, "--split-input-file", "--verify-diagnostics")
    assert code == bool(complaints)
    assert re.findall("unexpected error|was not produced", err) == complaints


NESTED = """
%top = arith.constant 0 : i32
func.func @outer() {
  %outer = arith.constant 1 : i32
  return
}
%user = arith.addi %top, %top : i32
module {
  %middle = arith.constant 2 : i32
  func.func @inner() {
    %inner = arith.constant 3 : i32
    return
  }
}
"gpu.module"() <{sym_name = "kernels"}> ({
  %device = arith.constant 4 : i32
  func.func @kernel() {
    %kernel = arith.constant 5 : i32
    return
  }
}) : () -> ()
"""


@pytest.mark.parametrize(
    ("pipeline", "gone"),
    [
        ("func.func(dce)", "outer"),
        ("builtin.module(dce)", "middle inner"),
        ("builtin.module(func.func(dce))", "inner"),
        ("gpu.module(func.func(dce))", "kernel"),
        ("any(dce)", "outer middle inner device kernel"),
        ("any(any(dce))", "inner kernel"),
        ("llvm.func(dce)", ""),
        ("func.func(cse, canonicalize)", "outer"),
        ("builtin.module(func.func(canonicalize))", "inner"),
    ],
)
def test_a_pass_stays_inside_its_anchor(opt, pipeline, gone):
    lines = opt(NESTED).out.splitlines(keepends=True)
    kept = [line for line in lines if line.strip().partition(" ")[0][1:] not in gone.split()]
    assert len(lines) - len(kept) == len(gone.split())
    assert opt(NESTED, f"-p=builtin.module({pipeline})") == (0, "".join(kept), "")


def test_an_anchor_must_be_isolated(opt):
    assert opt(NESTED, "-p=any(arith.addi(dce))").err.startswith(
        "in.mlir:7:9: error: dce failed: no"
    )


BRANCHING = """func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  cf.br ^b(%a : i32)
^b(%y: i32):
  INNER
  %z = arith.muli %y, %a : i32
  return %z : i32
}
"""


@pytest.mark.parametrize("name", ["canonicalize", "cse", "buffer-deallocation-pipeline"])
def test_a_function_that_holds_no_anchor_stays_as_it_is(opt, name):
    text = '"gpu.module"() <{sym_name = "k"}> ({ func.func @g() { return } }) : () -> ()\n'
    text += BRANCHING.replace("INNER", "")
    assert opt(text, f"-p=builtin.module(any(func.func({name})))") == (0, opt(text).out, "")


def test_an_anchor_among_several_blocks_is_refused(opt):
    text = BRANCHING.replace("INNER", "func.func @g() { return }")
    assert "has several blocks" in opt(text, "-p=builtin.module(any(any(canonicalize)))").err


@pytest.mark.parametrize("has_body", [True, False])
def test_nested_deallocation_counts_on_no_change_of_a_callee_outside(opt, has_body):
    body = """{
      %a = memref.alloc() : memref<f32>
      %r = arith.select %c, %a, %m : memref<f32>
      return %r : memref<f32>
    }"""
    text = """"gpu.module"() <{sym_name = "k"}> ({
      func.func private @pick(%m: memref<f32>, %c: i1) -> memref<f32> BODY
      "gpu.func"() <{function_type = (memref<f32>, i1) -> ()}> ({
      ^b(%m: memref<f32>, %c: i1):
        %r = func.call @pick(%m, %c) : (memref<f32>, i1) -> memref<f32>
        "gpu.return"() : () -> ()
      }) {sym_name = "f"} : () -> ()
    }) : () -> ()""".replace("BODY", body * has_body)
    run = opt(text, "-p=builtin.module(gpu.module(gpu.func(buffer-deallocation-pipeline)))")
    assert ("must treat @pick together with this func.call" in run.err) == has_body
    assert bool(run.out) != has_body


@pytest.mark.parametrize("name", ["bufopt", "bufopt{out-params}", "buffer-results-to-out-params"])
@pytest.mark.parametrize("depth", [1, 2])
def test_a_function_that_an_outer_module_names_keeps_its_type(opt, name, depth):
    pick = "@pick(%m: memref<f32>, %c: i1) -> memref<f32> {"
    text = """module @a { module @b {
      func.func nested PICK
        %a = memref.alloc() : memref<f32>
        %r = arith.select %c, %a, %m : memref<f32>
        return %r : memref<f32>
      }
      func.func @user(%m: memref<f32>, %c: i1) {
        %r = call @pick(%m, %c) : (memref<f32>, i1) -> memref<f32>
        return
      }
    } }
    """.replace("PICK", pick)
    pipeline = "builtin.module(" * (depth + 1) + name + ")" * (depth + 1)
    flags = "--allow-unregistered-dialect", f"-p={pipeline}"
    assert "@pick(%m: memref<f32>, %c: i1" in (out := opt(f"module {{ {text} }}", *flags).out)
    assert pick not in out
    out = opt(text + '"my.table"() {entries = [@a::@b::@pick]} : () -> ()', *flags).out
    assert pick in out and "bufopt." not in out


def test_nested_deallocation_sees_callees_and_globals(opt):
    text = """memref.global @g : memref<f32>
    func.func private @make() -> memref<f32> {
      %m = memref.alloc() : memref<f32>
      return %m : memref<f32>
    }
    func.func @f() {
      %m = call @make() : () -> memref<f32>
      %g = memref.get_global @g : memref<f32>
      memref.copy %m, %g : memref<f32> to memref<f32>
      return
    }
    """
    nested = "-p=builtin.module(func.func(buffer-deallocation-pipeline))"
    run = opt(text, nested)
    assert run == opt(text, "--buffer-deallocation-pipeline") and "memref.dealloc" in run.out
    assert "outside 'func.func(...)'" in opt(f"{text}func.call @f() : () -> ()", nested).err


@pytest.mark.parametrize(
    "line",
    [
        '%0 = "my.op"() <{p = #my.attr<[1, "a>"]>}> {q = #my<raw 1>} : () -> !my.type<3 x f32>',
        '%0 = "my.op"() : () -> memref<4xf32, #my.space<[2, 2] -> (2, 1)>>',
        '%0 = "my.op"() {a = #my.a<1> : i32, b = #my<"x > y">, c = #my.c<>} : () -> !my<"t">',
        '%0 = "my.op"() : () -> tensor<4x!my.type, #my.encoding>',
        # xDSL has dialects of these names, with other definitions.
        '%0 = "accfg.setup"() <{mine = 1 : i32}> : () -> !accfg.state<1, 2>',
        '%0 = "riscv.li"() {gone} : () -> !riscv.reg<>',
    ],
)
def test_what_is_unknown_comes_back(opt, line):
    assert opt(line, UNREGISTERED, "--buffer-hoisting").out.splitlines()[1].strip() == line


def test_custom_syntax_of_xdsls_dialects_is_still_read(opt):
    assert 'printf.print_format "hi"' in opt('printf.print_format "hi"', UNREGISTERED).out


def test_locations(opt):
    text = 'func.func @f() {\n  %x = arith.constant 1 : i32\n  return loc(unknown)\n} loc("a":7:8)'
    out = opt(text, "--mlir-print-debuginfo").out
    assert re.findall(r"loc\((.*)\)", out)[:3] == ['"in.mlir":2:8', "unknown", '"a":7:8']
    assert "loc(" not in opt(text).out


def test_questions(opt):
    assert opt("", "--version").out.startswith("bufopt-opt 0.")
    assert {"--cse", "--bufopt", "--dce"} <= set(opt("", "--list-passes").out.split())
    assert ",memref," in opt("", "--show-dialects").out


def test_every_flag_is_in_the_help_and_the_manual(opt):
    manual = (Path(__file__).parents[2] / "docs/reference/commands.md").read_text()
    for text in (opt("", "-h").out, manual):
        assert {*flags.SWITCHES, *flags.VALUED} - set(re.findall(r"-(\w[\w-]*)", text)) == set()


def holding(number):
    blob = f'{{-# dialect_resources: {{ builtin: {{ own: "0x040000000{number}000000" }} }} #-}}'
    return f'"my.op"() {{r = dense_resource<own> : tensor<1xi32>}} : () -> ()\n{blob}\n'


def test_each_part_has_its_own_resources(opt):
    text = f"{holding(1)}// -----\n{holding(2)}"
    code, out, _ = opt(text, UNREGISTERED, "--split-input-file", "--verify-roundtrip")
    assert code == 0 and out.count("dense_resource<own>") == 2
    assert re.findall(r'own: "0x040000000(\d)', out) == ["1", "2"]


def test_a_resource_keeps_its_name_when_custom_syntax_needs_a_second_reading(opt):
    text = holding(1).replace("\n", "\n%r = rv32.li 1 : !riscv.reg\n", 1)
    code, out, _ = opt(text, UNREGISTERED)
    assert code == 0 and "dense_resource<own>" in out and 'own: "0x' in out


@pytest.mark.parametrize("results", ["%a = // why\n", "%a // a = b\n = ", "%a:1 =\n// x\n// y\n"])
def test_a_comment_may_stand_ahead_of_the_name_of_an_op(opt, results):
    code, out, _ = opt(f'{results}"my.op"() : () -> i32', UNREGISTERED)
    assert code == 0 and '%a = "my.op"()' in out


def test_the_output_marker_may_be_empty(opt):
    run = opt(f"{EMPTY}// -----\n{EMPTY}", "--split-input-file", "--output-split-marker=")
    assert run == (0, "\n".join([opt(EMPTY).out] * 2), "")


def test_a_file_of_flags_may_name_another_but_not_itself(opt):
    Path("outer").write_text("@inner")
    Path("inner").write_text(BUFFERIZE)
    assert opt(INSERT, "@outer") == opt(INSERT, BUFFERIZE)
    Path("inner").write_text("@./outer")
    code, _, err = opt(INSERT, "@outer")
    assert code == 1 and "include themselves" in err
