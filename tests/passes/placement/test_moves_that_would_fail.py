"""Hoisting adds no crash, and frees nothing that is still needed."""

import pytest
from programs.cases import CONSTANTS, keeps_meaning
from programs.properties import Line, hold, parse, transform
from xdsl.context import Context
from xdsl.dialects import memref

from xdsl_bufopt import BufoptPass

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


@pytest.mark.parametrize(
    "body",
    [
        """
        %m = func.call @make(%p) : (i1) -> BUF
        cf.assert %p, "guard"
        memref.dealloc %m : BUF""",
        """
        %a = memref.alloc() : BUF
        %b = memref.alloc() : BUF
        %m = scf.if %p -> BUF { scf.yield %a : BUF } else { scf.yield %b : BUF }
        %trips = arith.select %p, %c1, %c2 : index
        scf.for %i = %c0 to %trips step %c1 {
          %is_first = arith.cmpi eq, %i, %c0 : index
          cf.assert %is_first, "guard"
          memref.dealloc %m : BUF
        }""",
        """
        %a = memref.alloc() : BUF
        %b = memref.alloc() : BUF
        %none = ub.poison : i1
        %which = arith.select %p, %p, %none : i1
        %m = arith.select %which, %a, %b : BUF
        cf.assert %p, "guard"
        memref.dealloc %m : BUF""",
    ],
    ids=["freed by its maker", "freed by an earlier iteration", "chosen by poison"],
)
def test_a_free_that_may_be_a_fault_stays_below_its_assertion(body):
    text = f"""
    func.func private @make(%keep: i1) -> BUF {{
      %new = memref.alloc() : BUF
      scf.if %keep {{}} else {{ memref.dealloc %new : BUF }}
      return %new : BUF
    }}
    func.func @main(%p: i1, %x: i32) {{
      CONSTANTS {body}
      return
    }}"""
    output = keeps_meaning("optimize-allocation-liveness", text)
    assert output.index("cf.assert") < output.index("memref.dealloc %m")


def test_the_free_of_a_sound_result_passes_an_assertion_in_a_loop():
    text = """
    func.func private @make() -> BUF {
      %scratch = memref.alloc() : BUF
      memref.dealloc %scratch : BUF
      %new = memref.alloc() : BUF
      return %new : BUF
    }
    func.func @main(%p: i1, %x: i32) {
      CONSTANTS scf.for %i = %c0 to %c2 step %c1 {
        %m = func.call @make() : () -> BUF
        cf.assert %p, "guard"
        memref.dealloc %m : BUF
      }
      return
    }"""
    output = keeps_meaning("optimize-allocation-liveness", text)
    assert output.index("memref.dealloc %m") < output.index("cf.assert")


def test_the_cast_of_a_lifted_result_stays_behind_the_call_that_guards_it():
    text = """
    func.func private @make(%fits: i1) -> memref<8xi32> {
      %new = memref.alloc() : BUF
      %open = memref.cast %new : BUF to memref<?xi32>
      cf.assert %fits, "guard"
      %claimed = memref.cast %open : memref<?xi32> to memref<8xi32>
      return %claimed : memref<8xi32>
    }
    func.func @main(%p: i1, %x: i32, %out: memref<8xi32>) {
      CONSTANTS %no = arith.constant false
      %trips = arith.select %p, %c2, %c0 : index
      scf.for %i = %c0 to %trips step %c1 {
        %m = func.call @make(%no) : (i1) -> memref<8xi32>
        memref.copy %m, %out : memref<8xi32> to memref<8xi32>
      }
      return
    }"""
    main = keeps_meaning("bufopt", text).split("@main")[1]
    assert main.index("memref.alloc") < main.index("scf.for")
    assert main.index("func.call") < main.index("memref.cast")


def _transformed(pipeline, text):
    """For what the checker cannot see."""
    transform(Line(None, pipeline), module := parse(text))
    return str(module)


