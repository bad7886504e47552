// Two dense layers. Both share one zeroed tensor, as frameworks export them.
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @mlp(%x: tensor<8x32xf32>, %w1: tensor<32x32xf32>, %b1: tensor<32xf32>,
               %w2: tensor<32x32xf32>) -> tensor<8x32xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x32xf32>) -> tensor<8x32xf32>
  %hidden = linalg.matmul ins(%x, %w1 : tensor<8x32xf32>, tensor<32x32xf32>)
                          outs(%zeros : tensor<8x32xf32>) -> tensor<8x32xf32>
  %relu = linalg.generic {indexing_maps = [#each, #column, #each],
                          iterator_types = ["parallel", "parallel"]}
      ins(%hidden, %b1 : tensor<8x32xf32>, tensor<32xf32>) outs(%empty : tensor<8x32xf32>) {
  ^element(%h: f32, %b: f32, %unused: f32):
    %sum = arith.addf %h, %b : f32
    %positive = arith.maximumf %sum, %zero : f32
    linalg.yield %positive : f32
  } -> tensor<8x32xf32>
  %y = linalg.matmul ins(%relu, %w2 : tensor<8x32xf32>, tensor<32x32xf32>)
                     outs(%zeros : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %y : tensor<8x32xf32>
}
