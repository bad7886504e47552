// RUN: xdsl-opt %s -p 'order-for-peak,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s -p 'order-for-peak{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

func.func private @unknown()

// WHY: %a in @branches is among ops in a new order: the 6 ops before func.return need 256 bytes instead of 512, the least of any order
// CHECK-LABEL: @branches
// CHECK: memref.load %a
// CHECK: %b = memref.alloc
func.func @branches(%v: i32, %i: index, %c: i1) -> (i32, i32) {
  %a = memref.alloc() : memref<64xi32>
  memref.store %v, %a[%i] : memref<64xi32>
  %b = memref.alloc() : memref<64xi32>
  memref.store %v, %b[%i] : memref<64xi32>
  %x = memref.load %a[%i] : memref<64xi32>
  %y = memref.load %b[%i] : memref<64xi32>
  return %x, %y : i32, i32
}

// CHECK-LABEL: @frees
// CHECK: memref.dealloc %a
// CHECK: %b = memref.alloc
func.func @frees(%v: i32, %i: index, %c: i1) -> (i32, i32) {
  %a = memref.alloc() : memref<64xi32>
  memref.store %v, %a[%i] : memref<64xi32>
  %b = memref.alloc() : memref<64xi32>
  memref.store %v, %b[%i] : memref<64xi32>
  %x = memref.load %a[%i] : memref<64xi32>
  %y = memref.load %b[%i] : memref<64xi32>
  memref.dealloc %a : memref<64xi32>
  memref.dealloc %b : memref<64xi32>
  return %x, %y : i32, i32
}

// CHECK-LABEL: @dynamic
// CHECK: memref.load %a
// CHECK: %b = memref.alloc
func.func @dynamic(%v: i32, %i: index, %c: i1, %n: index, %m: index) -> (i32, i32) {
  %a = memref.alloc(%n) : memref<?xi32>
  memref.store %v, %a[%i] : memref<?xi32>
  %b = memref.alloc(%m) : memref<?xi32>
  memref.store %v, %b[%i] : memref<?xi32>
  %x = memref.load %a[%i] : memref<?xi32>
  %y = memref.load %b[%i] : memref<?xi32>
  return %x, %y : i32, i32
}

// The second buffer can wait until after the guard, but no load may run before it.
// CHECK-LABEL: @guard
// CHECK: cf.assert
// CHECK: memref.load %a
// CHECK: %b = memref.alloc
func.func @guard(%v: i32, %i: index, %c: i1) -> (i32, i32) {
  %a = memref.alloc() : memref<64xi32>
  memref.store %v, %a[%i] : memref<64xi32>
  %b = memref.alloc() : memref<64xi32>
  memref.store %v, %b[%i] : memref<64xi32>
  cf.assert %c, "in bounds"
  %x = memref.load %a[%i] : memref<64xi32>
  %y = memref.load %b[%i] : memref<64xi32>
  return %x, %y : i32, i32
}

// CHECK-LABEL: @call
// CHECK: %b = memref.alloc
// CHECK: memref.load %a
func.func @call(%v: i32, %i: index, %c: i1) -> (i32, i32) {
  %a = memref.alloc() : memref<64xi32>
  memref.store %v, %a[%i] : memref<64xi32>
  %b = memref.alloc() : memref<64xi32>
  memref.store %v, %b[%i] : memref<64xi32>
  func.call @unknown() : () -> ()
  %x = memref.load %a[%i] : memref<64xi32>
  %y = memref.load %b[%i] : memref<64xi32>
  return %x, %y : i32, i32
}

// The store through the choice may change either buffer.
// CHECK-LABEL: @choice
// CHECK: memref.store %w
// CHECK: memref.load %a
func.func @choice(%v: i32, %i: index, %c: i1, %w: i32) -> (i32, i32) {
  %a = memref.alloc() : memref<64xi32>
  memref.store %v, %a[%i] : memref<64xi32>
  %b = memref.alloc() : memref<64xi32>
  memref.store %v, %b[%i] : memref<64xi32>
  %s = arith.select %c, %a, %b : memref<64xi32>
  memref.store %w, %s[%i] : memref<64xi32>
  %x = memref.load %a[%i] : memref<64xi32>
  %y = memref.load %b[%i] : memref<64xi32>
  return %x, %y : i32, i32
}

// WHY: %a in @placed is among ops that keep their order: the addresses of this function's buffers rely on their lifetimes
// CHECK-LABEL: @placed
// CHECK: %b = memref.alloc
// CHECK: memref.load %a
func.func @placed(%v: i32, %i: index, %c: i1) -> (i32, i32) {
  %a = memref.alloc() {bufopt.offset = 0 : i64} : memref<64xi32>
  memref.store %v, %a[%i] : memref<64xi32>
  %b = memref.alloc() {bufopt.offset = 256 : i64} : memref<64xi32>
  memref.store %v, %b[%i] : memref<64xi32>
  %x = memref.load %a[%i] : memref<64xi32>
  %y = memref.load %b[%i] : memref<64xi32>
  return %x, %y : i32, i32
}

// The two arguments may be one buffer, so the second is read before the first is written.
// CHECK-LABEL: @overlap
// CHECK: memref.copy{{.*}}%second, %b
// CHECK: memref.copy{{.*}}%a, %first
func.func @overlap(%first: memref<64xi32>, %second: memref<64xi32>, %v: i32) {
  %a = memref.alloc() : memref<64xi32>
  linalg.fill ins(%v : i32) outs(%a : memref<64xi32>)
  %b = memref.alloc() : memref<64xi32>
  memref.copy %second, %b : memref<64xi32> to memref<64xi32>
  memref.copy %a, %first : memref<64xi32> to memref<64xi32>
  memref.copy %b, %second : memref<64xi32> to memref<64xi32>
  return
}
