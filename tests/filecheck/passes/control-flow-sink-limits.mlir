// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'control-flow-sink,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'control-flow-sink{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

// WHY: %got in @unknown_effects stays: other.next may touch memory or have other effects
func.func @unknown_effects(%c: i1, %out: memref<i8>) {
  %got = "other.next"() : () -> i8
  scf.if %c {
    memref.store %got, %out[] : memref<i8>
  }
  return
}

// CHECK-LABEL: @second_result_used_outside
// CHECK-NEXT: arith.mului_extended
func.func @second_result_used_outside(%c: i1, %x: i8, %out: memref<i8>) -> i8 {
  %low, %high = arith.mului_extended %x, %x : i8
  scf.if %c {
    memref.store %low, %out[] : memref<i8>
  }
  return %high : i8
}

// WHY: %sum in @unreachable_use stays: its uses are unreachable
func.func @unreachable_use(%c: i1, %x: i8, %out: memref<i8>) {
  %sum = arith.addi %x, %x : i8
  scf.if %c {
    memref.store %x, %out[] : memref<i8>
  }
  return
^dead:
  scf.if %c {
    memref.store %sum, %out[] : memref<i8>
  }
  return
}

// WHY: %at in @affine_symbol_in_dead_code stays: it is an affine symbol only at the top
func.func @affine_symbol_in_dead_code(%x: i8, %out: memref<9xi8>) {
  %at = arith.index_cast %x : i8 to index
  scf.execute_region {
    scf.yield
  ^dead:
    affine.store %x, %out[symbol(%at)] : memref<9xi8>
    scf.yield
  }
  return
}

// ^use can repeat without ^left, although both lie in one cycle.
// WHY: %sum in @tangled stays: it would be repeated by a loop of branches with several entries
func.func @tangled(%c: i1, %x: i8, %out: memref<i8>) {
  cf.cond_br %c, ^left, ^right
^left:
  %sum = arith.addi %x, %x : i8
  cf.br ^use
^use:
  scf.if %c {
    memref.store %sum, %out[] : memref<i8>
  }
  cf.cond_br %c, ^use, ^right
^right:
  cf.cond_br %c, ^left, ^done
^done:
  return
}

// With the division inside it, MLIR would not take the result for a symbol.
// WHY: %part in @feeds_a_symbol stays: {{.*}}affine.if{{.*}} gives an affine symbol
func.func @feeds_a_symbol(%a: index, %b: index, %x: i8, %out: memref<64xi8>) {
  affine.for %i = 0 to 4 {
    %part = arith.divui %a, %b : index
    %n = affine.if affine_set<()[s0] : (s0 >= 0)>()[%a] -> index {
      affine.yield %part : index
    } else {
      affine.yield %b : index
    }
    affine.store %x, %out[%i + symbol(%n)] : memref<64xi8>
  }
  return
}
