// %row starts in the middle of its buffer, but the parameter of @use gets the identity layout.
func.func private @use(tensor<8xf32>)
func.func @second_row(%matrix: tensor<4x8xf32>) {
  %row = tensor.extract_slice %matrix[1, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<8xf32>
  func.call @use(%row) : (tensor<8xf32>) -> ()
  return
}
