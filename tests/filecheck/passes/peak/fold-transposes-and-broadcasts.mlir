// RUN: xdsl-opt -p fold-transposes-and-broadcasts %s | filecheck %s

// A product keeps its name.
// CHECK-LABEL: @product
// CHECK-NOT: linalg.transpose
// CHECK: linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>] ins(%x, %w :
func.func @product(%x: tensor<?x3xf32>, %w: tensor<5x3xf32>, %y: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %e = tensor.empty() : tensor<3x5xf32>
  %t = linalg.transpose ins(%w : tensor<5x3xf32>) outs(%e : tensor<3x5xf32>) permutation = [1, 0]
  %r = linalg.matmul ins(%x, %t : tensor<?x3xf32>, tensor<3x5xf32>) outs(%y : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %r : tensor<?x5xf32>
}

// Each of two heads serves three queries.
// CHECK-LABEL: @repeated_heads
// CHECK-NEXT: linalg.generic
// CHECK-SAME: affine_map<(d0, d1, d2, d3) -> ((d0 floordiv 3), d3, d2)>
// CHECK-SAME: iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%q, %k :
func.func @repeated_heads(%q: tensor<6x1x4xf32>, %k: tensor<2x4x8xf32>, %y: tensor<6x1x8xf32>) -> tensor<6x1x8xf32> {
  %e = tensor.empty() : tensor<2x3x4x8xf32>
  %b = linalg.broadcast ins(%k : tensor<2x4x8xf32>) outs(%e : tensor<2x3x4x8xf32>) dimensions = [1]
  %heads = tensor.collapse_shape %b [[0, 1], [2], [3]] : tensor<2x3x4x8xf32> into tensor<6x4x8xf32>
  %r = linalg.batch_matmul ins(%q, %heads : tensor<6x1x4xf32>, tensor<6x4x8xf32>) outs(%y : tensor<6x1x8xf32>) -> tensor<6x1x8xf32>
  return %r : tensor<6x1x8xf32>
}

// The slice is taken from the source instead.
// CHECK-LABEL: @tile
// CHECK-NEXT: %[[PART:.*]] = tensor.extract_slice %w[0, %i] [4, 2] [1, 1]
// CHECK-NEXT: tensor.extract %[[PART]][%k, %j]
func.func @tile(%w: tensor<4x8xf32>, %i: index, %j: index, %k: index) -> f32 {
  %e = tensor.empty() : tensor<8x4xf32>
  %t = linalg.transpose ins(%w : tensor<4x8xf32>) outs(%e : tensor<8x4xf32>) permutation = [1, 0]
  %rows = tensor.extract_slice %t[%i, 0] [2, 4] [1, 1] : tensor<8x4xf32> to tensor<2x4xf32>
  %r = tensor.extract %rows[%j, %k] : tensor<2x4xf32>
  return %r : f32
}

// To read %a while it is overwritten would take a copy.
// CHECK-LABEL: @symmetric
// CHECK: linalg.transpose
func.func @symmetric(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %e = tensor.empty() : tensor<4x4xf32>
  %t = linalg.transpose ins(%a : tensor<4x4xf32>) outs(%e : tensor<4x4xf32>) permutation = [1, 0]
  %r = linalg.add ins(%a, %t : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// A reduction keeps its loops, although its input gets another rank.
// CHECK-LABEL: @reduced_plane
// CHECK-NOT: linalg.transpose
// CHECK: iterator_types = ["parallel", "reduction"]} ins(%{{.*}} : tensor<2x3x1xi32>)
func.func @reduced_plane(%a: tensor<2x3x4xi32>, %o: tensor<3xi32>) -> tensor<3xi32> {
  %e = tensor.empty() : tensor<4x3x2xi32>
  %t = linalg.transpose ins(%a : tensor<2x3x4xi32>) outs(%e : tensor<4x3x2xi32>) permutation = [2, 1, 0]
  %s = tensor.extract_slice %t[1, 0, 0] [1, 3, 2] [1, 1, 1] : tensor<4x3x2xi32> to tensor<3x2xi32>
  %r = linalg.reduce ins(%s : tensor<3x2xi32>) outs(%o : tensor<3xi32>) dimensions = [1]
    (%x: i32, %y: i32) {
      %z = arith.addi %x, %y : i32
      linalg.yield %z : i32
    }
  return %r : tensor<3xi32>
}
