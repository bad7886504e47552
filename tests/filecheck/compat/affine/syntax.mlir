// RUN: xdsl-opt %s | xdsl-opt | filecheck %s

#scaled = affine_map<(d0)[s0, s1] -> (d0 * s0 + d0 floordiv s1 - 7 mod s0)>
#inside = affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 - d0 == 0)>

// CHECK-LABEL: @accesses
func.func @accesses(%m: memref<?x?xf32>, %i: index, %n: index) {
  // CHECK: affine.load %m[(%i + 1) floordiv 2, symbol(%n) + %i * -1] {kept} : memref<?x?xf32>
  %v = affine.load %m[(%i + 1) floordiv 2, symbol(%n) - %i] {kept} : memref<?x?xf32>
  // CHECK: affine.store %v, %m[%i mod (symbol(%n) * 2), %i * symbol(%n)] : memref<?x?xf32>
  affine.store %v, %m[%i mod (symbol(%n) * 2), symbol(%n) * %i] : memref<?x?xf32>
  // CHECK: affine.vector_load %m[%i, symbol(%n)] : memref<?x?xf32>, vector<4xf32>
  %w = affine.vector_load %m[%i, symbol(%n)] : memref<?x?xf32>, vector<4xf32>
  %at:2 = affine.delinearize_index %i into (%n) : index, index
  // CHECK: %{{.*}}, %[[COLUMN:.*]] = affine.delinearize_index %i into (%n) : index, index
  // CHECK: affine.vector_store %w, %m[%[[COLUMN]], 0] {kept}
  affine.vector_store %w, %m[%at#1, 0] {kept} : memref<?x?xf32>, vector<4xf32>
  return
}

// CHECK-LABEL: @transfers
func.func @transfers(%m: memref<?x?xf32>, %fast: memref<8xf32, 1>, %tag: memref<1xi32>, %i: index, %n: index) {
  // CHECK: affine.prefetch %m[%i, 3], write, locality<2>, instr : memref<?x?xf32>
  affine.prefetch %m[%i, 3], write, locality<2>, instr : memref<?x?xf32>
  // CHECK: affine.dma_start %m[%i, %n + 1], %fast[%i], %tag[0], %n, %i, %n : memref<?x?xf32>, memref<8xf32, 1 : i64>, memref<1xi32>
  affine.dma_start %m[%i, %n + 1], %fast[%i], %tag[0], %n, %i, %n : memref<?x?xf32>, memref<8xf32, 1>, memref<1xi32>
  // CHECK: affine.dma_wait %tag[0], %n : memref<1xi32>
  // CHECK: "affine.dma_wait"(%tag, %n) {kept, tag_map = affine_map<() -> (0)>}
  affine.dma_wait %tag[0], %n : memref<1xi32>
  "affine.dma_wait"(%tag, %n) {kept, tag_map = affine_map<() -> (0)>} : (memref<1xi32>, index) -> ()
  return
}

// CHECK-LABEL: @indices
func.func @indices(%i: index, %n: index) {
  // CHECK: affine.apply affine_map<(d0)[s0, s1] -> ((((d0 * s0) + (d0 floordiv s1)) + ((7 mod s0) * -1)))> (%i)[%n, %n] {kept}
  %a = affine.apply #scaled(%i)[%n, %n] {kept}
  // CHECK: affine.min {{.*}} (%i) {kept}
  %b = affine.min affine_map<(d0) -> (d0, 4)>(%i) {kept}
  // CHECK: affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
  %c = affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
  // CHECK: affine.linearize_index disjoint [%a, %b] by (%n, 4) : index
  // CHECK: affine.linearize_index [%a, %b] by (4) : index
  %d = affine.linearize_index disjoint [%a, %b] by (%n, 4) : index
  %e = affine.linearize_index [%a, %b] by (4) : index
  return
}

// CHECK-LABEL: @regions
func.func @regions(%x: f32, %n: index) -> f32 {
  // CHECK: "affine.parallel"(%n, %n, %n) <{lowerBoundsMap = affine_map<(d0) -> (0, d0, 0)>, lowerBoundsGroups = dense<[2, 1]> : tensor<2xi32>, upperBoundsMap = affine_map<(d0)[s0] -> (s0, (d0 + 2), 4)>, upperBoundsGroups = dense<[1, 2]> : tensor<2xi32>, steps = [2 : i64, 1 : i64], reductions = [0 : i64, 12 : i64]}>
  %r:2 = affine.parallel (%i, %j) = (max(0, %n), 0) to (symbol(%n), min(%n + 2, 4)) step (2, 1) reduce ("addf", "mulf") -> (f32, f32) {
    // CHECK: "affine.if"(%i, %n)
    %v = affine.if #inside(%i)[%n] -> f32 {
      affine.yield %x : f32
    } else {
      affine.yield %x : f32
    }
    affine.yield %v, %x : f32, f32
  }
  affine.parallel (%i, %j) = (0, 0) to (4, 4) {
    affine.if affine_set<(d0) : (2 >= d0)>(%i) {
    } {kept}
  }
  affine.parallel () = () to () {
  }
  // CHECK: affine.for %{{.*}} = max {{.*}}(%n) to min {{.*}}()[%n] step 3 iter_args(%sum = %x) -> (f32)
  %s = affine.for %k = max affine_map<(d0) -> (d0, -1)>(%n) to min affine_map<()[s0] -> (s0, 9)>()[%n] step 3 iter_args(%sum = %x) -> f32 {
    affine.yield %sum : f32
  } {kept}
  return %s : f32
}
