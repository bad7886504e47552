// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: Expected `add`
func.func @f(%v: vector<4xf32>) {
  %r = vector.reduction <sum>, %v : vector<4xf32> into f32
  return
}

// -----

// CHECK: expected a permutation_map between
func.func @f(%m: memref<4xf32>, %i: index, %f: f32) {
  %r = vector.transfer_read %m[%i], %f : memref<4xf32>, vector<2x2xf32>
  return
}

// -----

// CHECK: expected permutation_map to be an affine map
func.func @f(%m: memref<4xf32>, %i: index, %f: f32) {
  %r = vector.transfer_read %m[%i], %f {permutation_map = 1} : memref<4xf32>, vector<2xf32>
  return
}

// -----

// CHECK: neither a value nor punctuation beside a string
func.func @f(%f: f32) {
  vector.print %f : f32 str "x"
  return
}

// -----

// CHECK: a permutation of the dimensions
func.func @f(%v: vector<2x4xf32>) {
  %r = vector.transpose %v, [0, 2] : vector<2x4xf32> to vector<2x4xf32>
  return
}

// -----

// CHECK: as many elements in the result
func.func @f(%v: vector<4xf32>) {
  %r = vector.shape_cast %v : vector<4xf32> to vector<3xf32>
  return
}

// -----

// CHECK: the same scalars in the same shape
func.func @f(%m: memref<4xf32>) {
  %r = vector.type_cast %m : memref<4xf32> to memref<vector<8xf32>>
  return
}

// -----

// CHECK: a vector.yield of its result types
func.func @f(%k: vector<4xi1>) {
  %r = vector.mask %k {} : vector<4xi1> -> f32
  return
}

// -----

// CHECK: a map from the iterators
func.func @f(%v: vector<4xf32>, %f: f32) {
  %r = vector.contract {indexing_maps = [], iterator_types = ["reduction"]} %v, %v, %f : vector<4xf32>, vector<4xf32> into f32
  return
}
