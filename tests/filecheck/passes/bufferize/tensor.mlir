// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},verify-dominance' | filecheck %s

// CHECK-LABEL: @gather
// CHECK: %picked = memref.alloc() {{.*}} : memref<2x3xf32>
// CHECK: linalg.generic {{.*}} outs(%picked :
// CHECK: arith.index_cast
// CHECK: memref.load %t[
func.func @gather(%t: tensor<4x3xf32>) -> (tensor<2x3xf32>, tensor<2x1x3xf32>) {
  %rows = arith.constant dense<[[3], [1]]> : tensor<2x1xi32>
  %picked = tensor.gather %t[%rows] gather_dims([0]) : (tensor<4x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
  %kept = tensor.gather %t[%rows] gather_dims([0]) : (tensor<4x3xf32>, tensor<2x1xi32>) -> tensor<2x1x3xf32>
  return %picked, %kept : tensor<2x3xf32>, tensor<2x1x3xf32>
}

// CHECK-LABEL: @scatter
// CHECK-NOT: memref.alloc
// CHECK: memref.store %{{.*}}, %t[
// CHECK: func.return %t :
func.func @scatter(%pieces: tensor<2x4xf32>, %t: tensor<4x3x2xf32>) -> tensor<4x3x2xf32> {
  %at = arith.constant dense<[[2, 0], [0, 1]]> : tensor<2x2xindex>
  %new = tensor.scatter %pieces into %t[%at] scatter_dims([1, 2]) unique : (tensor<2x4xf32>, tensor<4x3x2xf32>, tensor<2x2xindex>) -> tensor<4x3x2xf32>
  return %new : tensor<4x3x2xf32>
}

// CHECK-LABEL: @permute_by_scatter
// CHECK: memref.copy
// CHECK: linalg.generic
func.func @permute_by_scatter(%t: tensor<3xf32>) -> tensor<3xf32> {
  %at = arith.constant dense<[[1], [2], [0]]> : tensor<3x1xindex>
  %new = tensor.scatter %t into %t[%at] scatter_dims([0]) unique : (tensor<3xf32>, tensor<3xf32>, tensor<3x1xindex>) -> tensor<3xf32>
  return %new : tensor<3xf32>
}

// CHECK-LABEL: @bitcast
// CHECK: arith.bitcast %{{.*}} : f32 to i32
func.func @bitcast(%t: tensor<?xf32>) -> tensor<?xi32> {
  %bits = tensor.bitcast %t : tensor<?xf32> to tensor<?xi32>
  return %bits : tensor<?xi32>
}

// CHECK-LABEL: @bitcast_with_signs
// CHECK: builtin.unrealized_conversion_cast %{{.*}} : i32 to ui32
// CHECK: builtin.unrealized_conversion_cast %{{.*}} : ui32 to i32
// CHECK-NEXT: arith.bitcast %{{.*}} : i32 to f32
func.func private @bitcast_with_signs(%t: tensor<?xi32>) -> tensor<?xf32> {
  %unsigned = tensor.bitcast %t : tensor<?xi32> to tensor<?xui32>
  %float = tensor.bitcast %unsigned : tensor<?xui32> to tensor<?xf32>
  return %float : tensor<?xf32>
}

// CHECK-LABEL: @reshape
// CHECK-NOT: memref.copy
// CHECK: memref.reshape{{.*}}%t
func.func @reshape(%t: tensor<6xf32>) -> tensor<2x3xf32> {
  %shape = arith.constant dense<[2, 3]> : tensor<2xindex>
  %grid = tensor.reshape %t(%shape) : (tensor<6xf32>, tensor<2xindex>) -> tensor<2x3xf32>
  return %grid : tensor<2x3xf32>
}

// CHECK-LABEL: @collapse_with_gaps
// CHECK: memref.subview
// CHECK: memref.copy
// CHECK: memref.collapse_shape
// CHECK: memref.expand_shape
func.func @collapse_with_gaps(%t: tensor<4x4xf32>, %x: f32) -> (tensor<3x2xf32>, tensor<4x4xf32>) {
  %one = arith.constant 1 : index
  %tile = tensor.extract_slice %t[1, 1] [2, 3] [1, 1] : tensor<4x4xf32> to tensor<2x3xf32>
  %flat = tensor.collapse_shape %tile [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  %new = tensor.insert %x into %flat[%one] : tensor<6xf32>
  %grid = tensor.expand_shape %new [[0, 1]] output_shape [3, 2] : tensor<6xf32> into tensor<3x2xf32>
  return %grid, %t : tensor<3x2xf32>, tensor<4x4xf32>
}

// CHECK-LABEL: @unranked
// CHECK: memref.rank
// CHECK: memref.copy
// CHECK: memref.store
func.func @unranked(%t: tensor<2x3xf32>, %u: tensor<2x3xf32>, %c: i1, %x: f32) -> (index, index, tensor<6xf32>, tensor<2x3xf32>) {
  %one = arith.constant 1 : index
  %shape = arith.constant dense<6> : tensor<1xindex>
  %first = tensor.cast %t : tensor<2x3xf32> to tensor<*xf32>
  %second = tensor.cast %u : tensor<2x3xf32> to tensor<*xf32>
  %any = arith.select %c, %first, %second : tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  %size = tensor.dim %any, %one : tensor<*xf32>
  %flat = tensor.reshape %any(%shape) : (tensor<*xf32>, tensor<1xindex>) -> tensor<6xf32>
  %ranked = tensor.cast %any : tensor<*xf32> to tensor<2x3xf32>
  %new = tensor.insert %x into %ranked[%one, %one] : tensor<2x3xf32>
  return %rank, %size, %flat, %new : index, index, tensor<6xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @concat
// CHECK: %joined = memref.alloc(
// CHECK: memref.subview %joined[0, 0]
// CHECK: memref.subview %joined[0, 3]
func.func @concat(%a: tensor<2x3xf32>, %b: tensor<2x?xf32>) -> tensor<2x?xf32> {
  %joined = tensor.concat dim(1) %a, %b, %a : (tensor<2x3xf32>, tensor<2x?xf32>, tensor<2x3xf32>) -> tensor<2x?xf32>
  return %joined : tensor<2x?xf32>
}

// CHECK-LABEL: @pad
// CHECK: linalg.fill ins(%x : f32) outs(%plain :
// CHECK: linalg.generic {{.*}} outs(%ramp :
func.func @pad(%t: tensor<?xf32>, %u: tensor<2xindex>, %x: f32) -> (tensor<?xf32>, tensor<5xindex>) {
  %two = arith.constant 2 : index
  %plain = tensor.pad %t low[%two] high[1] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  %ramp = tensor.pad %u low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<2xindex> to tensor<5xindex>
  return %plain, %ramp : tensor<?xf32>, tensor<5xindex>
}

// CHECK-LABEL: @generate
// CHECK: linalg.generic {{.*}} outs(%reversed :
// CHECK: memref.load %t[%j]
func.func @generate(%t: tensor<4xf32>) -> tensor<4xf32> {
  %last = arith.constant 3 : index
  %reversed = tensor.generate {
  ^bb0(%i: index):
    %j = arith.subi %last, %i : index
    %x = tensor.extract %t[%j] : tensor<4xf32>
    tensor.yield %x : f32
  } : tensor<4xf32>
  return %reversed : tensor<4xf32>
}

// CHECK-LABEL: @from_scalars
// CHECK: memref.store %x, %single[]
// CHECK: memref.store %y, %pair[
// CHECK: linalg.fill ins(%x : f32) outs(%same :
func.func @from_scalars(%x: f32, %y: f32) -> (tensor<f32>, tensor<2x1xf32>, tensor<?xf32>) {
  %three = arith.constant 3 : index
  %single = tensor.from_elements %x : tensor<f32>
  %pair = tensor.from_elements %x, %y : tensor<2x1xf32>
  %same = tensor.splat %x[%three] : tensor<?xf32>
  return %single, %pair, %same : tensor<f32>, tensor<2x1xf32>, tensor<?xf32>
}

// CHECK-LABEL: @elementwise
// CHECK: math.absf %{{.*}} : f32
// CHECK: arith.cmpf olt, %{{.*}} : f32
// CHECK: arith.select %{{.*}} : f32
func.func @elementwise(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %size = math.absf %a : tensor<3xf32>
  %less = arith.cmpf olt, %size, %b : tensor<3xf32>
  %least = arith.select %less, %size, %b : tensor<3xi1>, tensor<3xf32>
  return %least : tensor<3xf32>
}

// CHECK-LABEL: @several_ranks
// CHECK: memref.subview %flat[0] [2] [1]
// CHECK: memref.dim
func.func @several_ranks(%t: tensor<4xf32>, %x: f32) -> (tensor<2xf32>, tensor<4xf32>) {
  %one = arith.constant 1 : index
  %any = tensor.cast %t : tensor<4xf32> to tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  %is_flat = arith.cmpi eq, %rank, %one : index
  %pair = scf.if %is_flat -> tensor<2xf32> {
    %flat = tensor.cast %any : tensor<*xf32> to tensor<?xf32>
    %part = tensor.extract_slice %flat[0] [2] [1] : tensor<?xf32> to tensor<2xf32>
    scf.yield %part : tensor<2xf32>
  } else {
    %grid = tensor.cast %any : tensor<*xf32> to tensor<?x?xf32>
    %new = tensor.insert %x into %grid[%one, %one] : tensor<?x?xf32>
    %part = tensor.extract_slice %new[0, 1] [2, 1] [1, 1] : tensor<?x?xf32> to tensor<2xf32>
    scf.yield %part : tensor<2xf32>
  }
  return %pair, %t : tensor<2xf32>, tensor<4xf32>
}

// CHECK-LABEL: @empty_piece_at_the_end
// CHECK: memref.subview %joined[0] [2] [1]
// CHECK-NOT: memref.subview
// CHECK: return
func.func @empty_piece_at_the_end(%t: tensor<2xf32>, %x: f32) -> (tensor<2xf32>, tensor<2xf32>) {
  %none = tensor.empty() : tensor<0xf32>
  %open = tensor.cast %none : tensor<0xf32> to tensor<?xf32>
  %joined = tensor.concat dim(0) %t, %none, %open : (tensor<2xf32>, tensor<0xf32>, tensor<?xf32>) -> tensor<2xf32>
  %padded = tensor.pad %none low[2] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<0xf32> to tensor<2xf32>
  return %joined, %padded : tensor<2xf32>, tensor<2xf32>
}

// The region would read out of bounds for an index of the interior.
// CHECK-LABEL: @mirrored_border
// CHECK: linalg.generic
// CHECK: scf.if
// CHECK-NOT: memref.copy
func.func @mirrored_border(%t: tensor<2x4xf32>) -> tensor<2x6xf32> {
  %two = arith.constant 2 : index
  %padded = tensor.pad %t low[0, 2] high[0, 0] {
  ^bb0(%row: index, %column: index):
    %mirrored = arith.subi %two, %column : index
    %x = tensor.extract %t[%row, %mirrored] : tensor<2x4xf32>
    tensor.yield %x : f32
  } : tensor<2x4xf32> to tensor<2x6xf32>
  return %padded : tensor<2x6xf32>
}
