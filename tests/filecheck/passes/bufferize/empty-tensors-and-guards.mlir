// RUN: xdsl-opt %s -p 'eliminate-empty-tensors,verify-dominance' | filecheck %s

// The slice would be written before the assertion has checked where it lies.
// CHECK-LABEL: @guarded_offset
// CHECK-NEXT: tensor.empty
func.func @guarded_offset(%all: tensor<8xi32>, %x: i32, %at: index, %fits: i1) -> tensor<8xi32> {
  %blank = tensor.empty() : tensor<2xi32>
  %pair = linalg.fill ins(%x : i32) outs(%blank : tensor<2xi32>) -> tensor<2xi32>
  cf.assert %fits, "the pair fits"
  %r = tensor.insert_slice %pair into %all[%at] [2] [1] : tensor<2xi32> into tensor<8xi32>
  return %r : tensor<8xi32>
}

// The destination is a slice at a remainder, which may not be computed before its guard.
// CHECK-LABEL: @guarded_remainder
// CHECK-NOT: affine.apply
// CHECK: cf.assert
func.func @guarded_remainder(%all: tensor<8xi32>, %x: i32, %n: index, %ok: i1) -> tensor<4xi32> {
  %blank = tensor.empty() : tensor<2xi32>
  %pair = linalg.fill ins(%x : i32) outs(%blank : tensor<2xi32>) -> tensor<2xi32>
  cf.assert %ok, "n is positive"
  %at = affine.apply affine_map<()[s0] -> (3 mod s0)>()[%n]
  %half = tensor.extract_slice %all[%at] [4] [1] : tensor<8xi32> to tensor<4xi32>
  %r = tensor.insert_slice %pair into %half[0] [2] [1] : tensor<2xi32> into tensor<4xi32>
  return %r : tensor<4xi32>
}

// Without a guard in between, the same division moves up.
// CHECK-LABEL: @unguarded_remainder
// CHECK-NEXT: affine.apply
// CHECK-NEXT: tensor.extract_slice
func.func @unguarded_remainder(%all: tensor<8xi32>, %x: i32, %n: index) -> tensor<8xi32> {
  %blank = tensor.empty() : tensor<2xi32>
  %pair = linalg.fill ins(%x : i32) outs(%blank : tensor<2xi32>) -> tensor<2xi32>
  %at = affine.apply affine_map<()[s0] -> (3 mod s0)>()[%n]
  %r = tensor.insert_slice %pair into %all[%at] [2] [1] : tensor<2xi32> into tensor<8xi32>
  return %r : tensor<8xi32>
}
