// A whole program: @main squares a matrix and returns one element, which mlir-runner prints.
func.func @square(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %product = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>)
                           outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %product : tensor<2x2xf32>
}

func.func @main() -> f32 {
  %c1 = arith.constant 1 : index
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %b = func.call @square(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %corner = tensor.extract %b[%c1, %c1] : tensor<2x2xf32>
  return %corner : f32
}
