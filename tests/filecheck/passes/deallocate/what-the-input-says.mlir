// RUN: xdsl-opt %s -p 'buffer-deallocation-pipeline,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s -p 'bufopt{promote-to-stack},plan-static-memory' | filecheck %s --check-prefix PLACED

func.func private @adopt(memref<4xi32>)

// No pass frees, moves or shares a buffer that is managed by hand.
// CHECK-LABEL: @by_hand
// CHECK-NOT: memref.dealloc
// PLACED-LABEL: @by_hand
// PLACED-NEXT: scf.for
// PLACED-NEXT: memref.alloc() {bufferization.manual_deallocation} : memref<4xi32>
func.func @by_hand(%from: index, %to: index) {
  scf.for %i = %from to %to step %from {
    %gift = memref.alloc() {bufferization.manual_deallocation} : memref<4xi32>
    func.call @adopt(%gift) : (memref<4xi32>) -> ()
  }
  return
}

// Each result is its own operand. Two views of one arena would break the promise.
// CHECK-LABEL: @distinct
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %a
// CHECK-NEXT: memref.load
// CHECK-NEXT: memref.dealloc %b
// PLACED-LABEL: @distinct
// PLACED-NOT: memref.view
// PLACED: return
func.func @distinct(%i: index) -> i32 {
  %a = memref.alloc() : memref<400xi32>
  %b = memref.alloc() : memref<400xi32>
  %first, %second = memref.distinct_objects %a, %b : memref<400xi32>, memref<400xi32>
  memref.copy %first, %second : memref<400xi32> to memref<400xi32>
  %x = memref.load %second[%i] : memref<400xi32>
  return %x : i32
}

// The caller owns an argument, also one that is reallocated.
// CHECK-LABEL: @grow_an_argument
// CHECK-NOT: memref.dealloc
// CHECK: return
func.func @grow_an_argument(%given: memref<2xi32>) -> memref<4xi32> {
  %grown = memref.realloc %given : memref<2xi32> to memref<4xi32>
  return %grown : memref<4xi32>
}

// PLACED-LABEL: @far_aligned
// PLACED-NOT: memref.alloca
// PLACED: return
func.func @far_aligned() {
  %tiny = memref.alloc() {alignment = 4194304 : i64} : memref<4xi32>
  func.call @adopt(%tiny) : (memref<4xi32>) -> ()
  return
}
