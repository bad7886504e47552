// RUN: xdsl-opt -p remake-fills-and-broadcasts %s | filecheck %s
// RUN: xdsl-opt -p 'bufopt{minimize-peak}' %s | filecheck %s --check-prefix=BUFFERS

// CHECK-LABEL: @shared_bias
// CHECK: %[[FIRST:.*]] = linalg.broadcast ins(%bias
// CHECK-NEXT: linalg.matmul {{.*}} outs(%[[FIRST]] :
// CHECK: %[[SECOND:.*]] = linalg.broadcast ins(%bias
// CHECK-NEXT: linalg.matmul {{.*}} outs(%[[SECOND]] :
// BUFFERS-LABEL: @shared_bias
// BUFFERS-NOT: memref.copy
// BUFFERS: return
func.func @shared_bias(%x: tensor<4x4xf32>, %bias: tensor<4xf32>) -> tensor<4x4xf32> {
  %e = tensor.empty() : tensor<4x4xf32>
  %b = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%e : tensor<4x4xf32>) dimensions = [0]
  %y = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%b : tensor<4x4xf32>) -> tensor<4x4xf32>
  %z = linalg.matmul ins(%y, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%b : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %z : tensor<4x4xf32>
}
