// RUN: xdsl-opt %s --allow-unregistered-dialect -p eliminate-empty-tensors,control-flow-sink | filecheck %s

// CHECK-LABEL: @mirror
// CHECK: %empty = tensor.empty()
// CHECK-NEXT: outs(%empty
func.func private @mirror(%t: tensor<4x4xf32>, %m: memref<4x4xf32>) {
  %same = builtin.unrealized_conversion_cast %t : tensor<4x4xf32> to tensor<4x4xf32>
  %empty = tensor.empty() : tensor<4x4xf32>
  %turned = linalg.transpose ins(%same : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>) permutation = [1, 0]
  bufferization.materialize_in_destination %turned in restrict writable %m : (tensor<4x4xf32>, memref<4x4xf32>) -> ()
  return
}

// CHECK-LABEL: @swap
// CHECK: tensor.extract
// CHECK-NEXT: memref.store
func.func private @swap(%t: tensor<4x4xf32>, %m: memref<4x4xf32>, %i: index, %c: i1, %x: f32) -> f32 {
  %same = "other.region"() ({
    "other.end"(%t) : (tensor<4x4xf32>) -> ()
  }) : () -> tensor<4x4xf32>
  %old = tensor.extract %same[%i, %i] : tensor<4x4xf32>
  memref.store %x, %m[%i, %i] : memref<4x4xf32>
  %either = scf.if %c -> f32 {
    scf.yield %old : f32
  } else {
    scf.yield %x : f32
  }
  return %either : f32
}

func.func @main(%m: memref<4x4xf32>, %i: index, %c: i1, %x: f32) -> f32 {
  %before = bufferization.to_tensor %m restrict : memref<4x4xf32> to tensor<4x4xf32>
  func.call @mirror(%before, %m) : (tensor<4x4xf32>, memref<4x4xf32>) -> ()
  %after = bufferization.to_tensor %m restrict : memref<4x4xf32> to tensor<4x4xf32>
  %old = func.call @swap(%after, %m, %i, %c, %x) : (tensor<4x4xf32>, memref<4x4xf32>, index, i1, f32) -> f32
  return %old : f32
}
