// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},verify-dominance' | filecheck %s

// CHECK-LABEL: @in_place
// CHECK-NOT: memref.alloc
// CHECK: vector.transfer_write %v, %t[%one]
// CHECK-NEXT: func.return %t :
func.func @in_place(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %v = vector.transfer_read %t[%zero], %x : tensor<4xf32>, vector<2xf32>
  %new = vector.transfer_write %v, %t[%one] : vector<2xf32>, tensor<4xf32>
  return %new : tensor<4xf32>
}

// CHECK-LABEL: @whole_write_needs_no_copy
// CHECK: memref.alloc
// CHECK-NEXT: vector.transfer_write
func.func @whole_write_needs_no_copy(%t: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %zero = arith.constant 0 : index
  %v = arith.constant dense<1.0> : vector<4xf32>
  %new = vector.transfer_write %v, %t[%zero] : vector<4xf32>, tensor<4xf32>
  return %new, %t : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @masked_write_needs_one
// CHECK: memref.copy
// CHECK-NEXT: vector.mask %mask {
// CHECK: vector.mask %mask {
// CHECK: vector.transfer_read %t[
func.func @masked_write_needs_one(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, f32) {
  %zero = arith.constant 0 : index
  %mask = arith.constant dense<[true, false, true, false]> : vector<4xi1>
  %v = arith.constant dense<1.0> : vector<4xf32>
  %new = vector.mask %mask { vector.transfer_write %v, %t[%zero] : vector<4xf32>, tensor<4xf32> } : vector<4xi1> -> tensor<4xf32>
  %old = vector.mask %mask { vector.transfer_read %t[%zero], %x : tensor<4xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %first = vector.extract %old[0] : f32 from vector<4xf32>
  return %new, %first : tensor<4xf32>, f32
}

// CHECK-LABEL: @masked_in_a_loop
// CHECK-NOT: memref.alloc
// CHECK: vector.transfer_write %v, %t[%i]
// CHECK: func.return %t :
func.func @masked_in_a_loop(%t: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %four = arith.constant 4 : index
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %v = arith.constant dense<1.0> : vector<2xf32>
  %last = scf.for %i = %zero to %four step %two iter_args(%now = %t) -> tensor<4xf32> {
    %next = vector.mask %mask { vector.transfer_write %v, %now[%i] : vector<2xf32>, tensor<4xf32> } : vector<2xi1> -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %last : tensor<4xf32>
}
