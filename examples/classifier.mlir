// Conv2d(1, 8, 3), ReLU, MaxPool2d(2), Flatten, Linear(288, 32), ReLU and Linear(32, 10), in the form
// that torch-mlir gives such a model. It is not a real export: the values have readable names, and
// the weights are arguments.
#each4 = affine_map<(n, c, h, w) -> (n, c, h, w)>
#each2 = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @classify(%image: tensor<1x1x14x14xf32>, %kernel: tensor<8x1x3x3xf32>, %b0: tensor<8xf32>,
    %w1: tensor<32x288xf32>, %b1: tensor<32xf32>,
    %w2: tensor<10x32xf32>, %b2: tensor<10xf32>) -> tensor<1x10xf32> {
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32

  %maps = tensor.empty() : tensor<1x8x12x12xf32>
  %bias = linalg.broadcast ins(%b0 : tensor<8xf32>) outs(%maps : tensor<1x8x12x12xf32>) dimensions = [0, 2, 3]
  %conv = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%image, %kernel : tensor<1x1x14x14xf32>, tensor<8x1x3x3xf32>)
      outs(%bias : tensor<1x8x12x12xf32>) -> tensor<1x8x12x12xf32>
  %conv_relu = linalg.generic {indexing_maps = [#each4, #each4],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%conv : tensor<1x8x12x12xf32>) outs(%maps : tensor<1x8x12x12xf32>) {
  ^bb0(%x: f32, %unused: f32):
    %positive = arith.cmpf ugt, %x, %zero : f32
    %y = arith.select %positive, %x, %zero : f32
    linalg.yield %y : f32
  } -> tensor<1x8x12x12xf32>

  %small_maps = tensor.empty() : tensor<1x8x6x6xf32>
  %pool_start = linalg.fill ins(%lowest : f32) outs(%small_maps : tensor<1x8x6x6xf32>) -> tensor<1x8x6x6xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %pooled = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%conv_relu, %window : tensor<1x8x12x12xf32>, tensor<2x2xf32>)
      outs(%pool_start : tensor<1x8x6x6xf32>) -> tensor<1x8x6x6xf32>
  %flat = tensor.collapse_shape %pooled [[0], [1, 2, 3]] : tensor<1x8x6x6xf32> into tensor<1x288xf32>

  %w1_empty = tensor.empty() : tensor<288x32xf32>
  %w1_transposed = linalg.transpose ins(%w1 : tensor<32x288xf32>) outs(%w1_empty : tensor<288x32xf32>) permutation = [1, 0]
  %row = tensor.empty() : tensor<1x32xf32>
  %row_zeros = linalg.fill ins(%zero : f32) outs(%row : tensor<1x32xf32>) -> tensor<1x32xf32>
  %product = linalg.matmul ins(%flat, %w1_transposed : tensor<1x288xf32>, tensor<288x32xf32>)
      outs(%row_zeros : tensor<1x32xf32>) -> tensor<1x32xf32>
  %hidden = linalg.generic {indexing_maps = [#each2, #column, #each2], iterator_types = ["parallel", "parallel"]}
      ins(%product, %b1 : tensor<1x32xf32>, tensor<32xf32>) outs(%row : tensor<1x32xf32>) {
  ^bb0(%x: f32, %b: f32, %unused: f32):
    %y = arith.addf %x, %b : f32
    linalg.yield %y : f32
  } -> tensor<1x32xf32>
  %hidden_relu = linalg.generic {indexing_maps = [#each2, #each2], iterator_types = ["parallel", "parallel"]}
      ins(%hidden : tensor<1x32xf32>) outs(%row : tensor<1x32xf32>) {
  ^bb0(%x: f32, %unused: f32):
    %positive = arith.cmpf ugt, %x, %zero : f32
    %y = arith.select %positive, %x, %zero : f32
    linalg.yield %y : f32
  } -> tensor<1x32xf32>

  %w2_empty = tensor.empty() : tensor<32x10xf32>
  %w2_transposed = linalg.transpose ins(%w2 : tensor<10x32xf32>) outs(%w2_empty : tensor<32x10xf32>) permutation = [1, 0]
  %short_row = tensor.empty() : tensor<1x10xf32>
  %short_zeros = linalg.fill ins(%zero : f32) outs(%short_row : tensor<1x10xf32>) -> tensor<1x10xf32>
  %raw_scores = linalg.matmul ins(%hidden_relu, %w2_transposed : tensor<1x32xf32>, tensor<32x10xf32>)
      outs(%short_zeros : tensor<1x10xf32>) -> tensor<1x10xf32>
  %scores = linalg.generic {indexing_maps = [#each2, #column, #each2], iterator_types = ["parallel", "parallel"]}
      ins(%raw_scores, %b2 : tensor<1x10xf32>, tensor<10xf32>) outs(%short_row : tensor<1x10xf32>) {
  ^bb0(%x: f32, %b: f32, %unused: f32):
    %y = arith.addf %x, %b : f32
    linalg.yield %y : f32
  } -> tensor<1x10xf32>
  return %scores : tensor<1x10xf32>
}
