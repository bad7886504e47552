// RUN: xdsl-opt %s | xdsl-opt --print-op-generic | xdsl-opt | filecheck %s
// RUN: %if mlir %{ mlir-opt-22 %s > %t && xdsl-opt %s | mlir-opt-22 | diff %t - %}

// CHECK-LABEL: @regions
// CHECK:      scf.execute_region -> (i32) no_inline {
// CHECK:      } {stage = 1 : i64}
// CHECK:      scf.execute_region no_inline {
// CHECK-NEXT:   scf.yield
// CHECK:      scf.execute_region {
// CHECK-NEXT:   cf.br ^define
// CHECK-NEXT: ^use:
// CHECK-NEXT:   scf.if %later {
// CHECK:        scf.yield
// CHECK-NEXT: ^define:
// CHECK:        cf.br ^use
func.func @regions(%x: i32) {
  %r = scf.execute_region -> i32 no_inline {
    scf.yield %x : i32
  } {stage = 1 : i64}
  scf.execute_region {
    scf.yield
  } {no_inline}
  scf.execute_region {
    cf.br ^define
  ^use:
    scf.if %later {
    }
    scf.yield
  ^define:
    %later = arith.cmpi eq, %x, %r : i32
    cf.br ^use
  }
  return
}

// CHECK-LABEL: @sequential
// CHECK:      scf.for unsigned %i = %n to %n step %n iter_args(%a = %x) -> (f32) : i8 {
// CHECK:      scf.if %go -> (f32) {
// CHECK:      scf.while () : () -> () {
// CHECK:      } attributes {tag}
// CHECK:      scf.index_switch %at {tag}
// CHECK-NEXT: case -2 {
// CHECK-NEXT:   scf.yield
func.func @sequential(%n: i8, %x: f32, %go: i1, %at: index) {
  %sum = scf.for unsigned %i = %n to %n step %n iter_args(%a = %x) -> f32 : i8 {
    scf.yield %a : f32
  }
  %either = scf.if %go -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %sum : f32
  }
  scf.while : () -> () {
    scf.condition(%go)
  } do {
    scf.yield
  } attributes {tag}
  scf.index_switch %at {tag}
  case -2 {
    scf.yield
  }
  default {
  }
  return
}

// CHECK-LABEL: @concurrent
// CHECK:      "scf.parallel"(%n, %n, %n, %n, %n, %n) <{operandSegmentSizes = array<i32: 2, 2, 2, 0>}>
// CHECK:      "scf.parallel"(%n, %n, %n, %x) <{operandSegmentSizes = array<i32: 1, 1, 1, 1>}>
// CHECK:      }) {tag} : (index, index, index, f32) -> f32
// CHECK:      scf.forall (%{{.*}}, %{{.*}}) in (4, %n) {
// CHECK-NEXT: }
// CHECK-NEXT: scf.forall (%{{.*}}) = (1) to (9) step (%n) shared_outs(%o = %t) -> (tensor<4xf32>) {
// CHECK-NEXT:   scf.forall.in_parallel {
// CHECK-NEXT:   }
// CHECK-NEXT: } {mapping = []}
func.func @concurrent(%n: index, %x: f32, %t: tensor<4xf32>) {
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
  }
  %sum = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> f32 {
    scf.reduce(%x : f32) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }
  } {tag}
  scf.forall (%i, %j) in (4, %n) {
  }
  %u = scf.forall (%i) = (1) to (9) step (%n) shared_outs(%o = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {
    }
  } {mapping = []}
  return
}
