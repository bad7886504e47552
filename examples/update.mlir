// @swap_first reads an element of %old after the update. For that, one-shot-bufferize copies %old,
// while bufopt moves the read above the update.
func.func @swap_first(%old: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, f32) {
  %c0 = arith.constant 0 : index
  %new = tensor.insert %x into %old[%c0] : tensor<4xf32>
  %first = tensor.extract %old[%c0] : tensor<4xf32>
  return %new, %first : tensor<4xf32>, f32
}
