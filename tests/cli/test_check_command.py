"""`xdsl-bufopt check`: exit codes, output and refusals."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from folders import ROOT

from xdsl_bufopt.cli.main import main

EXAMPLE = str(ROOT / "examples" / "scratch_in_loop.mlir")
ADD = "func.func @f(%a: i32, %b: i32) -> i32 { %r = arith.addi %a, %b : i32 return %r : i32 }"


@pytest.fixture
def check(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("add.mlir").write_text(ADD)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main(["check", *arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_a_pipeline_is_checked_and_counted(check):
    code, out, err = check(EXAMPLE, "-p", "buffer-loop-hoisting", "--json")
    report = json.loads(out)
    assert (code, err, report["status"]) == (0, "", "same")
    assert 0 < report["counts_after"]["allocations"] < report["counts_before"]["allocations"]


@pytest.mark.parametrize(
    ("after", "code", "status"),
    [
        (ADD, 0, "same"),
        (f"\ufeff// note\r\n{ADD}\r\n", 0, "same"),
        (ADD.replace("addi", "subi"), 1, "different"),
        (ADD.replace("@f", "@g"), 2, "unchecked"),
    ],
)
def test_exit_codes(check, after, code, status):
    found, out, _ = check("add.mlir", "-", stdin=after.encode())
    assert (found, out.splitlines()[-1]) == (code, status)


@pytest.mark.parametrize(
    ("arguments", "stdin", "phrase"),
    [
        (["add.mlir"], b"", "either"),
        (["-", "-"], b"", "only one"),
        (["missing.mlir", "add.mlir"], b"", "cannot read missing.mlir"),
        ([".", "add.mlir"], b"", "cannot read ."),
        (["add.mlir", "-"], b"func.func @f(", "<stdin>:1"),
        (["add.mlir", "-"], b"func.func @f() -> i32 { return }", "<stdin> is not valid"),
        (["add.mlir", "-"], ADD.encode("utf-16"), "UTF-8"),
        (["add.mlir", "-p", "nothing"], b"", "no pass 'nothing'"),
        (["add.mlir", "add.mlir", "--trials", "0"], b"", "at least 1"),
        (["add.mlir", "add.mlir", "--extents", "2,x"], b"", "--extents"),
    ],
)
def test_bad_input_gets_one_message(check, arguments, stdin, phrase):
    code, out, err = check(*arguments, stdin=stdin)
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert phrase in err


def test_numpy_loads_only_for_a_check():
    script = (
        "import sys, xdsl_bufopt, xdsl_bufopt.cli.main, xdsl_bufopt.reading as reading;"
        "reading.read_pipeline('buffer-hoisting'); print('numpy' in sys.modules);"
        "xdsl_bufopt.check_program; print('numpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "True"], done.stderr
