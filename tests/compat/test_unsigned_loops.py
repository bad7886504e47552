"""xDSL's passes never read the bounds of `scf.for unsigned` as signed."""

import subprocess
import sys

import pytest
from xdsl.context import Context
from xdsl.parser import Parser
from xdsl.transforms import get_all_passes
from xdsl.utils.exceptions import PassFailedException

from xdsl_bufopt import register

PROGRAM = """
func.func @f(%m: memref<i8>) {{
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %four = arith.constant 4 : i8
  %high = arith.constant -56 : i8
  {}
  return
}}
"""
USE = '"test.op"(%i) : (i8) -> ()'
HIGH = f"scf.for SIGN %i = %zero to %high step %one : i8 {{ {USE} }}"
SHIFTED = f"""scf.for SIGN %j = %zero to %high step %one : i8 {{
  %i = arith.addi %j, %four : i8
  {USE}
}}"""
UPDATE = """scf.for SIGN %i = %zero to %high step %one : i8 {
  %old = memref.load %m[] : memref<i8>
  %new = arith.addi %old, %i : i8
  memref.store %new, %m[] : memref<i8>
}"""
NEST = """scf.for {} %i = %zero to %four step %one : i8 {{
  scf.for {} %j = %zero to %four step %one : i8 {{ "test.op"() : () -> () }}
}}"""


def is_changed_by(name, loop):
    context = register(Context())
    module = Parser(context, PROGRAM.format(loop)).parse_module()

    def loops():
        return [(op, tuple(op.operands)) for op in module.walk() if op.name == "scf.for"]

    before = loops()
    get_all_passes()[name]()().apply(context, module)
    return loops() != before


@pytest.mark.parametrize(
    ("name", "loop"),
    [
        ("canonicalize", HIGH),
        ("scf-for-loop-unroll", HIGH),
        ("scf-for-loop-range-folding", SHIFTED),
        ("loop-hoist-memref", UPDATE),
        ("scf-for-loop-flatten", NEST.format("SIGN", "")),
        ("scf-for-loop-flatten", NEST.format("", "SIGN")),
    ],
)
def test_only_the_signed_loop_is_rewritten(name, loop):
    assert not is_changed_by(name, loop.replace("SIGN", "unsigned"))
    assert is_changed_by(name, loop.replace("SIGN", ""))


@pytest.mark.parametrize("name", ["convert-scf-to-riscv-scf", "convert-scf-to-x86-scf"])
def test_lowering_to_signed_loops_is_refused(name):
    with pytest.raises(PassFailedException, match="scf.for unsigned"):
        is_changed_by(name, HIGH.replace("SIGN", "unsigned"))


def test_an_unverified_generic_loop_is_protected_in_a_new_process():
    loop = """"scf.for"(%zero, %high, %one) <{unsignedCmp}> ({
    ^bb0(%i: i8):
      "test.op"(%i) : (i8) -> ()
      scf.yield
    }) : (i8, i8, i8) -> ()"""
    command = [sys.executable, "-m", "xdsl.tools.xdsl_opt", "--disable-verify", "-pcanonicalize"]
    output = subprocess.check_output(command, input=PROGRAM.format(loop), text=True)
    assert "scf.for unsigned" in output
