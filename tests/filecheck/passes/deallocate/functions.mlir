// RUN: xdsl-opt %s -p buffer-deallocation-pipeline,verify-dominance | filecheck %s --check-prefixes=CHECK,COPIES
// RUN: xdsl-opt %s -p 'buffer-deallocation-pipeline{private-function-dynamic-ownership},verify-dominance' | filecheck %s --check-prefixes=CHECK,LENDS

memref.global "private" @table : memref<4xf32> = dense<1.0>

// CHECK-LABEL: @argument_and_global
// CHECK:      %[[FIRST:.*]] = bufferization.clone %in
// CHECK:      %[[SECOND:.*]] = bufferization.clone %g
// CHECK-NEXT: func.return %[[FIRST]], %[[SECOND]] :
func.func @argument_and_global(%in: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>) {
  %g = memref.get_global @table : memref<4xf32>
  return %in, %g : memref<4xf32>, memref<4xf32>
}

// CHECK-LABEL: @duplicate
// CHECK:      %[[SECOND:.*]] = bufferization.clone %a
// CHECK-NEXT: func.return %a, %[[SECOND]] :
func.func @duplicate(%in: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  return %a, %a : memref<4xf32>, memref<4xf32>
}

// CHECK-LABEL: @strided
// CHECK:      %[[VIEW:.*]] = memref.reinterpret_cast
// CHECK-NEXT: "memref.copy"(%odd, %[[VIEW]])
// CHECK-NEXT: func.return %[[VIEW]]
func.func @strided(%in: memref<4xf32>) -> memref<2xf32, strided<[2], offset: 1>> {
  %odd = memref.subview %in[1] [2] [2] : memref<4xf32> to memref<2xf32, strided<[2], offset: 1>>
  return %odd : memref<2xf32, strided<[2], offset: 1>>
}

// CHECK-LABEL: @frees_the_base
// CHECK:      %[[BASE:[^,]*]], {{.*}} = memref.extract_strided_metadata
// CHECK-NEXT: memref.dealloc %[[BASE]]
func.func @frees_the_base(%in: memref<4xf32>) {
  %odd = func.call @strided(%in) : (memref<4xf32>) -> memref<2xf32, strided<[2], offset: 1>>
  %c1 = arith.constant 1 : index
  %v = memref.load %odd[%c1] : memref<2xf32, strided<[2], offset: 1>>
  func.call @print(%v) : (f32) -> ()
  return
}
func.func private @print(%v: f32) {
  return
}

// CHECK-LABEL: @unranked
// CHECK:      memref.rank
// CHECK:      %[[NEW:.*]] = memref.reshape
// CHECK-NEXT: "memref.copy"(%in, %[[NEW]])
// CHECK-NEXT: func.return %[[NEW]]
func.func @unranked(%in: memref<*xf32>) -> memref<*xf32> {
  return %in : memref<*xf32>
}

// COPIES: @maybe_new(%c: i1, %in: memref<4xf32>) -> memref<4xf32> {
// COPIES:   %r = scf.if
// COPIES:   scf.if %c -> (memref<4xf32>) {
// LENDS:  @maybe_new(%c: i1, %in: memref<4xf32>) -> (memref<4xf32>, i1) {
// LENDS:    func.return %r, %c
func.func private @maybe_new(%c: i1, %in: memref<4xf32>) -> memref<4xf32> {
  %r = scf.if %c -> memref<4xf32> {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %in, %a : memref<4xf32> to memref<4xf32>
    scf.yield %a : memref<4xf32>
  } else {
    scf.yield %in : memref<4xf32>
  }
  return %r : memref<4xf32>
}

// CHECK-LABEL: @reads_result
// CHECK:       memref.load
// LENDS-NEXT:  scf.if %owned {
// CHECK-NEXT:  memref.dealloc %r
func.func @reads_result(%c: i1, %in: memref<4xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %r = func.call @maybe_new(%c, %in) : (i1, memref<4xf32>) -> memref<4xf32>
  %v = memref.load %r[%c1] : memref<4xf32>
  return %v : f32
}

// CHECK-LABEL: func.func @same(
// CHECK:       bufferization.clone
// CHECK:       func.func private @same_internal(
// CHECK-NEXT:  func.return %in
func.func @same(%in: memref<4xf32>) -> memref<4xf32> {
  return %in : memref<4xf32>
}

// CHECK-LABEL: @writes_result
// CHECK-NEXT:  func.call @same_internal(%io)
// CHECK-NEXT:  "memref.copy"
// CHECK-NEXT:  func.return
func.func @writes_result(%in: memref<4xf32>, %io: memref<4xf32>) {
  %r = func.call @same(%io) : (memref<4xf32>) -> memref<4xf32>
  memref.copy %in, %r : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: func.func @recursive(
// CHECK:       "memref.copy"(%in, %a)
// CHECK:       func.call @recursive
// CHECK:       memref.dealloc %a
func.func @recursive(%c: i1, %in: memref<4xf32>) -> memref<4xf32> {
  %false = arith.constant false
  cf.cond_br %c, ^deeper, ^done
^deeper:
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  %r = func.call @recursive(%false, %a) : (i1, memref<4xf32>) -> memref<4xf32>
  return %r : memref<4xf32>
^done:
  return %in : memref<4xf32>
}
