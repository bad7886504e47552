// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},verify-dominance' | filecheck %s

// CHECK-LABEL: @many_yields
// CHECK: scf.execute_region -> {{.*}}memref<4xf32>{{.*}} no_inline
// CHECK-NOT: memref.alloc
// CHECK: memref.store %x, %a[
func.func @many_yields(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: i1, %x: f32) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  %either = scf.execute_region -> tensor<4xf32> no_inline {
    cf.cond_br %c, ^left, ^right
  ^left:
    %new = tensor.insert %x into %a[%one] : tensor<4xf32>
    scf.yield %new : tensor<4xf32>
  ^right:
    scf.yield %b : tensor<4xf32>
  }
  return %either : tensor<4xf32>
}

// CHECK-LABEL: @swaps_without_a_copy
// CHECK-NOT: memref.copy
// CHECK: func.return
func.func @swaps_without_a_copy(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %last:2 = affine.for %i = 0 to 3 iter_args(%now = %a, %spare = %b) -> (tensor<4xf32>, tensor<4xf32>) {
    %next = linalg.add ins(%now, %now : tensor<4xf32>, tensor<4xf32>) outs(%spare : tensor<4xf32>) -> tensor<4xf32>
    affine.yield %next, %now : tensor<4xf32>, tensor<4xf32>
  }
  return %last#0 : tensor<4xf32>
}

// CHECK-LABEL: @growing
// CHECK: scf.while {{.*}} -> {{.*}}memref<?xf32>
func.func @growing(%t: tensor<1xf32>) -> tensor<?xf32> {
  %zero = arith.constant 0 : index
  %limit = arith.constant 5 : index
  %start = tensor.cast %t : tensor<1xf32> to tensor<?xf32>
  %last = scf.while (%now = %start) : (tensor<?xf32>) -> tensor<?xf32> {
    %size = tensor.dim %now, %zero : tensor<?xf32>
    %is_short = arith.cmpi ult, %size, %limit : index
    scf.condition(%is_short) %now : tensor<?xf32>
  } do {
  ^bb0(%short: tensor<?xf32>):
    %twice = tensor.concat dim(0) %short, %short : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}

// CHECK-LABEL: @joins_memory_spaces
// CHECK: scf.index_switch
// CHECK: memref.copy
func.func @joins_memory_spaces(%t: tensor<4xf32>, %n: index, %x: f32) -> tensor<4xf32> {
  %either = scf.index_switch %n -> tensor<4xf32>
  case 1 {
    %far = bufferization.alloc_tensor() {memory_space = 1 : i64} : tensor<4xf32>
    %filled = linalg.fill ins(%x : f32) outs(%far : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %filled : tensor<4xf32>
  }
  default {
    scf.yield %t : tensor<4xf32>
  }
  return %either : tensor<4xf32>
}

// A block that no run gets to is no way out of its region.
// CHECK-LABEL: @never_reached
// CHECK: scf.execute_region -> {{.*}}memref<4xf32>
// CHECK: ub.unreachable
func.func @never_reached(%c: i1, %t: tensor<4xf32>) -> tensor<4xf32> {
  %r = scf.execute_region -> tensor<4xf32> {
    cf.cond_br %c, ^on, ^never
  ^never:
    ub.unreachable
  ^on:
    scf.yield %t : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
