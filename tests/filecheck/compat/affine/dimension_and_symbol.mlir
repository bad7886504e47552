// One value is both a dimension and a symbol of a map.
// RUN: xdsl-opt %s | xdsl-opt | filecheck %s
// RUN: %if mlir %{ xdsl-opt %s | mlir-opt-22 | filecheck %s --check-prefix MLIR %}

func.func @both(%m: memref<?x?xf32>, %i: index, %n: index) {
  // CHECK: affine.load %m[%n, symbol(%n)]
  // MLIR: affine.load %arg0[%arg2, %arg2]
  %a = "affine.load"(%m, %n, %n) <{map = affine_map<(d0)[s0] -> (d0, s0)>}> : (memref<?x?xf32>, index, index) -> f32
  // CHECK: affine.load %m[symbol(%n), %i * symbol(%n)]
  // MLIR: affine.load %arg0[symbol(%arg2), %arg1 * symbol(%arg2)]
  %b = "affine.load"(%m, %n, %i, %n) <{map = affine_map<(d0, d1)[s0] -> (d0, d1 * s0)>}> : (memref<?x?xf32>, index, index, index) -> f32
  return
}
