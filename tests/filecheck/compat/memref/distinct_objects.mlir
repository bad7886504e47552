// RUN: xdsl-opt %s -p buffer-loop-hoisting,verify-dominance | filecheck %s

// CHECK-LABEL: @carried_as_the_second_result
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.alloc
func.func @carried_as_the_second_result(%n: index, %first: memref<f32>) {
  %last = scf.for %i = %n to %n step %n iter_args(%previous = %first) -> memref<f32> {
    %m = memref.alloc() : memref<f32>
    %old, %new = memref.distinct_objects %previous, %m : memref<f32>, memref<f32>
    memref.copy %old, %new : memref<f32> to memref<f32>
    scf.yield %new : memref<f32>
  }
  return
}
