// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-loop-hoisting,verify-dominance' > %t
// RUN: filecheck %s < %t
// RUN: xdsl-opt --allow-unregistered-dialect -p buffer-loop-hoisting < %t | diff %t -
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-loop-hoisting{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

// CHECK-LABEL: @through_execute_region
// CHECK-NEXT: %buf = memref.alloc
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.dealloc
// CHECK: } {outer}
// CHECK-NEXT: memref.dealloc %buf
// WHY: %buf in @through_execute_region moves before scf.for: it has left every loop
func.func @through_execute_region(%n: index, %x: i8) {
  scf.for %i = %n to %n step %n {
    scf.execute_region no_inline {
      affine.for %j = 0 to 4 {
        %buf = memref.alloc() : memref<i8>
        memref.store %x, %buf[] : memref<i8>
        memref.dealloc %buf : memref<i8>
      }
      scf.yield
    }
  } {outer}
  return
}

// CHECK-LABEL: @crossing_is_no_move
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: scf.for
func.func @crossing_is_no_move(%n: index) {
  scf.execute_region no_inline {
    scf.for %i = %n to %n step %n {
      %buf = memref.alloc() : memref<i8>
    }
    scf.yield
  }
  return
}

// WHY: %buf in @carried stays: it is carried to the next iteration by scf.yield
func.func @carried(%n: index, %first: memref<?xi8>) {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> (memref<?xi8>) {
    %buf = memref.alloc() : memref<4xi8>
    %view = memref.cast %buf : memref<4xi8> to memref<?xi8>
    scf.yield %view : memref<?xi8>
  }
  return
}

// An inner loop that merely starts from the buffer does not hold it.
// WHY: %buf in @carried_by_another_loop moves before scf.for
func.func @carried_by_another_loop(%n: index) {
  scf.for %i = %n to %n step %n {
    %buf = memref.alloc() : memref<i8>
    %same = scf.for %j = %n to %n step %n iter_args(%kept = %buf) -> (memref<i8>) {
      scf.yield %kept : memref<i8>
    }
  }
  return
}

// WHY: %buf in @conditional stays: it is under the condition of scf.if
func.func @conditional(%n: index, %c: i1) {
  scf.for %i = %n to %n step %n {
    scf.if %c {
      %buf = memref.alloc() : memref<i8>
    }
  }
  return
}

// WHY: %buf in @parallel stays: each iteration of scf.forall needs its own
func.func @parallel() {
  scf.forall (%i) in (4) {
    %buf = memref.alloc() : memref<i8>
  }
  return
}

// WHY: %inner in @unknown stays: it is not known how other.region runs
// WHY: %given in @unknown stays: it escapes through other.use
func.func @unknown(%n: index) {
  scf.for %i = %n to %n step %n {
    "other.region"() ({
      %inner = memref.alloc() : memref<i8>
      "other.end"() : () -> ()
    }) : () -> ()
    %given = memref.alloc() : memref<i8>
    "other.use"(%given) : (memref<i8>) -> ()
    scf.yield
  }
  return
}

// WHY: %stack in @stack_scope stays: it belongs to the stack of memref.alloca_scope
// WHY: %heap in @stack_scope moves before scf.for
func.func @stack_scope(%n: index) {
  scf.for %i = %n to %n step %n {
    memref.alloca_scope {
      %stack = memref.alloca() : memref<i8>
      %heap = memref.alloc() : memref<i8>
    }
  }
  return
}

// CHECK-LABEL: @clamped
// CHECK: [[RUNS:%.*]] = arith.cmpi slt, %from, %to
// CHECK: [[SIZE:%.*]] = arith.select [[RUNS]], %n, %{{.*}} : index
// CHECK-NEXT: memref.alloc([[SIZE]])
// CHECK-NEXT: scf.for
// WHY: %varying in @clamped stays: it needs %i, which is defined in scf.for
// WHY: %huge in @clamped stays: it could fail on a path that does not need it
func.func @clamped(%from: index, %to: index, %n: index) {
  scf.for %i = %from to %to step %n {
    %buf = memref.alloc(%n) : memref<?xi8>
    %varying = memref.alloc(%n, %i) : memref<?x?xi8>
    %huge = memref.alloc() : memref<65536x65536xi8>
  }
  return
}

// CHECK-LABEL: @extent_needs_no_clamp
// CHECK: memref.alloc(%size)
// CHECK-NEXT: scf.for
func.func @extent_needs_no_clamp(%n: index, %like: memref<?xi8>) {
  %c0 = arith.constant 0 : index
  %size = memref.dim %like, %c0 : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %buf = memref.alloc(%size) : memref<?xi8>
  }
  return
}

func.func private @release(%m: memref<i8>) {
  memref.dealloc %m : memref<i8>
  return
}
func.func private @identity(%m: memref<i8>) -> memref<i8> {
  return %m : memref<i8>
}
func.func private @kernel(memref<i8>)

// WHY: %released in @calls stays: it may be freed by func.call, which cannot move with it
// WHY: %passed in @calls stays: it is carried to the next iteration
// WHY: %scratch in @calls moves before scf.for
func.func @calls(%n: index, %first: memref<i8>) {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> (memref<i8>) {
    %released = memref.alloc() : memref<i8>
    func.call @release(%released) : (memref<i8>) -> ()
    %passed = memref.alloc() : memref<i8>
    %same = func.call @identity(%passed) : (memref<i8>) -> memref<i8>
    %scratch = memref.alloc() : memref<i8>
    func.call @kernel(%scratch) : (memref<i8>) -> ()
    scf.yield %same : memref<i8>
  }
  return
}

// CHECK-LABEL: @cycle_with_two_ways_in_and_out
// CHECK: %buf = memref.alloc
// CHECK-NEXT: cf.br ^head
// CHECK-NEXT: ^head:
// CHECK-NEXT: cf.cond_br
// CHECK: memref.store
// CHECK-NEXT: cf.cond_br
// CHECK: memref.dealloc %buf
// CHECK: memref.dealloc %buf
// CHECK-NOT: memref.dealloc
// CHECK: return
func.func @cycle_with_two_ways_in_and_out(%c: i1, %x: i8) {
  cf.cond_br %c, ^head, ^side
^side:
  cf.cond_br %c, ^head, ^done
^head:
  cf.cond_br %c, ^body, ^done
^body:
  %buf = memref.alloc() : memref<i8>
  memref.store %x, %buf[] : memref<i8>
  memref.dealloc %buf : memref<i8>
  cf.cond_br %c, ^head, ^done
^done:
  return
}

// WHY: %buf in @tangled stays: it is not known how a loop of branches with several entries runs
func.func @tangled(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  %buf = memref.alloc() : memref<i8>
  cf.br ^right
^right:
  cf.cond_br %c, ^left, ^done
^done:
  return
}
