// RUN: xdsl-opt %s -p 'drop-equivalent-buffer-results,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s -p 'drop-equivalent-buffer-results{modify-public-functions},verify-dominance' | filecheck %s --check-prefix PUBLIC

// CHECK-LABEL: @carried(%m: memref<4xf32>, %n: index) {
func.func private @carried(%m: memref<4xf32>, %n: index) -> (memref<?xf32>, index) {
  %last = scf.for %i = %n to %n step %n iter_args(%each = %m) -> memref<4xf32> {
    scf.yield %each : memref<4xf32>
  }
  %loose = memref.cast %last : memref<4xf32> to memref<?xf32>
  return %loose, %n : memref<?xf32>, index
}

// CHECK-LABEL: @swapped({{.*}}) -> memref<f32>
func.func private @swapped(%a: memref<f32>, %b: memref<f32>, %n: index) -> memref<f32> {
  %p, %q = scf.for %i = %n to %n step %n iter_args(%x = %a, %y = %b) -> (memref<f32>, memref<f32>) {
    scf.yield %y, %x : memref<f32>, memref<f32>
  }
  return %p : memref<f32>
}

// CHECK-LABEL: @main({{.*}}) -> memref<?xf32>
// CHECK-NEXT: %[[SAME:.*]] = "memref.cast"(%m)
// CHECK-NEXT: func.call @carried(%m, %n)
// CHECK-NEXT: return %[[SAME]]
// PUBLIC: @main(%m: memref<4xf32>, %n: index) {
func.func @main(%m: memref<4xf32>, %n: index) -> memref<?xf32> {
  %same, %count = func.call @carried(%m, %n) : (memref<4xf32>, index) -> (memref<?xf32>, index)
  return %same : memref<?xf32>
}
