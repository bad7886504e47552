// The linear part of a recurrent cell: x * w + h * u.
func.func @cell(%x: tensor<16x32xi32>, %w: tensor<32x16xi32>,
                %h: tensor<16x16xi32>, %u: tensor<16x16xi32>) -> tensor<16x16xi32> {
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<16x16xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<16x16xi32>) -> tensor<16x16xi32>
  %half = linalg.matmul ins(%x, %w : tensor<16x32xi32>, tensor<32x16xi32>)
                        outs(%zeros : tensor<16x16xi32>) -> tensor<16x16xi32>
  %y = linalg.matmul ins(%h, %u : tensor<16x16xi32>, tensor<16x16xi32>)
                     outs(%half : tensor<16x16xi32>) -> tensor<16x16xi32>
  return %y : tensor<16x16xi32>
}
