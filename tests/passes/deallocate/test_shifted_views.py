"""A loop may hand a view of its new buffer on from one position to the next."""

import pytest

from xdsl_bufopt import check_program

SHIFTING = """
func.func @main(%n: index, %x: i32, %in: $M) -> (i32, i32, i32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %first = memref.alloc() : $M
  memref.store %x, %first[] : $M
  %r:3 = scf.for %i = %zero to %n step %one
      iter_args(%old = %first, %shown = %in, %older = %in) -> ($M, $M, $M) {
    %new = memref.alloc() : $M
    %a = memref.load %old[] : $M
    %b = memref.load %older[] : $M
    %sum = arith.addi %a, %b : i32
    memref.store %sum, %new[] : $M
    %view = memref.cast %new : $M to $M
    scf.yield %new, %view, %shown : $M, $M, $M
  }
  %p = memref.load %r#0[] : $M
  %q = memref.load %r#1[] : $M
  %s = memref.load %r#2[] : $M
  return %p, %q, %s : i32, i32, i32
}""".replace("$M", "memref<i32>")


@pytest.mark.parametrize("pipeline", ["buffer-deallocation-pipeline", "bufopt"])
def test_each_buffer_is_freed_once(pipeline):
    assert check_program(SHIFTING, pipeline=f"{pipeline},verify-dominance", no_leaks=True)
