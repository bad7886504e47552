// The README defines mine.sort, which puts its sorted first operand into its second.
func.func @median(%t: tensor<5xf32>) -> f32 {
  %middle = arith.constant 2 : index
  %empty = tensor.empty() : tensor<5xf32>
  %sorted = "mine.sort"(%t, %empty) : (tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
  %median = tensor.extract %sorted[%middle] : tensor<5xf32>
  return %median : f32
}
