// RUN: xdsl-opt %s -p 'eliminate-empty-tensors,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s -p 'eliminate-empty-tensors,one-shot-bufferize{bufferize-function-boundaries},verify-dominance' | filecheck %s --check-prefix BUFFERS

// BUFFERS-NOT: {{memref.alloc|memref.copy}}
// BUFFERS: @slice_is_still_read

// CHECK-LABEL: @into_a_slice
// CHECK: %offset = arith.addi
// CHECK-NEXT: %[[SLICE:.*]] = {{.*}}tensor.extract_slice{{.*}}%t{{.*}}%offset
// CHECK-NEXT: linalg.fill ins(%x : f32) outs(%[[SLICE]] :
func.func @into_a_slice(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  %empty = tensor.empty() : tensor<2xf32>
  %tile = linalg.fill ins(%x : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %offset = arith.addi %one, %one : index
  %new = tensor.insert_slice %tile into %t[%offset] [2] [1] : tensor<2xf32> into tensor<4xf32>
  return %new : tensor<4xf32>
}

// CHECK-LABEL: @into_a_buffer
// CHECK-NEXT: %[[VIEW:.*]] = bufferization.to_tensor %out restrict writable
// CHECK-NEXT: linalg.fill ins(%x : f32) outs(%[[VIEW]] :
func.func @into_a_buffer(%out: memref<4xf32>, %x: f32) {
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %filled in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  return
}

// CHECK-LABEL: @into_a_shared_output
// CHECK-NOT: tensor.empty
// CHECK: tensor.extract_slice{{.*}}%out
func.func @into_a_shared_output(%t: tensor<2x3xf32>, %x: f32) -> tensor<2x3xf32> {
  %new = scf.forall (%i) in (2) shared_outs(%out = %t) -> tensor<2x3xf32> {
    %empty = tensor.empty() : tensor<3xf32>
    %row = linalg.fill ins(%x : f32) outs(%empty : tensor<3xf32>) -> tensor<3xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i, 0] [1, 3] [1, 1] : tensor<3xf32> into tensor<2x3xf32>
    }
  }
  return %new : tensor<2x3xf32>
}

// CHECK-LABEL: @slice_is_still_read
// BUFFERS: memref.alloc
func.func @slice_is_still_read(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, f32) {
  %one = arith.constant 1 : index
  %empty = tensor.empty() : tensor<2xf32>
  %tile = linalg.fill ins(%x : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %old = tensor.extract %t[%one] : tensor<4xf32>
  %new = tensor.insert_slice %tile into %t[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}

// CHECK-LABEL: @buffer_is_still_read
// CHECK: tensor.empty
func.func @buffer_is_still_read(%out: memref<4xf32>, %x: f32) -> f32 {
  %one = arith.constant 1 : index
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %old = memref.load %out[%one] : memref<4xf32>
  bufferization.materialize_in_destination %filled in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  return %old : f32
}
