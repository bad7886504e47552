// RUN: xdsl-opt %s -p bufopt,verify-dominance | filecheck %s
// RUN: xdsl-opt %s -p bufopt,bufopt,verify-dominance | filecheck %s

#same = affine_map<(i) -> (i)>

// CHECK-LABEL: @into_a_dying_input(%in: memref<4xf32>) -> memref<4xf32>
// CHECK-NEXT:  %[[A:.*]] = memref.alloc
// CHECK-NEXT:  ins(%in : memref<4xf32>) outs(%[[A]] :
// CHECK-NOT:   memref.alloc
// CHECK:       ins(%[[A]] : memref<4xf32>) outs(%[[A]] :
// CHECK:       func.return %[[A]]
func.func @into_a_dying_input(%in: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %a = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]} ins(%in : tensor<4xf32>) outs(%e : tensor<4xf32>) {
  ^bb0(%x: f32, %unused: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  } -> tensor<4xf32>
  %f = tensor.empty() : tensor<4xf32>
  %b = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]} ins(%a : tensor<4xf32>) outs(%f : tensor<4xf32>) {
  ^bb0(%x: f32, %unused: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  } -> tensor<4xf32>
  return %b : tensor<4xf32>
}

// CHECK-LABEL: @shared_empty
// CHECK:       memref.alloc() {{.*}}memref<4xf32>
// CHECK:       memref.dealloc {{.*}}memref<4xf32>
// CHECK:       memref.alloc() {{.*}}memref<64xf32>
// CHECK:       memref.dealloc {{.*}}memref<64xf32>
// CHECK:       memref.alloc() {{.*}}memref<4xf32>
// CHECK:       memref.dealloc {{.*}}memref<4xf32>
func.func @shared_empty(%v: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %shared = tensor.empty() : tensor<4xf32>
  %large = tensor.empty() : tensor<64xf32>
  %a = linalg.fill ins(%v : f32) outs(%shared : tensor<4xf32>) -> tensor<4xf32>
  %x = tensor.extract %a[%c1] : tensor<4xf32>
  %b = linalg.fill ins(%x : f32) outs(%large : tensor<64xf32>) -> tensor<64xf32>
  %y = tensor.extract %b[%c1] : tensor<64xf32>
  %c = linalg.fill ins(%y : f32) outs(%shared : tensor<4xf32>) -> tensor<4xf32>
  %z = tensor.extract %c[%c1] : tensor<4xf32>
  return %z : f32
}

// CHECK-LABEL: @unobserved
// CHECK-NEXT:  func.return
func.func @unobserved(%t: tensor<4xf32>, %in: memref<4xf32>, %v: f32, %n: index) {
  %c1 = arith.constant 1 : index
  %dead = tensor.insert %v into %t[%c1] : tensor<4xf32>
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  scf.for %i = %c1 to %n step %c1 {
    memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  }
  memref.dealloc %b : memref<4xf32>
  return
}

// CHECK-LABEL: @stays_under_its_condition
// CHECK-NEXT:  scf.if
// CHECK-NEXT:    memref.alloc
// CHECK:         memref.dealloc
// CHECK-NEXT:  }
func.func @stays_under_its_condition(%c: i1, %in: memref<4xf32>, %out: memref<4xf32>) {
  scf.if %c {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %in, %a : memref<4xf32> to memref<4xf32>
    memref.copy %a, %out : memref<4xf32> to memref<4xf32>
  }
  return
}

// CHECK-LABEL: @leaves_its_loop
// CHECK:       "memref.copy"(%in, %out)
// CHECK-NEXT:  memref.alloc
// CHECK-NEXT:  scf.for
// CHECK:       }
// CHECK-NEXT:  memref.dealloc
func.func @leaves_its_loop(%in: memref<4xf32>, %out: memref<4xf32>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  memref.copy %in, %out : memref<4xf32> to memref<4xf32>
  scf.for %i = %c1 to %c4 step %c1 {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %in, %a : memref<4xf32> to memref<4xf32>
    memref.copy %a, %out : memref<4xf32> to memref<4xf32>
  }
  return
}
