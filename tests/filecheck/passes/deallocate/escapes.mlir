// RUN: xdsl-opt %s --allow-unregistered-dialect -p buffer-deallocation-pipeline,verify-dominance | filecheck %s
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-deallocation-pipeline{explain}' 2>&1 >/dev/null | filecheck %s --check-prefix=WHY

// WHY: %a in @stored is not freed here: it escapes through memref.store
// CHECK-LABEL: @stored
// CHECK-NOT:   memref.dealloc
func.func @stored(%box: memref<memref<4xf32>>) {
  %a = memref.alloc() : memref<4xf32>
  memref.store %a, %box[] : memref<memref<4xf32>>
  return
}

// WHY: %a in @unknown is not freed here: it escapes through other.keep
// WHY: %b in @unknown is not freed here: it escapes through other.later
// CHECK-LABEL: @unknown
// CHECK-NOT:   memref.dealloc
// CHECK:       "memref.copy"(%b, %local)
// CHECK-NEXT:  memref.dealloc %local
// CHECK-NOT:   memref.dealloc
func.func @unknown() {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  "other.keep"(%a) : (memref<4xf32>) -> ()
  "other.later"() ({
    %local = memref.alloc() : memref<4xf32>
    memref.copy %b, %local : memref<4xf32> to memref<4xf32>
    "other.end"() : () -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func private @kept_and_new
func.func private @kept_and_new(%box: memref<memref<4xf32>>) -> (memref<4xf32>, memref<4xf32>) {
  %kept = memref.alloc() : memref<4xf32>
  %new = memref.alloc() : memref<4xf32>
  memref.store %kept, %box[] : memref<memref<4xf32>>
  return %kept, %new : memref<4xf32>, memref<4xf32>
}

// CHECK-LABEL: @frees_the_other_result
// CHECK:       "memref.copy"
// CHECK-NEXT:  memref.dealloc %new
// CHECK-NEXT:  func.return
func.func @frees_the_other_result(%box: memref<memref<4xf32>>) {
  %kept, %new = func.call @kept_and_new(%box) : (memref<memref<4xf32>>) -> (memref<4xf32>, memref<4xf32>)
  memref.copy %kept, %new : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: func.func private @kept_by_recursion
// CHECK-NOT:   memref.dealloc
func.func private @kept_by_recursion(%c: i1, %box: memref<memref<4xf32>>) -> memref<4xf32> {
  %false = arith.constant false
  %a = memref.alloc() : memref<4xf32>
  cf.cond_br %c, ^deeper, ^keep
^deeper:
  %r = func.call @kept_by_recursion(%false, %box) : (i1, memref<memref<4xf32>>) -> memref<4xf32>
  memref.copy %r, %a : memref<4xf32> to memref<4xf32>
  return %a : memref<4xf32>
^keep:
  memref.store %a, %box[] : memref<memref<4xf32>>
  return %a : memref<4xf32>
}

func.func private @outside() -> (memref<4xf32>, i1)

// CHECK-LABEL: @result_of_declaration
// CHECK:       "memref.copy"
// CHECK-NEXT:  memref.dealloc %r
func.func @result_of_declaration(%out: memref<4xf32>) {
  %r, %flag = func.call @outside() : () -> (memref<4xf32>, i1)
  memref.copy %r, %out : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @guarded_result_of_declaration
// CHECK:       scf.if %flag {
// CHECK-NEXT:  memref.dealloc %r
func.func @guarded_result_of_declaration() {
  %r, %flag = func.call @outside() : () -> (memref<4xf32>, i1)
  scf.if %flag {
    memref.dealloc %r : memref<4xf32>
  }
  return
}
