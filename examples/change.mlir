// @change still reads all of %old after the update, so the update cannot be made in place.
func.func @change(%old: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %new = tensor.insert %x into %old[%i] : tensor<4xf32>
  %by = linalg.sub ins(%new, %old : tensor<4xf32>, tensor<4xf32>) outs(%new : tensor<4xf32>) -> tensor<4xf32>
  return %by : tensor<4xf32>
}