@pytest.mark.parametrize(("claim", "allocates"), [("{llvm.align = 64}", True), ("", False)])
def test_an_argument_holds_no_temporary_whose_alignment_a_callee_claims(claim, allocates):
    text = f"""
    func.func private @first(%m: memref<16xi32> {claim}) -> i32 {{
      %c0 = arith.constant 0 : index
      %y = memref.load %m[%c0] : memref<16xi32>
      return %y : i32
    }}
    func.func @main(%t: tensor<16xi32> {{bufferization.writable = true}}, %x: i32) -> i32 {{
      %m = memref.alloc() {{alignment = 64}} : memref<16xi32>
      linalg.fill ins(%x : i32) outs(%m : memref<16xi32>)
      %y = func.call @first(%m) : (memref<16xi32>) -> i32
      return %y : i32
    }}"""
    assert ("memref.alloc" in _transformed("bufopt", text)) == allocates


RESTORED = """
func.func @main(%x: i32, %n: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %saved = "llvm.intr.stacksave"() : () -> !llvm.ptr
  scf.for %i = %c0 to %n step %c1 {{
    %m = memref.{}() : memref<4xi32>
    memref.store %x, %m[%c0] : memref<4xi32>
    "llvm.intr.stackrestore"(%saved) : (!llvm.ptr) -> ()
  }}
  return
}}"""


@pytest.mark.parametrize(
    ("pipeline", "kind"), [("promote-buffers-to-stack", "alloc"), (LOOPS, "alloca")]
)
def test_no_slot_is_taken_where_a_restore_of_the_stack_releases_it(pipeline, kind):
    output = _transformed(pipeline, RESTORED.format(kind))
    assert output.index("scf.for") < output.index(f"memref.{kind}()")


_RESTORE = '"llvm.intr.stackrestore"(%saved) : (!llvm.ptr) -> ()'
_COPIED_WITH_A_SLOT = {
    "from": """
      linalg.fill ins(%x : i32) outs(%slot : memref<4xi32>)
      memref.copy %slot, %t : memref<4xi32> to memref<4xi32>
      RESTORE
      %y = memref.load %t[%i] : memref<4xi32>""",
    "to": """
      linalg.fill ins(%x : i32) outs(%t : memref<4xi32>)
      memref.copy %t, %slot : memref<4xi32> to memref<4xi32>
      %j = memref.load %slot[%i] : memref<4xi32>
      RESTORE
      %k = memref.load %t[%i] : memref<4xi32>
      %y = arith.addi %j, %k : i32""",
    "guarded": """
      scf.if %p {} else { RESTORE }
      linalg.fill ins(%x : i32) outs(%t : memref<4xi32>)
      cf.assert %p, "the slot is gone"
      memref.copy %t, %slot : memref<4xi32> to memref<4xi32>
      %y = memref.load %slot[%i] : memref<4xi32>""",
}


@pytest.mark.parametrize("restores", [True, False])
@pytest.mark.parametrize("case", _COPIED_WITH_A_SLOT)
def test_a_temporary_does_not_move_into_a_slot_that_a_restore_releases(case, restores):
    text = f"""
    func.func @main(%x: i32, %i: index, %p: i1) -> i32 {{
      %t = memref.alloc() : memref<4xi32>
      %saved = "llvm.intr.stacksave"() : () -> !llvm.ptr
      %slot = memref.alloca() : memref<4xi32>
      {_COPIED_WITH_A_SLOT[case].replace("RESTORE", _RESTORE * restores)}
      return %y : i32
    }}"""
    assert ("memref.copy" in _transformed("bufopt", text)) == restores


def test_an_allocation_stays_below_a_call_that_may_never_return():
    text = """
    func.func private @require(%holds: i1) {
      cf.cond_br %holds, ^done, ^halt
    ^halt:
      cf.br ^halt
    ^done:
      return
    }
    func.func @main(%n: index, %x: i32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %fits = arith.cmpi sge, %n, %c0 : index
      scf.for %i = %c0 to %c4 step %c1 {
        func.call @require(%fits) : (i1) -> ()
        %m = memref.alloc(%n) : memref<?xi32>
        linalg.fill ins(%x : i32) outs(%m : memref<?xi32>)
      }
      return
    }"""
    output = _transformed(LOOPS, text)
    assert output.index("func.call") < output.index("memref.alloc")


