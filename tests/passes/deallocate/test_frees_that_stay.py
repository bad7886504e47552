"""Frees that deallocation may not drop, take over, replace or bring forward."""

import pytest
from programs.cases import keeps_meaning

FREE = "buffer-deallocation-pipeline"
KINDS = "BUF, BUF, memref<2xi32>"
START = f"memref.dma_start %in[%c0], %near[%c0], %c4, %tag[%c0] : {KINDS}"
WAIT = "memref.dma_wait %tag[%c0], %c4 : memref<2xi32>"


def test_a_clone_of_an_own_buffer_gets_the_standard_free():
    text = """
    func.func private @same(%given: BUF) -> BUF { return %given : BUF }
    func.func @main(%x: i32, %out: BUF) {
      %own = "own.alloc"() : () -> BUF
      linalg.fill ins(%x : i32) outs(%own : BUF)
      %back = func.call @same(%own) : (BUF) -> BUF
      memref.copy %back, %out : BUF to BUF
      "own.free"(%own) : (BUF) -> ()
      return
    }"""
    assert keeps_meaning(FREE, text).count("own.free") == 1


@pytest.mark.parametrize(
    ("first_start", "first_wait"),
    [
        (f"func.call @start(%in, %near, %tag) : ({KINDS}) -> ()", WAIT),
        (START.replace("%tag[%c0]", "%tag[%i]"), WAIT.replace("%c0", "%i")),
        (f"{START}\ncf.cond_br %p, ^leave, ^stay\n^leave:\nreturn\n^stay:", WAIT),
    ],
    ids=["in a callee", "on an index that may be equal", "before an exit without a wait"],
)
def test_a_wait_may_end_an_earlier_transfer(first_start, first_wait):
    text = f"""
    func.func private @start(%in: BUF, %near: BUF, %tag: memref<2xi32>) {{
      CONSTANTS {START}
      return
    }}
    func.func @main(%p: i1, %in: BUF, %near: BUF, %far: BUF, %tag: memref<2xi32>) {{
      CONSTANTS %i = arith.select %p, %c0, %c1 : index
      {first_start}
      %staged = bufferization.clone %in : BUF to BUF
      memref.dma_start %staged[%c0], %far[%c0], %c4, %tag[%c0] : {KINDS}
      {WAIT}
      {first_wait}
      memref.dealloc %staged : BUF
      return
    }}"""
    output = keeps_meaning(FREE, text)
    assert output.index("memref.dealloc") > output.rindex("dma_wait")


def test_a_parallel_loop_leaves_one_transfer_for_each_iteration():
    text = f"""
    func.func @main(%in: BUF, %far: BUF, %tag: memref<2xi32>) {{
      CONSTANTS %staged = bufferization.clone %in : BUF to BUF
      scf.forall (%i) in (2) {{
        memref.dma_start %staged[%i], %far[%i], %c1, %tag[%c0] : {KINDS}
      }}
      memref.dma_wait %tag[%c0], %c1 : memref<2xi32>
      memref.dma_wait %tag[%c0], %c1 : memref<2xi32>
      memref.dealloc %staged : BUF
      return
    }}"""
    output = keeps_meaning(FREE, text)
    assert output.index("memref.dealloc") > output.rindex("dma_wait")


def test_a_conditional_free_of_one_buffer_is_completed():
    text = """
    func.func @main(%p: i1, %in: BUF, %out: BUF) {
      %staged = bufferization.clone %in : BUF to BUF
      memref.copy %staged, %out : BUF to BUF
      bufferization.dealloc (%staged : BUF) if (%p)
      return
    }"""
    output = keeps_meaning(FREE, text)
    assert output.count("dealloc") == 1 and "scf.if" not in output


