// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},verify-dominance' | filecheck %s

// CHECK-LABEL: @alloc_and_dealloc
// CHECK: %own = memref.alloc() {{.*}} : memref<4xf32, 1 : i64>
// CHECK-NEXT: memref.copy
// CHECK-NEXT: memref.store %x, %own[
// CHECK: memref.dealloc %own
func.func @alloc_and_dealloc(%t: tensor<4xf32>, %x: f32) -> f32 {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %own = bufferization.alloc_tensor() copy(%t) {memory_space = 1 : i64} : tensor<4xf32>
  %new = tensor.insert %x into %own[%one] : tensor<4xf32>
  %y = tensor.extract %new[%two] : tensor<4xf32>
  bufferization.dealloc_tensor %new : tensor<4xf32>
  return %y : f32
}

// CHECK-LABEL: @to_tensor
// CHECK: memref.store %x, %ours[
// CHECK: memref.copy{{.*}}%theirs
func.func @to_tensor(%ours: memref<4xf32>, %theirs: memref<4xf32>, %x: f32) -> (f32, tensor<4xf32>) {
  %one = arith.constant 1 : index
  %a = bufferization.to_tensor %ours restrict writable : memref<4xf32> to tensor<4xf32>
  %b = bufferization.to_tensor %theirs restrict : memref<4xf32> to tensor<4xf32>
  %new_a = tensor.insert %x into %a[%one] : tensor<4xf32>
  %new_b = tensor.insert %x into %b[%one] : tensor<4xf32>
  %y = tensor.extract %new_a[%one] : tensor<4xf32>
  bufferization.materialize_in_destination %new_a in writable %ours : (tensor<4xf32>, memref<4xf32>) -> ()
  return %y, %new_b : f32, tensor<4xf32>
}

// CHECK-LABEL: @to_buffer
// CHECK: %[[COPY:.*]] = memref.alloc
// CHECK: memref.store %x, %[[COPY]][
// CHECK: memref.load %t[
func.func @to_buffer(%t: tensor<4xf32>, %x: f32) -> (f32, tensor<4xf32>) {
  %one = arith.constant 1 : index
  %writable = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  memref.store %x, %writable[%one] : memref<4xf32>
  %readable = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
  %y = memref.load %readable[%one] : memref<4xf32>
  %z = memref.load %writable[%one] : memref<4xf32>
  %sum = arith.addf %y, %z : f32
  return %sum, %t : f32, tensor<4xf32>
}

// CHECK-LABEL: @materialize
// CHECK-NEXT: memref.copy{{.*}}%source, %destination
// CHECK-NEXT: func.return %destination :
func.func @materialize(%source: tensor<4xf32>, %destination: tensor<4xf32>) -> tensor<4xf32> {
  %new = bufferization.materialize_in_destination %source in %destination : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %new : tensor<4xf32>
}
