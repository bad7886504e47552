// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: non-affine expression: `*` by a dimension
#square = affine_map<(d0) -> (d0 * d0)>

// -----

// CHECK: unknown reduction "sum"
%r = affine.parallel (%i) = (0) to (4) reduce ("sum") -> f32 {}

// -----

// CHECK: expected a group of bounds for each induction variable
affine.parallel (%i, %j) = (0) to (4, 4) {}

// -----

// CHECK: expected 1 dimensions and 0 symbols
affine.if affine_set<(d0) : (d0 >= 0)>() {}

// -----

// CHECK: an affine.if with results needs an else region
%x = arith.constant 0 : index
%r = affine.if affine_set<(d0) : (d0 >= 0)>(%x) -> index { affine.yield %x : index }

// -----

// CHECK: a basis of 2 sizes does not fit 1 indices
%x = arith.constant 0 : index
%r = affine.delinearize_index %x into (2, 2) : index

// -----

// CHECK: affine.dma_wait has the wrong number of operands for its maps
func.func @f(%tag: memref<1xi32>, %n: index) {
  affine.dma_wait %tag[0], %n, %n : memref<1xi32>
  return
}
