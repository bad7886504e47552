"""Hoisting adds no crash, and frees nothing that is still needed."""

import pytest
from programs.cases import keeps_meaning

LOOPS = "buffer-loop-hoisting"
ASSERTED = """
func.func @main(%p: i1, %q: i1, %x: i32, %in: memref<?xi32>) -> index {{
  CONSTANTS %extent = arith.index_cast %x : i32 to index
  %size = arith.subi %c4, %extent : index
  %fits = arith.cmpi sge, %size, %c0 : index
  {}
  return %found : index
}}"""
IN_CONDITION = """
  %used = scf.if %p -> memref<?xi32> {
    cf.assert %fits, "guard"
    %new = memref.alloc(%size) : memref<?xi32>
    scf.yield %new : memref<?xi32>
  } else {
    scf.yield %in : memref<?xi32>
  }
  %found = memref.dim %used, %c0 : memref<?xi32>"""
IN_LOOP = """
  %found = scf.for %i = %c0 to %c2 step %c1 iter_args(%last = %c0) -> index {
    cf.assert %fits, "guard"
    %new = memref.alloc(%size) : memref<?xi32>
    %now = memref.dim %new, %c0 : memref<?xi32>
    scf.yield %now : index
  }"""


@pytest.mark.parametrize(
    ("pipeline", "body"),
    [("buffer-hoisting", IN_CONDITION), (LOOPS, IN_LOOP)],
    ids=["condition", "loop"],
)
def test_an_allocation_stays_below_the_assertion_on_its_size(pipeline, body):
    output = keeps_meaning(pipeline, ASSERTED.format(body))
    assert output.index("cf.assert") < output.index("memref.alloc")


def test_a_bound_that_divides_is_not_computed_early():
    text = """
    func.func @main(%p: i1, %x: i32) {
      CONSTANTS %tiles = arith.select %p, %c2, %c0 : index
      %size = arith.addi %tiles, %c1 : index
      affine.for %tile = 0 to %tiles {
        affine.for %i = 0 to affine_map<()[s0, s1] -> (s0 floordiv s1)>()[%c4, %tiles] {
          %scratch = memref.alloc(%size) : memref<?xi32>
          linalg.fill ins(%x : i32) outs(%scratch : memref<?xi32>)
          memref.dealloc %scratch : memref<?xi32>
        }
      }
      return
    }"""
    output = keeps_meaning(LOOPS, text)
    assert output.index("affine.for") < output.index("memref.alloc")


@pytest.mark.parametrize(
    ("start", "last_use"),
    [
        (
            "%handle = memref.extract_aligned_pointer_as_index %scratch : BUF -> index",
            "func.call @read_at(%handle) : (index) -> ()",
        ),
        (
            '%handle = "gpu.memcpy"(%out, %scratch) {operandSegmentSizes = array<i32: 0, 1, 1>}'
            " : (BUF, BUF) -> !gpu.async.token",
            '"gpu.wait"(%handle) : (!gpu.async.token) -> ()',
        ),
    ],
    ids=["address", "wait"],
)
def test_the_last_buffer_of_a_cycle_outlives_its_indirect_use(start, last_use):
    text = f"""
    func.func private @read_at(index)
    func.func @main(%p: i1, %x: i32, %out: BUF) {{
      %no = arith.constant false
      cf.br ^head(%p : i1)
    ^head(%again: i1):
      %scratch = memref.alloc() : BUF
      linalg.fill ins(%x : i32) outs(%scratch : BUF)
      {start}
      cf.cond_br %again, ^latch, ^done
    ^latch:
      {last_use}
      memref.dealloc %scratch : BUF
      cf.br ^head(%no : i1)
    ^done:
      {last_use}
      return
    }}"""
    assert "memref.dealloc" not in keeps_meaning(LOOPS, text).split("^done:")[1].split("%handle")[0]


def test_a_buffer_stays_in_an_own_task():
    text = """
    func.func @main(%x: i32) {
      CONSTANTS scf.for %i = %c0 to %c2 step %c1 {
        "own.task"() ({
          %scratch = memref.alloc() : BUF
          linalg.fill ins(%x : i32) outs(%scratch : BUF)
          memref.dealloc %scratch : BUF
          "toy.end"() : () -> ()
        }) : () -> ()
      }
      "own.join"() : () -> ()
      return
    }"""
    output = keeps_meaning(LOOPS, text)
    assert output.index("own.task") < output.index("memref.alloc")
