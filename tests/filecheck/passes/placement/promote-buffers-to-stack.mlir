// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'promote-buffers-to-stack{explain},verify-dominance' > %t 2> %t.why
// RUN: filecheck %s < %t
// RUN: filecheck %s --check-prefix WHY < %t.why
// RUN: xdsl-opt --allow-unregistered-dialect -p promote-buffers-to-stack < %t | diff %t -
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'promote-buffers-to-stack{max-alloc-size-in-bytes=600000 max-rank-of-allocated-memref=2},verify-dominance' | filecheck %s --check-prefix MORE

// CHECK-LABEL: @own_frees
// CHECK-NEXT: %buf = memref.alloca() {alignment = 64 : i64}
// CHECK-NOT: memref.dealloc
// CHECK: func.return
// WHY: %buf in @own_frees moves to the stack: it is small and local
func.func @own_frees(%c: i1) {
  %buf = memref.alloc() {alignment = 64 : i64} : memref<256xf32>
  scf.if %c {
    memref.dealloc %buf : memref<256xf32>
  } else {
    %view = memref.cast %buf : memref<256xf32> to memref<?xf32>
    memref.dealloc %view : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @sizes
// CHECK: %over = memref.alloc()
// CHECK-NEXT: %ranked = memref.alloca(%rank)
// CHECK-NEXT: %square = memref.alloc(%rank, %rank)
// CHECK-NEXT: %known = memref.alloca(%four)
// WHY: %over in @sizes stays: its 1028 bytes are over the limit of 1024
// WHY: %square in @sizes stays: its size is dynamic and its rank is over 1
// WHY: %any in @sizes stays: its size is not known to be small
// WHY: %spread in @sizes stays: its layout may take more room than its elements
// MORE: %over = memref.alloca()
// MORE: %square = memref.alloca(%rank, %rank)
// MORE: %wide = memref.alloc(%rank)
// MORE: %half = memref.alloca()
// MORE: %too_much = memref.alloc()
func.func @sizes(%shaped: memref<*xi8>, %n: index) {
  %rank = memref.rank %shaped : memref<*xi8>
  %four = arith.constant 4 : index
  %over = memref.alloc() : memref<257xf32>
  %ranked = memref.alloc(%rank) : memref<?xindex>
  %square = memref.alloc(%rank, %rank) : memref<?x?xindex>
  %known = memref.alloc(%four) : memref<?xi8>
  %any = memref.alloc(%n) : memref<?xi8>
  %spread = memref.alloc() : memref<4xi8, strided<[1000000]>>
  %wide = memref.alloc(%rank) : memref<?x9000000xi8>
  %half = memref.alloc() : memref<600000xi8>
  %too_much = memref.alloc() : memref<600000xi8>
  return
}

// CHECK-LABEL: @loops
// CHECK-NEXT: %shared = memref.alloca()
// CHECK-NEXT: %last = scf.for
// CHECK-NOT: memref.alloca
// CHECK: func.return
// WHY: %shared in @loops moves to the stack: the iterations share one slot
// WHY: %sized in @loops stays: it needs %rank, so it cannot leave its loop
// WHY: %carried in @loops stays: it is carried to the next iteration by scf.yield
// WHY: %private in @loops stays: each iteration of scf.parallel needs its own
func.func @loops(%c: i1, %n: index, %first: memref<i8>, %shaped: memref<*xi8>) {
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<i8> {
    scf.if %c {
      %shared = memref.alloc() : memref<i8>
      memref.copy %before, %shared : memref<i8> to memref<i8>
      memref.dealloc %shared : memref<i8>
    }
    %rank = memref.rank %shaped : memref<*xi8>
    %sized = memref.alloc(%rank) : memref<?xi8>
    %carried = memref.alloc() : memref<i8>
    scf.yield %carried : memref<i8>
  }
  scf.parallel (%j) = (%n) to (%n) step (%n) {
    %private = memref.alloc() : memref<i8>
    scf.reduce
  }
  return
}

// The block that dominates the second loop is itself a loop.
// CHECK-LABEL: @branches
// CHECK-NEXT: %buf = memref.alloca()
// CHECK-NEXT: cf.br
func.func @branches(%c: i1) {
  cf.br ^first
^first:
  cf.cond_br %c, ^first, ^second
^second:
  %buf = memref.alloc() : memref<i8>
  cf.cond_br %c, ^second, ^done
^done:
  return
}

// CHECK-LABEL: @stack_scope
// CHECK: memref.alloca_scope
// CHECK-NEXT: %inside = memref.alloca()
// CHECK-NEXT: %leaves = memref.alloc()
// WHY: %leaves in @stack_scope stays: it outlives the stack of memref.alloca_scope
func.func @stack_scope(%n: index, %out: memref<i8>) {
  scf.for %i = %n to %n step %n {
    %result = memref.alloca_scope -> memref<i8> {
      %inside = memref.alloc() : memref<i8>
      %leaves = memref.alloc() : memref<i8>
      memref.alloca_scope.return %leaves : memref<i8>
    }
    memref.copy %result, %out : memref<i8> to memref<i8>
  }
  return
}

func.func private @release(%given: memref<i8>) {
  memref.dealloc %given : memref<i8>
  return
}

// CHECK-LABEL: @not_local
// CHECK-NOT: memref.alloca
// WHY: %stored in @not_local stays: it escapes through memref.store
// WHY: %given in @not_local stays: it may be freed by func.call
// WHY: %chosen in @not_local stays: it may be freed by memref.dealloc
// WHY: %captured in @not_local stays: it escapes through other.later
// WHY: %returned in @not_local stays: it is returned
func.func @not_local(%c: i1, %table: memref<memref<i8>>, %other: memref<i8>) -> memref<i8> {
  %stored = memref.alloc() : memref<i8>
  memref.store %stored, %table[] : memref<memref<i8>>
  %given = memref.alloc() : memref<i8>
  func.call @release(%given) : (memref<i8>) -> ()
  %chosen = memref.alloc() : memref<i8>
  %either = arith.select %c, %chosen, %other : memref<i8>
  memref.dealloc %either : memref<i8>
  %captured = memref.alloc() : memref<i8>
  "other.later"() ({
    %x = memref.load %captured[] : memref<i8>
    "other.end"() : () -> ()
  }) : () -> ()
  %returned = memref.alloc() : memref<i8>
  return %returned : memref<i8>
}

// WHY: %buf in @recursive stays: its function is recursive
func.func @recursive(%c: i1) {
  %buf = memref.alloc() : memref<i8>
  memref.dealloc %buf : memref<i8>
  scf.if %c {
    func.call @recursive(%c) : (i1) -> ()
  }
  return
}

func.func private @captures(%m: memref<i8>) {
  "other.later"() ({
    %x = memref.load %m[] : memref<i8>
    "other.end"() : () -> ()
  }) : () -> ()
  return
}

// WHY: %buf in @captured_by_a_callee stays: it escapes through func.call
func.func @captured_by_a_callee() {
  %buf = memref.alloc() : memref<i8>
  func.call @captures(%buf) : (memref<i8>) -> ()
  return
}

// WHY: %buf in @size_bounds_an_affine_loop stays: its size is an affine symbol
func.func @size_bounds_an_affine_loop(%c: i1, %x: i8) {
  %c0 = arith.constant 0 : index
  scf.if %c {
    %buf = memref.alloc() : memref<4xi8>
    %size = memref.dim %buf, %c0 : memref<4xi8>
    affine.for %i = 0 to %size {
      affine.store %x, %buf[%i] : memref<4xi8>
    }
  }
  return
}

// CHECK-LABEL: @view_with_wider_elements
// CHECK-NEXT: %buf = memref.alloca() {alignment = 16 : i64}
func.func @view_with_wider_elements(%x: vector<4xf32>) {
  %buf = memref.alloc() : memref<4xf32>
  %whole = vector.type_cast %buf : memref<4xf32> to memref<vector<4xf32>>
  memref.store %x, %whole[] : memref<vector<4xf32>>
  return
}
