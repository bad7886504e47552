// RUN: xdsl-opt %s -p 'optimize-allocation-liveness{explain},verify-dominance' > %t 2> %t.why
// RUN: filecheck %s < %t
// RUN: filecheck %s --check-prefix WHY < %t.why
// RUN: xdsl-opt -p optimize-allocation-liveness < %t | diff %t -

// CHECK-LABEL: @last_use_of_an_alias
// CHECK-NEXT: %idle = memref.alloc
// CHECK-NEXT: memref.dealloc %idle
// CHECK: memref.load %either
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc %right
// CHECK-NEXT: memref.dealloc %left
// CHECK-NEXT: %sum = arith.addi
// WHY: %right in @last_use_of_an_alias is freed earlier: it is last used by scf.for
func.func @last_use_of_an_alias(%c: i1, %n: index) {
  %idle = memref.alloc() : memref<i8>
  %left = memref.alloc() : memref<i8>
  %right = memref.alloc() : memref<i8>
  %either = arith.select %c, %left, %right : memref<i8>
  scf.for %i = %n to %n step %n {
    %x = memref.load %either[] : memref<i8>
  }
  %sum = arith.addi %n, %n : index
  memref.dealloc %right : memref<i8>
  memref.dealloc %idle : memref<i8>
  memref.dealloc %left : memref<i8>
  return
}

// CHECK-LABEL: @one_free_for_all_paths
// CHECK: memref.store
// CHECK-NEXT: memref.dealloc %buf
// CHECK-NOT: memref.dealloc
// WHY: %buf in @one_free_for_all_paths loses a free: one memref.dealloc serves every path
func.func @one_free_for_all_paths(%c: i1, %x: i8) {
  %buf = memref.alloc() : memref<i8>
  memref.store %x, %buf[] : memref<i8>
  cf.cond_br %c, ^left, ^right
^left:
  memref.dealloc %buf : memref<i8>
  return
^right:
  memref.dealloc %buf : memref<i8>
  return
}

// CHECK-LABEL: @within_a_branch
// CHECK: memref.load
// CHECK-NEXT: memref.dealloc %buf
// CHECK: else
// CHECK-NEXT: memref.dealloc %buf
func.func @within_a_branch(%c: i1, %n: index) {
  %buf = memref.alloc() : memref<i8>
  scf.if %c {
    %x = memref.load %buf[] : memref<i8>
    %sum = arith.addi %n, %n : index
    memref.dealloc %buf : memref<i8>
  } else {
    %product = arith.muli %n, %n : index
    memref.dealloc %buf : memref<i8>
  }
  return
}

func.func private @fresh() -> memref<i8> {
  %buf = memref.alloc() : memref<i8>
  return %buf : memref<i8>
}

// CHECK-LABEL: @result_of_a_call
// CHECK: tensor.extract
// CHECK-NEXT: memref.dealloc %buf
func.func @result_of_a_call() -> i8 {
  %buf = func.call @fresh() : () -> memref<i8>
  %tensor = bufferization.to_tensor %buf restrict : memref<i8> to tensor<i8>
  %x = tensor.extract %tensor[] : tensor<i8>
  %sum = arith.addi %x, %x : i8
  memref.dealloc %buf : memref<i8>
  return %sum : i8
}

// Freed any earlier, %old could pass its address on to %new.
// CHECK-LABEL: @compared_address
// CHECK: arith.cmpi
// CHECK-NEXT: memref.dealloc %old
func.func @compared_address() -> i1 {
  %old = memref.alloc() : memref<i8>
  %p = memref.extract_aligned_pointer_as_index %old : memref<i8> -> index
  %new = memref.alloc() : memref<i8>
  %q = memref.extract_aligned_pointer_as_index %new : memref<i8> -> index
  %same = arith.cmpi eq, %p, %q : index
  %twice = arith.andi %same, %same : i1
  memref.dealloc %old : memref<i8>
  memref.dealloc %new : memref<i8>
  return %twice : i1
}

// CHECK-LABEL: @unknown_aliases
// CHECK: memref.load %other
// CHECK-NEXT: memref.dealloc %stored
// CHECK-NEXT: memref.dealloc %given
// WHY: %stored in @unknown_aliases is freed where it was: it escapes through memref.store
// WHY: %given in @unknown_aliases is freed where it was: it may come from outside the function
func.func @unknown_aliases(%table: memref<memref<i8>>, %given: memref<i8>, %other: memref<i8>) {
  %stored = memref.alloc() : memref<i8>
  memref.store %stored, %table[] : memref<memref<i8>>
  %x = memref.load %other[] : memref<i8>
  memref.dealloc %stored : memref<i8>
  memref.dealloc %given : memref<i8>
  return
}
