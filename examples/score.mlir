// Filters a signal, keeps the larger of each pair of neighbours, and weighs what is left.
func.func @main() -> f64 {
  %zero = arith.constant 0.0 : f64
  %signal = arith.constant dense<[3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0]> : tensor<8xf64>
  %kernel = arith.constant dense<[1.0, -1.0, 2.0]> : tensor<3xf64>
  %weights = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf64>
  %zeros = arith.constant dense<0.0> : tensor<6xf64>
  %filtered = linalg.conv_1d ins(%signal, %kernel : tensor<8xf64>, tensor<3xf64>)
      outs(%zeros : tensor<6xf64>) -> tensor<6xf64>
  %even = tensor.extract_slice %filtered[0] [3] [2] : tensor<6xf64> to tensor<3xf64>
  %odd = tensor.extract_slice %filtered[1] [3] [2] : tensor<6xf64> to tensor<3xf64>
  %empty = tensor.empty() : tensor<3xf64>
  %pooled = linalg.max ins(%even, %odd : tensor<3xf64>, tensor<3xf64>)
      outs(%empty : tensor<3xf64>) -> tensor<3xf64>
  %start = tensor.from_elements %zero : tensor<f64>
  %sum = linalg.dot ins(%pooled, %weights : tensor<3xf64>, tensor<3xf64>)
      outs(%start : tensor<f64>) -> tensor<f64>
  %score = tensor.extract %sum[] : tensor<f64>
  return %score : f64
}
