"""Bytes and values that look spare to planning, but are not."""

from programs.cases import keeps_meaning

PLAN = "plan-static-memory"


def test_an_own_task_shares_no_bytes_with_what_runs_beside_it():
    text = """
    func.func @main(%first: BUF, %second: BUF) {
      "own.task"() ({
        %inside = memref.alloc() : BUF
        memref.copy %first, %inside : BUF to BUF
        memref.dealloc %inside : BUF
        "toy.end"() : () -> ()
      }) : () -> ()
      %beside = memref.alloc() : BUF
      memref.copy %second, %beside : BUF to BUF
      "own.join"() : () -> ()
      memref.copy %beside, %second : BUF to BUF
      memref.dealloc %beside : BUF
      return
    }"""
    assert "%beside = memref.view" in keeps_meaning(PLAN, text)


def test_a_flag_stays_for_the_unreachable_block_that_uses_it():
    text = """
    func.func @main(%p: i1, %out: BUF) -> i1 {
      %scratch = memref.alloc() : BUF
      memref.copy %out, %scratch : BUF to BUF
      %owned = arith.cmpi eq, %p, %p : i1
      scf.if %owned { memref.dealloc %scratch : BUF }
      return %p : i1
    ^unreached:
      return %owned : i1
    }"""
    assert "%owned = " in keeps_meaning(PLAN, text)


def test_an_empty_buffer_keeps_an_address_of_its_own():
    text = """
    func.func @main() -> i1 {
      %full = memref.alloc() : BUF
      %empty = memref.alloc() : memref<3x0xi32>
      %here = memref.extract_aligned_pointer_as_index %full : BUF -> index
      %there = memref.extract_aligned_pointer_as_index %empty : memref<3x0xi32> -> index
      %apart = arith.cmpi ne, %here, %there : index
      return %apart : i1
    }"""
    assert "%empty = memref.view" in keeps_meaning(PLAN, text)
