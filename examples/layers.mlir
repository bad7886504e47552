// Two linear layers that share a weight and a bias.
func.func @layers(%x: tensor<8x64xf32>, %weight: tensor<64x64xf32>, %bias: tensor<64xf32>) -> tensor<8x64xf32> {
  %square = tensor.empty() : tensor<64x64xf32>
  %turned = linalg.transpose ins(%weight : tensor<64x64xf32>) outs(%square : tensor<64x64xf32>) permutation = [1, 0]
  %rows = tensor.empty() : tensor<8x64xf32>
  %start = linalg.broadcast ins(%bias : tensor<64xf32>) outs(%rows : tensor<8x64xf32>) dimensions = [0]
  %hidden = linalg.matmul ins(%x, %turned : tensor<8x64xf32>, tensor<64x64xf32>) outs(%start : tensor<8x64xf32>) -> tensor<8x64xf32>
  %y = linalg.matmul ins(%hidden, %turned : tensor<8x64xf32>, tensor<64x64xf32>) outs(%start : tensor<8x64xf32>) -> tensor<8x64xf32>
  return %y : tensor<8x64xf32>
}
