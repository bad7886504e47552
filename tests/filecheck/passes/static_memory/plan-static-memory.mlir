// RUN: xdsl-opt %s -p 'plan-static-memory,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s -p 'plan-static-memory{arena=argument},verify-dominance' | filecheck %s --check-prefix ARGUMENT

// CHECK-LABEL: @stages
// CHECK-NEXT: %arena = memref.alloc() {alignment = 4 : i64} : memref<64xi8>
// CHECK-NEXT: %[[FIRST:.*]] = arith.constant 0 : index
// CHECK-NEXT: %first = memref.view %arena[%[[FIRST]]][]
// CHECK-NOT: memref.dealloc %first
// CHECK: %[[SECOND:.*]] = arith.constant 0 : index
// CHECK-NEXT: %second = memref.view %arena[%[[SECOND]]][]
// CHECK-NOT: memref.dealloc %second
// CHECK: memref.dealloc %arena
// CHECK-NEXT: func.return

// ARGUMENT: %arena: memref<64xi8> {bufopt.arena, bufopt.alignment = 4 : i64})
// ARGUMENT-SAME: bufopt.arena_bytes = 64 : i64
// ARGUMENT-NOT: alloc
func.func @stages(%data: memref<16xf32>) {
  %first = memref.alloc() : memref<16xf32>
  linalg.exp ins(%data : memref<16xf32>) outs(%first : memref<16xf32>)
  memref.copy %first, %data : memref<16xf32> to memref<16xf32>
  memref.dealloc %first : memref<16xf32>
  %second = memref.alloc() : memref<16xf32>
  linalg.log ins(%data : memref<16xf32>) outs(%second : memref<16xf32>)
  memref.copy %second, %data : memref<16xf32> to memref<16xf32>
  memref.dealloc %second : memref<16xf32>
  return
}
