// Every op of the dialect, with its attributes and less usual shapes.
// RUN: xdsl-opt %s | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s

// CHECK-LABEL: @values(
func.func @values(%t: tensor<4x4xf32>, %z: tensor<f32>, %u: tensor<*xf32>, %n: index, %x: f32, %at: tensor<3x1xi32>, %rows: tensor<3x4xf32>) {
  // CHECK: tensor.empty(%n) {tag} : tensor<?xf32, "code">
  %r0 = tensor.empty(%n) {tag} : tensor<?xf32, "code">
  // CHECK: tensor.empty() : tensor<f32>
  %r1 = tensor.empty() : tensor<f32>
  // CHECK: tensor.rank %u {tag} : tensor<*xf32>
  %r2 = tensor.rank %u {tag} : tensor<*xf32>
  // CHECK: tensor.dim {tag} %u, %n : tensor<*xf32>
  %r3 = tensor.dim {tag} %u, %n : tensor<*xf32>
  // CHECK: tensor.bitcast %u : tensor<*xf32> to tensor<4xui32>
  %r4 = tensor.bitcast %u : tensor<*xf32> to tensor<4xui32>
  // CHECK: tensor.cast %u {tag} : tensor<*xf32> to tensor<?xf32>
  %r5 = tensor.cast %u {tag} : tensor<*xf32> to tensor<?xf32>
  // CHECK: tensor.extract %z[] {tag} : tensor<f32>
  %r6 = tensor.extract %z[] {tag} : tensor<f32>
  // CHECK: tensor.insert %x into %z[] {tag} : tensor<f32>
  %r7 = tensor.insert %x into %z[] {tag} : tensor<f32>
  // CHECK: tensor.from_elements : tensor<0xf32>
  %r8 = tensor.from_elements : tensor<0xf32>
  // CHECK: tensor.from_elements %x {tag} : tensor<f32>
  %r9 = tensor.from_elements %x {tag} : tensor<f32>
  // CHECK: tensor.splat %x[%n] {tag} : tensor<?x2xf32>
  %r10 = tensor.splat %x[%n] {tag} : tensor<?x2xf32>
  // CHECK: tensor.concat dim(0) %t, %rows {tag} : (tensor<4x4xf32>, tensor<3x4xf32>) -> tensor<?x4xf32>
  %r11 = tensor.concat dim(0) %t, %rows {tag} : (tensor<4x4xf32>, tensor<3x4xf32>) -> tensor<?x4xf32>
  // CHECK: tensor.gather %t[%at] gather_dims([0]) : (tensor<4x4xf32>, tensor<3x1xi32>) -> tensor<3x1x4xf32>
  %r12 = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x4xf32>, tensor<3x1xi32>) -> tensor<3x1x4xf32>
  // CHECK: tensor.gather %t[%at] gather_dims([1]) unique {tag} : (tensor<4x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  %r13 = tensor.gather %t[%at] gather_dims([1]) unique {tag} : (tensor<4x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  // CHECK: tensor.scatter %rows into %t[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<4x4xf32>, tensor<3x1xi32>) -> tensor<4x4xf32>
  %r14 = tensor.scatter %rows into %t[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<4x4xf32>, tensor<3x1xi32>) -> tensor<4x4xf32>
  return
}

// CHECK-LABEL: @shapes(
func.func @shapes(%t: tensor<?x4xf32>, %z: tensor<f32>, %one: tensor<1x1xf32>, %u: tensor<*xf32>, %n: index, %two: tensor<2xindex>, %any: tensor<?xi32>, %row: tensor<4xf32>) {
  // CHECK: tensor.reshape %t(%two) {tag} : (tensor<?x4xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %r0 = tensor.reshape %t(%two) {tag} : (tensor<?x4xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  // CHECK: tensor.reshape %u(%two) : (tensor<*xf32>, tensor<2xindex>) -> tensor<2x2xf32>
  %r1 = tensor.reshape %u(%two) : (tensor<*xf32>, tensor<2xindex>) -> tensor<2x2xf32>
  // CHECK: tensor.reshape %t(%any) : (tensor<?x4xf32>, tensor<?xi32>) -> tensor<*xf32>
  %r2 = tensor.reshape %t(%any) : (tensor<?x4xf32>, tensor<?xi32>) -> tensor<*xf32>
  // CHECK: tensor.expand_shape %z [] output_shape [1, 1] {tag} : tensor<f32> into tensor<1x1xf32>
  %r3 = tensor.expand_shape %z [] output_shape [1, 1] {tag} : tensor<f32> into tensor<1x1xf32>
  // CHECK: tensor.collapse_shape %one [] {tag} : tensor<1x1xf32> into tensor<f32>
  %r4 = tensor.collapse_shape %one [] {tag} : tensor<1x1xf32> into tensor<f32>
  // CHECK: tensor.extract_slice %t[%n, 0] [1, 4] [1, 1] {tag} : tensor<?x4xf32> to tensor<4xf32>
  %r5 = tensor.extract_slice %t[%n, 0] [1, 4] [1, 1] {tag} : tensor<?x4xf32> to tensor<4xf32>
  // CHECK: tensor.extract_slice %z[] [] [] : tensor<f32> to tensor<f32>
  %r6 = tensor.extract_slice %z[] [] [] : tensor<f32> to tensor<f32>
  // CHECK: tensor.insert_slice %row into %t[%n, 0] [1, 4] [1, 1] {tag} : tensor<4xf32> into tensor<?x4xf32>
  %r7 = tensor.insert_slice %row into %t[%n, 0] [1, 4] [1, 1] {tag} : tensor<4xf32> into tensor<?x4xf32>
  %groups = tensor.expand_shape %t [[0, 1], [2]] output_shape [%n, 2, 4] : tensor<?x4xf32> into tensor<?x2x4xf32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  return
}

// CHECK-LABEL: @regions(
func.func @regions(%t: tensor<?x4xf32>, %n: index, %x: f32, %row: tensor<4xf32>) {
  // CHECK: tensor.generate %n {
  %r0 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    // CHECK: tensor.yield %x {inner} : f32
    tensor.yield %x {inner} : f32
  // CHECK-NEXT: } {tag} : tensor<?x3xf32>
  } {tag} : tensor<?x3xf32>
  // CHECK: tensor.generate {
  %r1 = tensor.generate {
    tensor.yield %x : f32
  } : tensor<f32>
  // CHECK: tensor.pad %t nofold low[0, 1] high[%n, 0] {
  %r2 = tensor.pad %t nofold low[0, 1] high[%n, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  // CHECK: } {tag} : tensor<?x4xf32> to tensor<8x5xf32>
  } {tag} : tensor<?x4xf32> to tensor<8x5xf32>
  %all = scf.forall (%k) in (%n) shared_outs(%out = %t) -> (tensor<?x4xf32>) {
    scf.forall.in_parallel {
      // CHECK: tensor.parallel_insert_slice %row into %out[%k, 0] [1, 4] [1, 1] {tag} : tensor<4xf32> into tensor<?x4xf32>
      tensor.parallel_insert_slice %row into %out[%k, 0] [1, 4] [1, 1] {tag} : tensor<4xf32> into tensor<?x4xf32>
    }
  }
  return
}
