// RUN: xdsl-opt %s -p eliminate-empty-tensors,control-flow-sink,verify-dominance | filecheck %s

// CHECK-LABEL: @division_stays_behind_its_assertion
// CHECK: cf.assert
// CHECK: arith.divui
func.func @division_stays_behind_its_assertion(%whole: tensor<8xf32>, %x: f32, %n: index, %by: index, %ok: i1) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %part = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  cf.assert %ok, "division by zero"
  %at = arith.divui %n, %by : index
  %r = tensor.insert_slice %part into %whole[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @read_stays_before_the_free
// CHECK: tensor.extract
// CHECK: bufferization.dealloc_tensor
func.func @read_stays_before_the_free(%c: i1, %t: tensor<4xf32>, %at: index, %log: memref<f32>) {
  %x = tensor.extract %t[%at] : tensor<4xf32>
  bufferization.dealloc_tensor %t : tensor<4xf32>
  scf.if %c {
    memref.store %x, %log[] : memref<f32>
  }
  return
}

// CHECK-LABEL: @read_stays_before_the_overwrite
// CHECK: tensor.extract
// CHECK: bufferization.materialize_in_destination
func.func @read_stays_before_the_overwrite(%c: i1, %t: tensor<4xf32>, %new: tensor<4xf32>, %at: index, %log: memref<f32>) -> tensor<4xf32> {
  %x = tensor.extract %t[%at] : tensor<4xf32>
  %r = bufferization.materialize_in_destination %new in %t : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  scf.if %c {
    memref.store %x, %log[] : memref<f32>
  }
  return %r : tensor<4xf32>
}
