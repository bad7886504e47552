"""Beside an xDSL that cannot be patched, `xdsl-opt` is plain and the package says why it stops."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

OPT = """
sys.argv[0] = "xdsl-opt"
from xdsl.tools.xdsl_opt import main
main()
"""
COMMAND = "from xdsl_bufopt.cli.main import main; sys.exit(main())"
REGISTER = """
from xdsl.context import Context
from xdsl.parser import Parser
from xdsl_bufopt import BufoptError, register
try:
    Parser(register(Context(allow_unregistered=True)), sys.stdin.read()).parse_module()
except BufoptError as error:
    sys.exit(f"error: {error}")
"""
# Each simulates another xDSL, and comes with the cause that the message must name.
BREAKAGES = {
    "version": (
        "import importlib.metadata as metadata; metadata.version = lambda name: '0.76.0'",
        "xDSL 0.76.0 is installed",
    ),
    "private name": (
        "from xdsl.dialects.builtin import DenseIntOrFPElementsAttr as A; del A._print_dense_list",
        "has no _print_dense_list",
    ),
    "late core patch": (
        "from xdsl.ir import Block; del Block.is_default_block_name",
        "core.names:numbered_blocks",
    ),
    "patch of a later dialect": (
        "from xdsl.dialects import scf, utils; del utils.print_assignment",
        "print_assignment",
    ),
    "traits of a later dialect": (
        "from xdsl.dialects import scf; del scf.ExecuteRegionOpHasCanonicalizationPatternsTrait",
        "loading the scf dialect",
    ),
}
# The patches would print the first two ops differently, and the third is one that they add.
PROGRAM = """
%c = "arith.constant"() <{value = dense<[0.0, -0.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
%old = memref.alloc() {Size} : memref<2xf32>
%new = "memref.realloc"(%old) : (memref<2xf32>) -> memref<4xf32>
%true = arith.constant true
"scf.if"(%true) ({
  "my.use"(%c, %new) : (tensor<2xf32>, memref<4xf32>) -> ()
  "scf.yield"() : () -> ()
}, {}) : (i1) -> ()
"""
UNREGISTERED = "--allow-unregistered-dialect"

each_breakage = pytest.mark.parametrize(("breakage", "cause"), BREAKAGES.values(), ids=BREAKAGES)


def run(script, *arguments, breakage="", text=PROGRAM, **variables):
    command = [sys.executable, "-c", f"import sys\n{breakage}\n{script}", *arguments]
    env = os.environ | variables
    here = Path(__file__).parent
    return subprocess.run(command, input=text, env=env, cwd=here, capture_output=True, text=True)


def assert_stops(result, cause):
    (line,) = result.stderr.splitlines()
    assert result.returncode != 0 and result.stdout == ""
    assert line.startswith("error: xdsl-bufopt cannot run: ") and cause in line
    assert line.endswith("it supports xDSL 0.75.x")


@pytest.fixture(scope="module")
def plain_output():
    hide_us = """
import importlib.metadata as metadata
plugins = [p for p in metadata.entry_points(group="xdsl.universe") if p.name != "xdsl_bufopt"]
metadata.entry_points = lambda group: plugins
"""
    plain = run(OPT, UNREGISTERED, "-p", "dce", breakage=hide_us).stdout
    assert "scf.if" in plain and plain != run(OPT, UNREGISTERED, "-p", "dce").stdout
    return plain


@each_breakage
def test_xdsl_opt_works_as_without_us(plain_output, breakage, cause):
    result = run(OPT, UNREGISTERED, "-p", "dce", breakage=breakage)
    assert (result.stdout, result.stderr) == (plain_output, "")


def test_help_works():
    result = run(OPT, "--help", breakage=BREAKAGES["private name"][0])
    assert result.returncode == 0 and "--split-input-file" in result.stdout


@each_breakage
def test_our_passes_stop(breakage, cause):
    assert_stops(run(OPT, UNREGISTERED, "-p", "buffer-hoisting", breakage=breakage), cause)


def test_the_cause_is_named_when_plain_xdsl_cannot_read_on():
    breakage, cause = BREAKAGES["patch of a later dialect"]
    text = PROGRAM + "memref.copy %old, %old : memref<2xf32> to memref<2xf32>"
    result = run(OPT, UNREGISTERED, "-p", "verify-dominance", breakage=breakage, text=text)
    assert_stops(result, cause)


@each_breakage
def test_the_command_stops(breakage, cause):
    assert_stops(run(COMMAND, "report", "-", UNREGISTERED, breakage=breakage), cause)


@each_breakage
def test_register_stops(breakage, cause):
    assert_stops(run(REGISTER, breakage=breakage), cause)


def test_a_late_failure_leaves_nothing_patched():
    script = """
import inventory
from xdsl.dialects import arith, memref
from xdsl_bufopt import BufoptError, dialects
plain = inventory.snapshot()
dialects.load("arith"), dialects.load("memref")
print(bool(inventory.changes_since(plain)))
try:
    dialects.load("scf")
except BufoptError:
    print(inventory.changes_since(plain))
"""
    result = run(script, breakage=BREAKAGES["traits of a later dialect"][0])
    assert result.stdout == "True\n[]\n", result.stderr


def test_a_step_that_ran_out_of_stack_can_be_repeated():
    script = """
from xdsl.printer import Printer
from xdsl_bufopt.compat import guard, journal
def overflow():
    journal.add(Printer, "half", True)
    raise RecursionError
try:
    guard.run_once("step", overflow)
except RecursionError:
    guard.run_once("step", lambda: print(hasattr(Printer, "half"), guard.failure()))
"""
    assert run(script).stdout == "False None\n"


def test_the_plug_in_can_be_switched_off(plain_output):
    assert run(OPT, UNREGISTERED, "-p", "dce", XDSL_BUFOPT="off").stdout == plain_output
    assert "buffer-hoisting" not in run(OPT, "--help", XDSL_BUFOPT="off").stdout
    assert_stops(run(REGISTER, XDSL_BUFOPT="off"), "XDSL_BUFOPT=off")
