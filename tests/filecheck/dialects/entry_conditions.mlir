// A size that may be invalid becomes zero where the allocation would not have run.
// RUN: xdsl-opt %s -p buffer-loop-hoisting,buffer-hoisting,verify-dominance > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir %{ mlir-opt-22 %t -o /dev/null %}

// CHECK-LABEL: @signed_loop
// CHECK-NEXT: %[[RUNS:.*]] = arith.cmpi slt, %from, %to : index
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-NEXT: %[[SIZE:.*]] = arith.select %[[RUNS]], %n, %[[ZERO]]
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: scf.for
func.func @signed_loop(%from: index, %to: index, %by: index, %n: index, %x: f32) {
  scf.for %i = %from to %to step %by {
    %m = memref.alloc(%n) : memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @unsigned_loop
// CHECK-NEXT: %[[RUNS:.*]] = arith.cmpi ult, %from, %to : i8
// CHECK:      %[[SIZE:.*]] = arith.select %[[RUNS]], %n,
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: scf.for unsigned
func.func @unsigned_loop(%from: i8, %to: i8, %by: i8, %n: index, %at: index, %x: f32) {
  scf.for unsigned %i = %from to %to step %by : i8 {
    %m = memref.alloc(%n) : memref<?xf32>
    memref.store %x, %m[%at] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @affine_loop
// CHECK-NEXT: %[[L0:.*]] = affine.apply affine_map<()[s0] -> (s0)> ()[%from]
// CHECK-NEXT: %[[L1:.*]] = affine.apply affine_map<()[s0] -> (2)> ()[%from]
// CHECK-NEXT: %[[LOW:.*]] = arith.maxsi %[[L0]], %[[L1]]
// CHECK-NEXT: %[[H0:.*]] = affine.apply affine_map<()[s0] -> (s0)> ()[%to]
// CHECK-NEXT: %[[H1:.*]] = affine.apply affine_map<()[s0] -> (9)> ()[%to]
// CHECK-NEXT: %[[HIGH:.*]] = arith.minsi %[[H0]], %[[H1]]
// CHECK-NEXT: %[[RUNS:.*]] = arith.cmpi slt, %[[LOW]], %[[HIGH]]
// CHECK:      %[[SIZE:.*]] = arith.select %[[RUNS]], %n,
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: affine.for
func.func @affine_loop(%from: index, %to: index, %n: index, %x: f32) {
  affine.for %i = max affine_map<()[s0] -> (s0, 2)>()[%from] to min affine_map<()[s0] -> (s0, 9)>()[%to] {
    %m = memref.alloc(%n) : memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @switch
// CHECK-NEXT: %[[SEVEN:.*]] = arith.constant 7 : index
// CHECK-NEXT: %[[RUNS:.*]] = arith.cmpi eq, %key, %[[SEVEN]]
// CHECK:      %[[SIZE:.*]] = arith.select %[[RUNS]], %n,
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: scf.index_switch
func.func @switch(%key: index, %n: index, %other: memref<?xf32>) -> memref<?xf32> {
  %r = scf.index_switch %key -> memref<?xf32>
  case 3 {
    scf.yield %other : memref<?xf32>
  }
  case 7 {
    %in_case = memref.alloc(%n) : memref<?xf32>
    scf.yield %in_case : memref<?xf32>
  }
  default {
    scf.yield %other : memref<?xf32>
  }
  return %r : memref<?xf32>
}

// CHECK-LABEL: @switch_default
// CHECK-NEXT: %[[THREE:.*]] = arith.constant 3 : index
// CHECK-NEXT: %[[NOT_THREE:.*]] = arith.cmpi ne, %key, %[[THREE]]
// CHECK-NEXT: %[[SEVEN:.*]] = arith.constant 7 : index
// CHECK-NEXT: %[[NOT_SEVEN:.*]] = arith.cmpi ne, %key, %[[SEVEN]]
// CHECK-NEXT: %[[RUNS:.*]] = arith.andi %[[NOT_THREE]], %[[NOT_SEVEN]]
// CHECK:      %[[SIZE:.*]] = arith.select %[[RUNS]], %n,
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: scf.index_switch
func.func @switch_default(%key: index, %n: index, %other: memref<?xf32>) -> memref<?xf32> {
  %r = scf.index_switch %key -> memref<?xf32>
  case 3 {
    scf.yield %other : memref<?xf32>
  }
  case 7 {
    scf.yield %other : memref<?xf32>
  }
  default {
    %m = memref.alloc(%n) : memref<?xf32>
    scf.yield %m : memref<?xf32>
  }
  return %r : memref<?xf32>
}

// CHECK-LABEL: @branch_taken
// CHECK:      %[[SIZE:.*]] = arith.select %c, %n,
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: cf.cond_br
func.func @branch_taken(%c: i1, %n: index, %other: memref<?xf32>) -> memref<?xf32> {
  cf.cond_br %c, ^make, ^join(%other : memref<?xf32>)
^make:
  %m = memref.alloc(%n) : memref<?xf32>
  cf.br ^join(%m : memref<?xf32>)
^join(%r: memref<?xf32>):
  return %r : memref<?xf32>
}

// CHECK-LABEL: @branch_not_taken
// CHECK-NEXT: %[[TRUE:.*]] = arith.constant true
// CHECK-NEXT: %[[RUNS:.*]] = arith.xori %c, %[[TRUE]]
// CHECK:      %[[SIZE:.*]] = arith.select %[[RUNS]], %n,
// CHECK-NEXT: memref.alloc(%[[SIZE]])
// CHECK-NEXT: cf.cond_br
func.func @branch_not_taken(%c: i1, %n: index, %other: memref<?xf32>) -> memref<?xf32> {
  cf.cond_br %c, ^join(%other : memref<?xf32>), ^make
^make:
  %m = memref.alloc(%n) : memref<?xf32>
  cf.br ^join(%m : memref<?xf32>)
^join(%r: memref<?xf32>):
  return %r : memref<?xf32>
}
