// A small convolutional network with a residual connection. Weights are arguments.
#each = affine_map<(n, c, h, w) -> (n, c, h, w)>
func.func @classify(%image: tensor<1x3x18x18xf32>, %w1: tensor<8x3x3x3xf32>,
    %w2: tensor<12x8x1x1xf32>, %w3: tensor<8x12x1x1xf32>, %w4: tensor<24x8x3x3xf32>,
    %w5: tensor<864x64xf32>, %w6: tensor<64x10xf32>) -> tensor<1x10xf32> {
  %zero = arith.constant 0.0 : f32

  %stem = tensor.empty() : tensor<1x8x16x16xf32>
  %stem_zeros = linalg.fill ins(%zero : f32) outs(%stem : tensor<1x8x16x16xf32>) -> tensor<1x8x16x16xf32>
  %stem_out = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%image, %w1 : tensor<1x3x18x18xf32>, tensor<8x3x3x3xf32>)
      outs(%stem_zeros : tensor<1x8x16x16xf32>) -> tensor<1x8x16x16xf32>
  %stem_relu = linalg.generic {indexing_maps = [#each],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%stem_out : tensor<1x8x16x16xf32>) {
  ^bb0(%x: f32):
    %y = arith.maximumf %x, %zero : f32
    linalg.yield %y : f32
  } -> tensor<1x8x16x16xf32>

  %expand = tensor.empty() : tensor<1x12x16x16xf32>
  %expand_zeros = linalg.fill ins(%zero : f32) outs(%expand : tensor<1x12x16x16xf32>) -> tensor<1x12x16x16xf32>
  %expand_out = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%stem_relu, %w2 : tensor<1x8x16x16xf32>, tensor<12x8x1x1xf32>)
      outs(%expand_zeros : tensor<1x12x16x16xf32>) -> tensor<1x12x16x16xf32>
  %expand_relu = linalg.generic {indexing_maps = [#each],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%expand_out : tensor<1x12x16x16xf32>) {
  ^bb0(%x: f32):
    %y = arith.maximumf %x, %zero : f32
    linalg.yield %y : f32
  } -> tensor<1x12x16x16xf32>

  %project = tensor.empty() : tensor<1x8x16x16xf32>
  %project_zeros = linalg.fill ins(%zero : f32) outs(%project : tensor<1x8x16x16xf32>) -> tensor<1x8x16x16xf32>
  %project_out = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%expand_relu, %w3 : tensor<1x12x16x16xf32>, tensor<8x12x1x1xf32>)
      outs(%project_zeros : tensor<1x8x16x16xf32>) -> tensor<1x8x16x16xf32>
  %residual = linalg.generic {indexing_maps = [#each, #each],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%stem_relu : tensor<1x8x16x16xf32>) outs(%project_out : tensor<1x8x16x16xf32>) {
  ^bb0(%skip: f32, %x: f32):
    %sum = arith.addf %skip, %x : f32
    %y = arith.maximumf %sum, %zero : f32
    linalg.yield %y : f32
  } -> tensor<1x8x16x16xf32>

  %window = tensor.empty() : tensor<2x2xf32>
  %pool = tensor.empty() : tensor<1x8x8x8xf32>
  %pool_zeros = linalg.fill ins(%zero : f32) outs(%pool : tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>
  %pool_out = linalg.pooling_nchw_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
      ins(%residual, %window : tensor<1x8x16x16xf32>, tensor<2x2xf32>)
      outs(%pool_zeros : tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>

  %features = tensor.empty() : tensor<1x24x6x6xf32>
  %features_zeros = linalg.fill ins(%zero : f32) outs(%features : tensor<1x24x6x6xf32>) -> tensor<1x24x6x6xf32>
  %features_out = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%pool_out, %w4 : tensor<1x8x8x8xf32>, tensor<24x8x3x3xf32>)
      outs(%features_zeros : tensor<1x24x6x6xf32>) -> tensor<1x24x6x6xf32>
  %features_relu = linalg.generic {indexing_maps = [#each],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%features_out : tensor<1x24x6x6xf32>) {
  ^bb0(%x: f32):
    %y = arith.maximumf %x, %zero : f32
    linalg.yield %y : f32
  } -> tensor<1x24x6x6xf32>

  %flat = tensor.collapse_shape %features_relu [[0], [1, 2, 3]]
      : tensor<1x24x6x6xf32> into tensor<1x864xf32>
  %hidden = tensor.empty() : tensor<1x64xf32>
  %hidden_zeros = linalg.fill ins(%zero : f32) outs(%hidden : tensor<1x64xf32>) -> tensor<1x64xf32>
  %hidden_out = linalg.matmul
      ins(%flat, %w5 : tensor<1x864xf32>, tensor<864x64xf32>)
      outs(%hidden_zeros : tensor<1x64xf32>) -> tensor<1x64xf32>
  %scores = tensor.empty() : tensor<1x10xf32>
  %scores_zeros = linalg.fill ins(%zero : f32) outs(%scores : tensor<1x10xf32>) -> tensor<1x10xf32>
  %scores_out = linalg.matmul
      ins(%hidden_out, %w6 : tensor<1x64xf32>, tensor<64x10xf32>)
      outs(%scores_zeros : tensor<1x10xf32>) -> tensor<1x10xf32>
  return %scores_out : tensor<1x10xf32>
}
