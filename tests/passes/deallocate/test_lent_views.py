"""What a callee does to a buffer decides how its caller may free or copy it."""

import pytest

from xdsl_bufopt import check_program

DEALLOCATE = "buffer-deallocation-pipeline"


def _holds(text, pipeline, no_leaks=True):
    return check_program(text.replace("$M", "memref<4xi32>"), pipeline=pipeline, no_leaks=no_leaks)


@pytest.mark.parametrize("pipeline", [DEALLOCATE, "bufopt"])
def test_a_buffer_outlives_the_shifted_view_that_a_callee_makes(pipeline):
    text = """
    func.func private @half(%bytes: memref<32xi8>) -> $M {
      %shift = arith.constant 16 : index
      %half = memref.view %bytes[%shift][] : memref<32xi8> to $M
      return %half : $M
    }
    func.func @main(%m: $M, %c: i1, %x: i32) -> i32 {
      %either = scf.if %c -> $M {
        %bytes = memref.alloc() : memref<32xi8>
        %half = func.call @half(%bytes) : (memref<32xi8>) -> $M
        linalg.fill ins(%x : i32) outs(%half : $M)
        scf.yield %half : $M
      } else {
        scf.yield %m : $M
      }
      %zero = arith.constant 0 : index
      %first = memref.load %either[%zero] : $M
      return %first : i32
    }"""
    assert _holds(text, pipeline, no_leaks=False)


def test_a_result_with_an_open_stride_can_still_be_collapsed():
    text = """
    func.func private @same(%m: $OPEN) -> $OPEN { return %m : $OPEN }
    func.func @main(%m: memref<8xi32>) -> i32 {
      %row = memref.subview %m[2][6][1] : memref<8xi32> to $ROW
      %grid = memref.expand_shape %row [[0, 1]] output_shape [2, 3] : $ROW into $GRID
      %open = memref.cast %grid : $GRID to $OPEN
      %same = func.call @same(%open) : ($OPEN) -> $OPEN
      %flat = memref.collapse_shape %same [[0, 1]] : $OPEN into $FLAT
      %three = arith.constant 3 : index
      %read = memref.load %flat[%three] : $FLAT
      return %read : i32
    }"""
    types = {
        "$ROW": ("6", "1"),
        "$GRID": ("2x3", "3, 1"),
        "$OPEN": ("2x?", "?, 1"),
        "$FLAT": ("?", "1"),
    }
    for name, (shape, strides) in types.items():
        text = text.replace(name, f"memref<{shape}xi32, strided<[{strides}], offset: 2>>")
    assert _holds(text, DEALLOCATE)


def test_the_guard_of_a_call_is_judged_by_the_operand_that_is_freed():
    text = """
    func.func private @release(%d: i1, %m: $M) {
      scf.if %d { memref.dealloc %m : $M }
      return
    }
    func.func private @choose(%m: $M, %c: i1, %d: i1) {
      %new = memref.alloc() : $M
      %chosen = arith.select %c, %new, %m : $M
      %other = arith.select %c, %m, %new : $M
      scf.if %d { func.call @release(%d, %chosen) : (i1, $M) -> () }
      scf.if %d { func.call @release(%d, %other) : (i1, $M) -> () }
      return
    }
    func.func @main(%c: i1) {
      %yes = arith.constant true
      %m = memref.alloc() {bufferization.manual_deallocation} : $M
      func.call @choose(%m, %c, %yes) : ($M, i1, i1) -> ()
      return
    }"""
    assert _holds(text, DEALLOCATE)


def test_a_buffer_that_a_recursion_reallocates_is_freed():
    text = """
    func.func private @grow(%m: $M, %again: i1) {
      scf.if %again {
        %no = arith.constant false
        func.call @grow(%m, %no) : ($M, i1) -> ()
      } else {
        %grown = memref.realloc %m : $M to memref<8xi32>
        memref.dealloc %grown : memref<8xi32>
      }
      return
    }
    func.func @main(%c: i1) {
      %m = memref.alloc() : $M
      func.call @grow(%m, %c) : ($M, i1) -> ()
      return
    }"""
    assert _holds(text, DEALLOCATE)


def test_poison_whose_condition_fails_is_not_asked_for_its_address():
    text = """
    func.func @main(%c: i1) {
      %yes = arith.constant true
      %none = ub.poison : $M
      %first = memref.alloc() : $M
      %second = scf.if %c -> $M {
        %new = memref.alloc() : $M
        scf.yield %new : $M
      } else {
        scf.yield %none : $M
      }
      bufferization.dealloc (%first, %second : $M, $M) if (%yes, %c)
      return
    }"""
    assert _holds(text, "bufferization-lower-deallocations")


def test_a_choice_of_a_shifted_view_retains_its_allocation():
    text = """
    func.func @main(%m: $M, %c: i1, %x: i32) {
      %yes = arith.constant true
      %shift = arith.constant 16 : index
      %bytes = memref.alloc() : memref<32xi8>
      %half = memref.view %bytes[%shift][] : memref<32xi8> to $M
      %either = arith.select %c, %half, %m : $M
      %owned = bufferization.dealloc (%bytes : memref<32xi8>) if (%yes) retain (%either : $M)
      linalg.fill ins(%x : i32) outs(%either : $M)
      scf.if %owned { memref.dealloc %bytes : memref<32xi8> }
      return
    }"""
    assert _holds(text, "bufferization-lower-deallocations")


def test_a_callee_keeps_a_free_that_its_caller_could_not_place():
    text = """
    func.func private @half(%bytes: memref<32xi8>) -> $M {
      %shift = arith.constant 16 : index
      %half = memref.view %bytes[%shift][] : memref<32xi8> to $M
      return %half : $M
    }
    func.func private @release(%c: i1, %m: $M) {
      scf.if %c { memref.dealloc %m : $M }
      return
    }
    func.func @main(%c: i1) {
      %either = scf.if %c -> $M {
        %bytes = memref.alloc() : memref<32xi8>
        %half = func.call @half(%bytes) : (memref<32xi8>) -> $M
        scf.yield %half : $M
      } else {
        %new = memref.alloc() : $M
        scf.yield %new : $M
      }
      %yes = arith.constant true
      func.call @release(%yes, %either) : (i1, $M) -> ()
      return
    }"""
    assert _holds(text, "bufopt")


def test_a_reallocation_frees_a_buffer_that_is_loaded_from_memory():
    text = """
    func.func @main() {
      %cell = memref.alloca() : memref<$M>
      %m = memref.alloc() : $M
      memref.store %m, %cell[] : memref<$M>
      %old = memref.load %cell[] : memref<$M>
      %grown = memref.realloc %old : $M to memref<8xi32>
      memref.dealloc %grown : memref<8xi32>
      return
    }"""
    assert _holds(text, DEALLOCATE)
