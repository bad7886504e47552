"""A size that moves to a caller is asked for only where an op may stand."""

from programs.own_ops import context
from programs.properties import parse, pipeline

WRAPPED = """
func.func private @double(%m: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  %t = memref.alloc(%n) : memref<?xi32>
  memref.copy %m, %t : memref<?xi32> to memref<?xi32>
  linalg.add ins(%t, %t : memref<?xi32>, memref<?xi32>) outs(%m : memref<?xi32>)
  return
}
omp.private {type = private} @own : memref<?xi32>
func.func @main(%m: memref<?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "omp.wsloop"(%m) <{operandSegmentSizes = array<i32: 0, 0, 0, 0, 1, 0, 0>, private_syms = [@own]}> ({
  ^bb0(%mine: memref<?xi32>):
    "omp.loop_nest"(%c0, %n, %c1) ({
    ^bb0(%i: index):
      scf.for %j = %c0 to %n step %c1 {
        func.call @double(%mine) : (memref<?xi32>) -> ()
      }
      omp.yield
    }) : (index, index, index) -> ()
  }) : (memref<?xi32>) -> ()
  return
}"""  # noqa: E501


def test_a_loop_wrapper_keeps_its_single_op():
    pipeline("bufopt").apply(context(), module := parse(WRAPPED))
    module.verify()
    (wrapper,) = (op for op in module.walk() if op.name == "omp.wsloop")
    assert [op.name for op in wrapper.regions[0].ops] == ["omp.loop_nest"]