def test_a_callee_keeps_the_frees_that_its_caller_cannot_make():
    text = """
    func.func private @either(%p: i1, %in: BUF) -> BUF {
      %always = arith.constant true
      %left = bufferization.clone %in : BUF to BUF
      %right = bufferization.clone %in : BUF to BUF
      %kept = arith.select %p, %left, %right : BUF
      %owned = bufferization.dealloc (%left, %right : BUF, BUF) if (%always, %always)
        retain (%kept : BUF)
      return %kept : BUF
    }
    func.func private @drop(%q: i1, %given: BUF) {
      scf.if %q { memref.dealloc %given : BUF } else { memref.dealloc %given : BUF }
      return
    }
    func.func @main(%p: i1, %q: i1, %in: BUF, %out: BUF) {
      %made = func.call @either(%p, %in) : (i1, BUF) -> BUF
      memref.copy %made, %out : BUF to BUF
      func.call @drop(%q, %made) : (i1, BUF) -> ()
      return
    }"""
    assert "memref.dealloc %given" in keeps_meaning(FREE, text)


@pytest.mark.parametrize("pipeline", [FREE, "plan-static-memory"])
def test_a_guard_that_does_not_spare_a_foreign_buffer_keeps_its_free(pipeline):
    text = """
    func.func @main(%p: i1, %q: i1, %x: i32, %out: BUF) {
      %box = memref.alloca() : memref<BUF>
      %stored = memref.alloc() : BUF
      memref.store %stored, %box[] : memref<BUF>
      %foreign = memref.load %box[] : memref<BUF>
      %used = scf.if %p -> BUF {
        memref.dealloc %foreign : BUF
        %new = memref.alloc() : BUF
        scf.yield %new : BUF
      } else {
        scf.yield %foreign : BUF
      }
      linalg.fill ins(%x : i32) outs(%used : BUF)
      memref.copy %used, %out : BUF to BUF
      scf.if %q { memref.dealloc %used : BUF }
      scf.if %q {} else { memref.dealloc %used : BUF }
      return
    }"""
    assert keeps_meaning(pipeline, text).count("memref.dealloc %used") == 2


@pytest.mark.parametrize("pipeline", [FREE, "buffer-results-to-out-params"])
def test_a_result_that_may_be_freed_is_not_copied(pipeline):
    text = """
    func.func private @maybe_drop(%p: i1, %given: BUF) -> BUF {
      scf.if %p { memref.dealloc %given : BUF }
      return %given : BUF
    }
    func.func private @maybe_make(%p: i1) -> BUF {
      %new = memref.alloc() : BUF
      scf.if %p { memref.dealloc %new : BUF }
      return %new : BUF
    }
    func.func @main(%p: i1) {
      %box = memref.alloca() : memref<BUF>
      %stored = memref.alloc() : BUF
      memref.store %stored, %box[] : memref<BUF>
      %back = func.call @maybe_drop(%p, %stored) : (i1, BUF) -> BUF
      %made = func.call @maybe_make(%p) : (i1) -> BUF
      scf.if %p {} else {
        memref.dealloc %stored : BUF
        memref.dealloc %made : BUF
      }
      return
    }"""
    assert "memref.copy" not in keeps_meaning(pipeline, text)


def test_a_free_of_several_buffers_is_completed():
    text = """
    func.func @main(%p: i1, %q: i1, %in: BUF, %out: BUF) {
      %a = bufferization.clone %in : BUF to BUF
      %b = bufferization.clone %in : BUF to BUF
      %kept = arith.select %q, %a, %b : BUF
      %owned = bufferization.dealloc (%a, %b : BUF, BUF) if (%p, %q) retain (%kept : BUF)
      memref.copy %kept, %out : BUF to BUF
      bufferization.dealloc (%kept : BUF) if (%owned)
      return
    }"""
    output = keeps_meaning(FREE, text)
    assert output.count("dealloc") == 2 and "scf.if" not in output and "cmpi" not in output


def test_a_free_that_compares_an_argument_stays():
    text = """
    func.func @main(%p: i1, %in: BUF) {
      %a = bufferization.clone %in : BUF to BUF
      %owned = bufferization.dealloc (%a : BUF) if (%p) retain (%in : BUF)
      return
    }"""
    assert "bufferization.dealloc" in keeps_meaning(FREE, text)
