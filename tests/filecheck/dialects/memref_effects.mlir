// Effects that name their buffer leave xDSL's passes doing what they did without them.
// RUN: xdsl-opt %s -p dce,cse,canonicalize,licm,verify-dominance | filecheck %s

// CHECK-LABEL: @unused_ops_that_stay
func.func @unused_ops_that_stay(%m: memref<4xf32>, %t: tensor<4xf32>, %c: i1) {
  // CHECK-NEXT: memref.alloc()
  %0 = memref.alloc() : memref<4xf32>
  // CHECK-NEXT: memref.alloca()
  %1 = memref.alloca() : memref<4xf32>
  // CHECK-NEXT: bufferization.to_tensor
  %2 = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  // CHECK-NEXT: bufferization.to_buffer
  %3 = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  // CHECK-NEXT: bufferization.clone
  %4 = bufferization.clone %m : memref<4xf32> to memref<4xf32>
  // CHECK-NEXT: bufferization.alloc_tensor
  %5 = bufferization.alloc_tensor() : tensor<4xf32>
  // CHECK-NEXT: bufferization.materialize_in_destination
  %6 = bufferization.materialize_in_destination %t in %t : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  // CHECK-NEXT: memref.alloca_scope
  memref.alloca_scope {
  }
  return
}

// CHECK-LABEL: @unused_ops_that_go
// CHECK-NEXT: func.return
func.func @unused_ops_that_go(%m: memref<4xf32>, %i: index) {
  %0 = memref.load %m[%i] : memref<4xf32>
  %1 = memref.dim %m, %i : memref<4xf32>
  %2 = memref.subview %m[0] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1]>>
  return
}

// CHECK-LABEL: @loads_merge_across_an_alloc_and_not_across_to_tensor
// CHECK: func.return %first, %first, %third
func.func @loads_merge_across_an_alloc_and_not_across_to_tensor(%m: memref<f32>) -> (f32, f32, f32) {
  %first = memref.load %m[] : memref<f32>
  %0 = memref.alloc() : memref<f32>
  %second = memref.load %m[] : memref<f32>
  %1 = bufferization.to_tensor %m : memref<f32> to tensor<f32>
  %third = memref.load %m[] : memref<f32>
  return %first, %second, %third : f32, f32, f32
}
