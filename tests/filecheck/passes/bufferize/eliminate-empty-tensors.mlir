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

// CHECK-LABEL: @loop_keeps_the_shape
// CHECK-NOT: tensor.empty
// CHECK: tensor.extract_slice
func.func @loop_keeps_the_shape(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = arith.constant 4 : index
  %empty = tensor.empty(%size) : tensor<?xf32>
  %tile = scf.for %i = %zero to %size step %one iter_args(%old = %empty) -> tensor<?xf32> {
    %next = tensor.insert %x into %old[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %new = tensor.insert_slice %tile into %t[0] [%size] [1] : tensor<?xf32> into tensor<8xf32>
  return %new : tensor<8xf32>
}

// CHECK-LABEL: @source_grows
// CHECK: tensor.empty
func.func @source_grows(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %one = arith.constant 1 : index
  %size = arith.constant 4 : index
  %empty = tensor.empty(%one) : tensor<?xf32>
  %seed = linalg.fill ins(%x : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %grown = scf.for %i = %one to %size step %one iter_args(%old = %seed) -> tensor<?xf32> {
    %next = tensor.pad %old low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %x : f32
    } : tensor<?xf32> to tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %new = tensor.insert_slice %grown into %t[0] [%size] [1] : tensor<?xf32> into tensor<8xf32>
  return %new : tensor<8xf32>
}

// CHECK-LABEL: @destination_grows
// CHECK-NOT: tensor.extract_slice
func.func @destination_grows(%t: tensor<2xf32>, %x: f32) -> tensor<?xf32> {
  %one = arith.constant 1 : index
  %rounds = arith.constant 4 : index
  %seed = tensor.cast %t : tensor<2xf32> to tensor<?xf32>
  %empty = tensor.empty() : tensor<4xf32>
  %tile = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %grown = scf.for %i = %one to %rounds step %one iter_args(%old = %seed) -> tensor<?xf32> {
    %next = tensor.concat dim(0) %old, %t : (tensor<?xf32>, tensor<2xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %new = tensor.insert_slice %tile into %grown[4] [4] [1] : tensor<4xf32> into tensor<?xf32>
  return %new : tensor<?xf32>
}

// CHECK-LABEL: @version_is_input_and_destination
// CHECK-NOT: tensor.empty
// CHECK: bufferization.to_tensor %out
func.func @version_is_input_and_destination(%out: memref<4xf32>, %x: f32) {
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %abs = linalg.abs ins(%filled : tensor<4xf32>) outs(%filled : tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %abs in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  return
}

// CHECK-LABEL: @version_has_two_successors
// CHECK: tensor.empty
#each = affine_map<(i) -> (i)>
func.func @version_has_two_successors(%out: memref<4xf32>, %x: f32) -> f32 {
  %one = arith.constant 1 : index
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %sums, %products = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]} outs(%filled, %filled : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %x : f32
    %product = arith.mulf %b, %x : f32
    linalg.yield %sum, %product : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  bufferization.materialize_in_destination %sums in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  %late = tensor.extract %products[%one] : tensor<4xf32>
  return %late : f32
}

// CHECK-LABEL: @version_leaves_by_another_result
// CHECK: tensor.empty
func.func @version_leaves_by_another_result(%out: memref<4xf32>, %t: tensor<4xf32>, %x: f32) -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %first, %second = scf.for %i = %zero to %one step %one iter_args(%a = %filled, %b = %t) -> (tensor<4xf32>, tensor<4xf32>) {
    scf.yield %t, %a : tensor<4xf32>, tensor<4xf32>
  }
  bufferization.materialize_in_destination %first in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  %late = tensor.extract %second[%one] : tensor<4xf32>
  return %late : f32
}

// CHECK-LABEL: @buffer_is_read_as_a_tensor
// CHECK: tensor.empty
func.func @buffer_is_read_as_a_tensor(%out: memref<4xf32>, %x: f32) {
  %old = bufferization.to_tensor %out : memref<4xf32> to tensor<4xf32>
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %sum = linalg.add ins(%old, %filled : tensor<4xf32>, tensor<4xf32>) outs(%filled : tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %sum in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  return
}
