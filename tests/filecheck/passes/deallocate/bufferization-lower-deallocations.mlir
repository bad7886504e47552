// RUN: xdsl-opt %s -p 'bufferization-lower-deallocations,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s -p 'convert-bufferization-to-memref,verify-dominance' | filecheck %s --check-prefixes CHECK,CLONE

// CHECK-LABEL: @known
// CHECK: %kept = memref.alloc
// CHECK-NEXT: memref.dealloc %freed
// CHECK-NEXT: return %kept, %c
func.func @known(%other: memref<f32>, %c: i1) -> (memref<f32>, i1) {
  %yes = arith.constant true
  %no = arith.constant false
  %freed = memref.alloc() : memref<f32>
  %kept = memref.alloc() : memref<f32>
  %owns = bufferization.dealloc (%freed, %freed, %other, %kept : memref<f32>, memref<f32>, memref<f32>, memref<f32>) if (%yes, %c, %no, %c) retain (%kept : memref<f32>)
  return %kept, %owns : memref<f32>, i1
}

// CHECK-LABEL: @unknown
// CHECK: arith.cmpi eq
// CHECK: scf.if
// CHECK-NEXT: memref.dealloc %a
func.func @unknown(%a: memref<f32>, %b: memref<f32>, %c: i1) -> i1 {
  %owns = bufferization.dealloc (%a : memref<f32>) if (%c) retain (%b : memref<f32>)
  return %owns : i1
}

// CLONE-LABEL: @strided
// CLONE: %[[FLAT:.*]] = memref.alloc
// CLONE-NEXT: %copy = memref.reinterpret_cast %[[FLAT]]
// CLONE-NEXT: "memref.copy"(%m, %copy)
func.func @strided(%m: memref<3xf32, strided<[2], offset: 1>>) -> memref<3xf32, strided<[2], offset: 1>> {
  %copy = bufferization.clone %m : memref<3xf32, strided<[2], offset: 1>> to memref<3xf32, strided<[2], offset: 1>>
  return %copy : memref<3xf32, strided<[2], offset: 1>>
}
