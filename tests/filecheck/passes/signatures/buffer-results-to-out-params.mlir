// RUN: xdsl-opt %s -p 'buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs explain},verify-dominance' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t
// RUN: xdsl-opt %s -p 'buffer-results-to-out-params{add-result-attr modify-public-functions},verify-dominance' | filecheck %s --check-prefix COPY

// CHECK-LABEL: @reshaped(%x: f32, %out: memref<6xf32>) -> f32
// CHECK-NEXT: %grid = memref.reinterpret_cast %out
// CHECK-NEXT: linalg.fill {{.*}} outs(%grid
// CHECK-NEXT: return %x
// COPY-LABEL: @reshaped(%x: f32, %out: memref<6xf32> {bufferize.result}) -> f32
// COPY: "memref.copy"(%flat, %out)
// COPY-NEXT: memref.dealloc %grid
func.func private @reshaped(%x: f32) -> (memref<6xf32>, f32) {
  %grid = memref.alloc() {alignment = 256 : i64} : memref<2x3xf32>
  linalg.fill ins(%x : f32) outs(%grid : memref<2x3xf32>)
  %flat = memref.collapse_shape %grid [[0, 1]] : memref<2x3xf32> into memref<6xf32>
  return %flat, %x : memref<6xf32>, f32
}

// CHECK-LABEL: @passed_on(%x: f32, %out: memref<6xf32>)
// CHECK-NEXT: %y = func.call @reshaped(%x, %out)
// CHECK-NEXT: return
func.func private @passed_on(%x: f32) -> memref<6xf32> {
  %made, %y = func.call @reshaped(%x) : (f32) -> (memref<6xf32>, f32)
  return %made : memref<6xf32>
}

// CHECK-LABEL: @sized(%like: memref<?xf32>, %n: index, %out: memref<?x?xf32>)
// CHECK-NOT: memref.alloc
func.func private @sized(%like: memref<?xf32>, %n: index) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %like, %c0 : memref<?xf32>
  %new = memref.alloc(%rows, %n) : memref<?x?xf32>
  return %new : memref<?x?xf32>
}

// Both buffers are live at once, so neither can take the place of the parameter.
// CHECK-LABEL: @either
// CHECK-COUNT-2: memref.alloc
// CHECK: "memref.copy"(%a, %out)
// CHECK-NEXT: memref.dealloc %a
// CHECK: "memref.copy"(%b, %out)
// CHECK-NEXT: memref.dealloc %b
func.func private @either(%c: i1) -> memref<f32> {
  %a = memref.alloc() : memref<f32>
  %b = memref.alloc() : memref<f32>
  cf.cond_br %c, ^left, ^right
^left:
  memref.dealloc %b : memref<f32>
  return %a : memref<f32>
^right:
  memref.dealloc %a : memref<f32>
  return %b : memref<f32>
}

// CHECK-LABEL: @only_read(%m: memref<f32>, %out: memref<f32>)
func.func private @only_read(%m: memref<f32>) -> memref<f32> {
  return %m : memref<f32>
}

// WHY-DAG: @written keeps its results: @main would notice that a result is a copy
func.func private @written(%m: memref<f32>) -> memref<f32> {
  return %m : memref<f32>
}

// WHY-DAG: @doubled keeps its results: a caller cannot tell the size of result 0
func.func private @doubled(%n: index) -> memref<?xf32> {
  %twice = arith.addi %n, %n : index
  %new = memref.alloc(%twice) : memref<?xf32>
  return %new : memref<?xf32>
}

// WHY-DAG: @as_value keeps its results: func.constant refers to it
func.func private @as_value() -> memref<f32> {
  %new = memref.alloc() : memref<f32>
  return %new : memref<f32>
}

// WHY-DAG: @declared keeps its results: it is defined elsewhere
// COPY-LABEL: @declared() -> memref<f32>
func.func private @declared() -> memref<f32>

// CHECK-LABEL: @main
// CHECK: %six = memref.alloc() {alignment = 256
// CHECK-NEXT: func.call @passed_on(%x, %six)
// CHECK: %[[ROWS:.*]] = memref.dim %like
// CHECK-NEXT: %table = memref.alloc(%[[ROWS]], %n)
// CHECK: func.call @only_read(%m, %seen)
// CHECK: memref.dealloc %seen
// WHY-DAG: @main keeps its results: it is public, and modify-public-functions is off
func.func @main(%x: f32, %m: memref<f32>, %like: memref<?xf32>, %n: index) -> memref<6xf32> {
  %address = func.constant @as_value : () -> memref<f32>
  %same = func.call @written(%m) : (memref<f32>) -> memref<f32>
  memref.store %x, %same[] : memref<f32>
  %six = func.call @passed_on(%x) : (f32) -> memref<6xf32>
  %table = func.call @sized(%like, %n) : (memref<?xf32>, index) -> memref<?x?xf32>
  memref.dealloc %table : memref<?x?xf32>
  %seen = func.call @only_read(%m) : (memref<f32>) -> memref<f32>
  %value = memref.load %seen[] : memref<f32>
  return %six : memref<6xf32>
}

// The size of a nested view of the parameter would be no affine symbol.
// CHECK-LABEL: @size_is_an_affine_symbol(
// CHECK: %grid = memref.alloc()
// CHECK: memref.copy
func.func private @size_is_an_affine_symbol(%x: f32) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %result = scf.execute_region -> memref<4xf32> {
    %grid = memref.alloc() : memref<2x2xf32>
    %rows = memref.dim %grid, %c0 : memref<2x2xf32>
    affine.for %i = 0 to %rows {
      affine.store %x, %grid[%i, 0] : memref<2x2xf32>
    }
    %flat = memref.collapse_shape %grid [[0, 1]] : memref<2x2xf32> into memref<4xf32>
    scf.yield %flat : memref<4xf32>
  }
  return %result : memref<4xf32>
}
