// RUN: xdsl-opt %s -p bufopt,verify-dominance | filecheck %s
// RUN: xdsl-bufopt check %s -p bufopt --no-leaks

// CHECK-LABEL: @computed_into_the_interior
// CHECK-NEXT: %[[PADDED:.*]] = memref.alloc() {{.*}} : memref<7xi32>
// CHECK-NEXT: %[[INSIDE:.*]] = memref.subview %[[PADDED]][1] [4] [1]
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: linalg.mul {{.*}} outs(%[[INSIDE]] :
// CHECK-NEXT: func.return %[[PADDED]]
func.func @computed_into_the_interior(%in: tensor<4xi32>, %x: i32) -> tensor<7xi32> {
  %e = tensor.empty() : tensor<4xi32>
  %sq = linalg.mul ins(%in, %in : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %p = tensor.pad %sq low[1] high[2] {
  ^at(%i: index):
    tensor.yield %x : i32
  } : tensor<4xi32> to tensor<7xi32>
  return %p : tensor<7xi32>
}

// CHECK-LABEL: @padding_known_too_late
// CHECK: memref.copy
func.func @padding_known_too_late(%in: tensor<4xi32>, %at: index) -> tensor<7xi32> {
  %e = tensor.empty() : tensor<4xi32>
  %sq = linalg.mul ins(%in, %in : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %x = tensor.extract %sq[%at] : tensor<4xi32>
  %p = tensor.pad %sq low[1] high[2] {
  ^at(%i: index):
    tensor.yield %x : i32
  } : tensor<4xi32> to tensor<7xi32>
  return %p : tensor<7xi32>
}

// %sq outlives its padded copy. Its border would still be held at the peak, where %big is made.
// CHECK-LABEL: @border_would_raise_the_peak
// CHECK: %sq = memref.alloc() {{.*}} : memref<4xi32>
// CHECK: memref.copy
func.func @border_would_raise_the_peak(%in: tensor<4xi32>, %x: i32, %at: index) -> (i32, tensor<9x4xi32>) {
  %e = tensor.empty() : tensor<4xi32>
  %sq = linalg.mul ins(%in, %in : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %p = tensor.pad %sq low[1] high[2] {
  ^at(%i: index):
    tensor.yield %x : i32
  } : tensor<4xi32> to tensor<7xi32>
  %y = tensor.extract %p[%at] : tensor<7xi32>
  %rows = tensor.empty() : tensor<9x4xi32>
  %big = linalg.broadcast ins(%sq : tensor<4xi32>) outs(%rows : tensor<9x4xi32>) dimensions = [0]
  return %y, %big : i32, tensor<9x4xi32>
}

// The same, but the peak is at the pad, which now needs less.
// CHECK-LABEL: @border_fits_under_the_peak
// CHECK-NOT: memref.copy
func.func @border_fits_under_the_peak(%in: tensor<4xi32>, %x: i32, %at: index) -> (i32, tensor<1x4xi32>) {
  %e = tensor.empty() : tensor<4xi32>
  %sq = linalg.mul ins(%in, %in : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %p = tensor.pad %sq low[1] high[2] {
  ^at(%i: index):
    tensor.yield %x : i32
  } : tensor<4xi32> to tensor<7xi32>
  %y = tensor.extract %p[%at] : tensor<7xi32>
  %rows = tensor.empty() : tensor<1x4xi32>
  %small = linalg.broadcast ins(%sq : tensor<4xi32>) outs(%rows : tensor<1x4xi32>) dimensions = [0]
  return %y, %small : i32, tensor<1x4xi32>
}
