"""An op that touches an undefined buffer is a fault of the program, and no crash of the checker."""

import pytest
from programs.properties import parse

from xdsl_bufopt.check.faults import FaultKind
from xdsl_bufopt.check.run import run_function


@pytest.mark.parametrize("source, target", [("%m", "%none"), ("%none", "%m")])
def test_a_loop_nest_on_poison_is_a_fault(source, target):
    module = parse(f"""
    func.func @main() {{
      %none = ub.poison : memref<2xi32>
      %one = arith.constant 1 : i32
      %m = memref.alloca() : memref<2xi32>
      linalg.fill ins(%one : i32) outs(%m : memref<2xi32>)
      linalg.add ins(%m, {source} : memref<2xi32>, memref<2xi32>) outs({target} : memref<2xi32>)
      return
    }}""")
    run = run_function(module, "main", [])
    assert [fault.kind for fault in run.faults] == [FaultKind.UNWRITTEN]