def test_a_hook_gets_no_slot_that_a_restore_of_the_stack_releases():
    def on_stack(builder, type, sizes, alignment):
        alloca = memref.AllocaOp.build(operands=[sizes, []], result_types=[type])
        return builder.insert(alloca).memref

    module = parse("""
    func.func @main(%x: i32, %i: index) -> i32 {
      %saved = "llvm.intr.stacksave"() : () -> !llvm.ptr
      %t = tensor.from_elements %x, %x : tensor<2xi32>
      "llvm.intr.stackrestore"(%saved) : (!llvm.ptr) -> ()
      %y = tensor.extract %t[%i] : tensor<2xi32>
      return %y : i32
    }""")
    BufoptPass(allocate=on_stack).apply(Context(), module)
    assert "memref.alloc()" in str(module) and "memref.alloca" not in str(module)


def test_a_recursion_that_may_not_end_guards_a_size():
    text = """
    func.func private @halt_unless(%p: i1) {
      scf.if %p {} else { func.call @halt_unless(%p) : (i1) -> () }
      return
    }
    func.func @main(%n: index, %x: i32) {
      CONSTANTS %fits = arith.cmpi sgt, %n, %c0 : index
      scf.for %i = %c0 to %c2 step %c1 {
        func.call @halt_unless(%fits) : (i1) -> ()
        %m = memref.alloc(%n) : memref<?xi32>
        memref.store %x, %m[%c0] : memref<?xi32>
      }
      return
    }""".replace("CONSTANTS", CONSTANTS)
    main = _transformed(LOOPS, text).split("@main")[1]
    assert main.index("func.call") < main.index("memref.alloc(%n)")


@pytest.mark.parametrize(
    ("type", "is_needed"), [("!llvm.ptr", True), ("!my.ptr", True), ("index", False)]
)
def test_a_pointer_from_a_declaration_keeps_its_buffer(type, is_needed):
    text = f"""
    func.func private @data(memref<4xi32>) -> {type}
    func.func private @use({type})
    func.func @main() {{
      %m = memref.alloc() : memref<4xi32>
      %p = func.call @data(%m) : (memref<4xi32>) -> {type}
      func.call @use(%p) : ({type}) -> ()
      return
    }}"""
    output = _transformed("bufopt", text)
    assert (output.index("call @use") < output.index("memref.dealloc")) == is_needed


FREED_START = """
func.func private @release(%m: memref<4xi32>, %again: i1) {
  %false = arith.constant false
  scf.if %again {
    func.call @release(%m, %false) : (memref<4xi32>, i1) -> ()
  } else {
    memref.dealloc %m : memref<4xi32>
  }
  return
}
func.func private @gone(%p: i1) -> memref<4xi32> {
  %m = memref.alloc() : memref<4xi32>
  func.call @release(%m, %p) : (memref<4xi32>, i1) -> ()
  return %m : memref<4xi32>
}
func.func @main(%p: i1, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %first = func.call @gone(%p) : (i1) -> memref<4xi32>
  %last = scf.for %i = %c0 to %c2 step %c1 iter_args(%old = %first) -> memref<4xi32> {
    %new = memref.alloc() : memref<4xi32>
    linalg.fill ins(%x : i32) outs(%new : memref<4xi32>)
    %is_later = arith.cmpi ne, %i, %c0 : index
    scf.if %is_later {
      linalg.add ins(%old, %old : memref<4xi32>, memref<4xi32>) outs(%new : memref<4xi32>)
    }
    scf.yield %new : memref<4xi32>
  }
  %y = memref.load %last[%c0] : memref<4xi32>
  return %y : i32
}"""


def test_a_first_buffer_that_a_callee_has_freed_is_no_spare():
    hold(Line(None, "bufopt"), FREED_START)


def test_no_buffer_leaves_a_loop_that_never_runs():
    text = """
    func.func @main(%in: BUF) {
      CONSTANTS %freed = memref.alloc() : BUF
      memref.dealloc %freed : BUF
      scf.for %i = %c0 to %c0 step %c1 {
        %unfreed = memref.alloc() : BUF
        memref.copy %in, %unfreed : BUF to BUF
      }
      return
    }"""
    output = keeps_meaning("buffer-loop-hoisting", text)
    assert output.index("scf.for") < output.index("%unfreed")
