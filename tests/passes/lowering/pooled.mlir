// A strided convolution, a pooling, a call in a loop over tiles, and a gather by floordiv and mod.
func.func private @double(%t: tensor<2xf64>) -> tensor<2xf64> {
  %r = linalg.add ins(%t, %t : tensor<2xf64>, tensor<2xf64>) outs(%t : tensor<2xf64>) -> tensor<2xf64>
  return %r : tensor<2xf64>
}
func.func @main() -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %seed = arith.constant dense<[[1.0, -2.0, 3.0], [5.0, 7.0, -11.0]]> : tensor<2x3xf64>
  %kernel = arith.constant dense<[[[[1.0, 2.0], [-3.0, 4.0]]]]> : tensor<1x1x2x2xf64>
  %weights = arith.constant dense<[1.0, 10.0, 100.0, 1000.0]> : tensor<4xf64>
  %e0 = tensor.empty() : tensor<36xf64>
  %flat = linalg.generic {indexing_maps = [affine_map<(i) -> (((i - 7) floordiv 5) mod 2, (4 - i) mod 3)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%seed : tensor<2x3xf64>) outs(%e0 : tensor<36xf64>) {
  ^bb0(%x: f64, %y: f64):
    linalg.yield %x : f64
  } -> tensor<36xf64>
  %image = tensor.expand_shape %flat [[0, 1, 2, 3]] output_shape [1, 1, 6, 6] : tensor<36xf64> into tensor<1x1x6x6xf64>
  %z1 = arith.constant dense<0.0> : tensor<1x1x3x3xf64>
  %conv = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%image, %kernel : tensor<1x1x6x6xf64>, tensor<1x1x2x2xf64>) outs(%z1 : tensor<1x1x3x3xf64>) -> tensor<1x1x3x3xf64>
  %window = tensor.empty() : tensor<2x2xf64>
  %z2 = arith.constant dense<-99.0> : tensor<1x1x2x2xf64>
  %pool = linalg.pooling_nchw_max {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%conv, %window : tensor<1x1x3x3xf64>, tensor<2x2xf64>) outs(%z2 : tensor<1x1x2x2xf64>) -> tensor<1x1x2x2xf64>
  %row = tensor.collapse_shape %pool [[0, 1, 2, 3]] : tensor<1x1x2x2xf64> into tensor<4xf64>
  %doubled = scf.for %i = %c0 to %c4 step %c2 iter_args(%all = %row) -> tensor<4xf64> {
    %tile = tensor.extract_slice %all[%i] [2] [1] : tensor<4xf64> to tensor<2xf64>
    %new = func.call @double(%tile) : (tensor<2xf64>) -> tensor<2xf64>
    %next = tensor.insert_slice %new into %all[%i] [2] [1] : tensor<2xf64> into tensor<4xf64>
    scf.yield %next : tensor<4xf64>
  }
  %start = tensor.from_elements %zero : tensor<f64>
  %sum = linalg.dot ins(%doubled, %weights : tensor<4xf64>, tensor<4xf64>) outs(%start : tensor<f64>) -> tensor<f64>
  %out = tensor.extract %sum[] : tensor<f64>
  return %out : f64
}
