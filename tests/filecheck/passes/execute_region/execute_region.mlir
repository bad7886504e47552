// RUN: xdsl-opt %s -p execute-region-forwarding-eliminator,verify-dominance | filecheck %s --check-prefixes=CHECK,FORWARD
// RUN: xdsl-opt %s -p canonicalize,verify-dominance | filecheck %s --check-prefixes=CHECK,CANON
// RUN: xdsl-opt %s -p lower-execute-region,verify-dominance | filecheck %s --check-prefixes=CHECK,LOWER
// RUN: xdsl-opt %s -p cse,dce,verify-dominance | filecheck %s --check-prefixes=CHECK,CSE

func.func private @effect()

// CHECK-LABEL:  @yields_agree_on_one
// FORWARD:      %differs = scf.execute_region -> (i32) no_inline {
// FORWARD:        scf.yield %a : i32
// FORWARD:        scf.yield %b : i32
// FORWARD-NEXT: } {tag}
// FORWARD-NEXT: return %a, %differs
// CANON:        %differs = scf.execute_region -> (i32) no_inline {
// CANON:        return %a, %differs
// LOWER-NOT:    scf.
// LOWER:        cf.br ^[[REST:.*]](%a, %a : i32, i32)
// LOWER:        cf.br ^[[REST]](%a, %b : i32, i32)
// LOWER-NEXT:   ^[[REST]](%same: i32, %differs: i32):
// LOWER-NEXT:   return %same, %differs
func.func @yields_agree_on_one(%go: i1, %a: i32, %b: i32) -> (i32, i32) {
  %same, %differs = scf.execute_region -> (i32, i32) no_inline {
    cf.cond_br %go, ^left, ^right
  ^left:
    scf.yield %a, %a : i32, i32
  ^right:
    scf.yield %a, %b : i32, i32
  } {tag}
  return %same, %differs : i32, i32
}

// CHECK-LABEL:  @nested
// FORWARD-NEXT: scf.execute_region {
// FORWARD-NEXT:   scf.execute_region {
// FORWARD:      return %a
// CANON-NEXT:   return %a
// LOWER-NEXT:   return %a
func.func @nested(%a: i32) -> i32 {
  %outer = scf.execute_region -> i32 {
    %inner = scf.execute_region -> i32 {
      scf.yield %a : i32
    }
    scf.yield %inner : i32
  }
  return %outer : i32
}

// CHECK-LABEL: @many_blocks
// CANON-NOT:   scf.execute_region
// CANON:       scf.for
// CANON-NEXT:    scf.execute_region
// LOWER-NOT:   scf.execute_region
// LOWER:       scf.for
// LOWER-NEXT:    scf.execute_region
func.func @many_blocks(%go: i1, %n: index) {
  scf.execute_region {
    cf.cond_br %go, ^call, ^done
  ^call:
    func.call @effect() : () -> ()
    cf.br ^done
  ^done:
    scf.yield
  }
  scf.for %i = %n to %n step %n {
    scf.execute_region {
      cf.cond_br %go, ^call, ^done
    ^call:
      func.call @effect() : () -> ()
      cf.br ^done
    ^done:
      scf.yield
    }
  }
  return
}

// CHECK-LABEL: @never_yields
// CHECK:       ^[[SPIN:spin.*]]:
// CHECK-NEXT:    cf.br ^[[SPIN]]
func.func @never_yields() {
  %never = scf.execute_region -> i32 {
    cf.br ^spin
  ^spin:
    cf.br ^spin
  }
  return
}

// CHECK-LABEL: @unused
// CANON-NEXT:  scf.if
// CANON-NEXT:    scf.execute_region no_inline
// CANON:         scf.execute_region no_inline
// CANON-NOT:   scf.execute_region
// CSE-NEXT:    scf.if
// CSE-NEXT:      scf.execute_region no_inline
// CSE:           scf.execute_region no_inline
// CSE-NOT:     scf.execute_region
// LOWER-NOT:   scf.execute_region
func.func @unused(%go: i1) {
  scf.if %go {
    scf.execute_region no_inline {
      scf.yield
    }
    scf.execute_region no_inline {
      scf.yield
    }
  }
  scf.execute_region {
    cf.br ^done
  ^done:
    scf.yield
  }
  return
}

// CHECK-LABEL: @only_equal_regions_merge
// CSE:         return %byte, %half, %byte :
func.func @only_equal_regions_merge(%x: index) -> (index, index, index) {
  %byte = scf.execute_region -> index {
    %cut = arith.index_cast %x : index to i8
    %wide = arith.index_cast %cut : i8 to index
    scf.yield %wide : index
  }
  %half = scf.execute_region -> index {
    %cut = arith.index_cast %x : index to i16
    %wide = arith.index_cast %cut : i16 to index
    scf.yield %wide : index
  }
  %again = scf.execute_region -> index {
    %cut = arith.index_cast %x : index to i8
    %wide = arith.index_cast %cut : i8 to index
    scf.yield %wide : index
  }
  return %byte, %half, %again : index, index, index
}

// CHECK-LABEL: @unsigned_loop_runs
// CANON:       scf.for unsigned
func.func @unsigned_loop_runs() {
  %one = arith.constant 1 : i8
  %many = arith.constant 200 : i8
  scf.for unsigned %i = %one to %many step %one : i8 {
    func.call @effect() : () -> ()
  }
  return
}

// CHECK-LABEL: @unreachable_use_of_own_result
// FORWARD:     scf.yield %own
// LOWER-NOT:   scf.
func.func @unreachable_use_of_own_result() {
  return
^dead:
  %own = scf.execute_region -> i32 {
    scf.yield %own : i32
  }
  return
}
