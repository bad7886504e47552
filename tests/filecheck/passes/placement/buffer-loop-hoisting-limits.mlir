// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-loop-hoisting,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-loop-hoisting{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

// CHECK-LABEL: @freed_through_a_view
// CHECK-NEXT: %buf = memref.alloc
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.cast
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc %buf
func.func @freed_through_a_view(%n: index) {
  scf.for %i = %n to %n step %n {
    %buf = memref.alloc() : memref<4xi8>
    %view = memref.cast %buf : memref<4xi8> to memref<?xi8>
    memref.dealloc %view : memref<?xi8>
  }
  return
}

// WHY: %buf in @freed_after_a_select stays: it may be freed by memref.dealloc, which cannot move
func.func @freed_after_a_select(%c: i1, %n: index, %other: memref<i8>) {
  scf.for %i = %n to %n step %n {
    %buf = memref.alloc() : memref<i8>
    %either = arith.select %c, %buf, %other : memref<i8>
    memref.dealloc %either : memref<i8>
  }
  return
}

// CHECK-LABEL: @two_plain_ways_in
// CHECK: ^left:
// CHECK-NEXT: cf.br ^[[BEFORE:bb[0-9]+]]
// CHECK: ^right:
// CHECK-NEXT: cf.br ^[[BEFORE]]
// CHECK: ^[[BEFORE]]:
// CHECK-NEXT: %buf = memref.alloc
// CHECK-NEXT: cf.br ^head
func.func @two_plain_ways_in(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  cf.br ^head
^right:
  cf.br ^head
^head:
  %buf = memref.alloc() : memref<i8>
  memref.dealloc %buf : memref<i8>
  cf.cond_br %c, ^head, ^done
^done:
  return
}

// The path round the loop must not allocate, since it does not free.
// CHECK-LABEL: @way_round
// CHECK-NEXT: cf.cond_br %c, ^[[BEFORE:bb[0-9]+]], ^done
// CHECK-NEXT: ^[[BEFORE]]:
// CHECK-NEXT: %buf = memref.alloc
// CHECK-NEXT: cf.br ^head
// CHECK-NEXT: ^head:
// CHECK-NEXT: cf.cond_br %c, ^head,
func.func @way_round(%c: i1) {
  cf.cond_br %c, ^head, ^done
^head:
  %buf = memref.alloc() : memref<i8>
  memref.dealloc %buf : memref<i8>
  cf.cond_br %c, ^head, ^done
^done:
  return
}

// CHECK-LABEL: @way_out_of_two_cycles
// CHECK-NEXT: %buf = memref.alloc
// CHECK: ^early:
// CHECK-NEXT: memref.dealloc %buf
// CHECK: ^done:
// CHECK-NEXT: memref.dealloc %buf
func.func @way_out_of_two_cycles(%c: i1) {
  cf.br ^outer
^outer:
  %buf = memref.alloc() : memref<i8>
  memref.dealloc %buf : memref<i8>
  cf.br ^inner
^inner:
  cf.cond_br %c, ^inner_end, ^early
^inner_end:
  cf.cond_br %c, ^inner, ^outer_end
^outer_end:
  cf.cond_br %c, ^outer, ^done
^early:
  return
^done:
  return
}

// WHY: %buf in @freed_after_the_cycle stays: it is freed, and it outlives a loop of branches
// WHY: %viewed in @freed_after_the_cycle stays: it is freed, and it outlives a loop of branches
func.func @freed_after_the_cycle(%c: i1) {
  cf.br ^head
^head:
  %buf = memref.alloc() : memref<4xi8>
  %viewed = memref.alloc() : memref<4xi8>
  %view = memref.cast %viewed : memref<4xi8> to memref<?xi8>
  cf.cond_br %c, ^head, ^done
^done:
  memref.dealloc %buf : memref<4xi8>
  memref.dealloc %view : memref<?xi8>
  return
}

func.func private @kernel(memref<i8>)

// WHY: %buf in @lent_in_the_next_cycle stays: it outlives a loop of branches, and is given to
func.func @lent_in_the_next_cycle(%c: i1) {
  cf.br ^first
^first:
  %buf = memref.alloc() : memref<i8>
  cf.cond_br %c, ^first, ^second
^second:
  func.call @kernel(%buf) : (memref<i8>) -> ()
  cf.cond_br %c, ^second, ^done
^done:
  return
}

// Every use lies in the inner cycle, but %last is defined outside it.
// WHY: %buf in @lent_on_the_next_visit stays: it outlives a loop of branches, and is given to
func.func @lent_on_the_next_visit(%c: i1, %first: memref<i8>) {
  cf.br ^outer(%first : memref<i8>)
^outer(%last: memref<i8>):
  cf.cond_br %c, ^inner, ^done
^inner:
  %buf = memref.alloc() : memref<i8>
  func.call @kernel(%last) : (memref<i8>) -> ()
  cf.cond_br %c, ^inner, ^outer(%buf : memref<i8>)
^done:
  return
}

// WHY: %buf in @only_a_region_to_leave stays: it is under the condition of scf.if
func.func @only_a_region_to_leave(%c: i1, %n: index) {
  scf.for %i = %n to %n step %n {
    scf.if %c {
      scf.execute_region {
        %buf = memref.alloc() : memref<i8>
        scf.yield
      }
    }
  }
  return
}

// It stays under %go, so only the inner loop clamps its size.
// CHECK-LABEL: @guard_of_a_loop_that_it_stays_in
// CHECK: ^body:
// CHECK-NOT: arith.select %go
// CHECK: %buf = memref.alloc
// CHECK-NEXT: scf.for
func.func @guard_of_a_loop_that_it_stays_in(%n: index, %to: index) {
  cf.br ^head
^head:
  %go = arith.cmpi slt, %n, %to : index
  cf.cond_br %go, ^body, ^done
^body:
  scf.for %i = %n to %to step %n {
    %buf = memref.alloc(%n) : memref<?xi8>
  }
  cf.br ^head
^done:
  return
}

// No one condition says whether ^join runs.
// WHY: %buf in @two_edges_to_its_block stays: it could fail on a path that does not need it
func.func @two_edges_to_its_block(%c: i1, %d: i1, %n: index) {
  cf.br ^head
^head:
  cf.cond_br %c, ^side, ^join
^side:
  cf.cond_br %d, ^join, ^done
^join:
  %buf = memref.alloc(%n) : memref<?xi8>
  cf.br ^head
^done:
  return
}

// WHY: %stack in @too_large stays: it could fail
// WHY: %wide in @too_large stays: it could fail
// WHY: %long in @too_large stays: it could fail
// WHY: %heap in @too_large moves before
func.func @too_large(%c: i1) {
  %many = arith.constant 2000000000 : index
  cf.br ^head
^head:
  cf.cond_br %c, ^body, ^done
^body:
  %stack = memref.alloca() : memref<2000000xi8>
  %wide = memref.alloc() : memref<200000000xi64>
  %long = memref.alloc(%many) : memref<?xi8>
  %heap = memref.alloc() : memref<2000000xi8>
  cf.br ^head
^done:
  return
}

// CHECK-LABEL: @risky_sizes
// CHECK: %[[NEGATIVE:.*]] = arith.select %c, %negative,
// CHECK-NEXT: %heap = memref.alloc(%[[NEGATIVE]])
// CHECK: %[[EXTENT:.*]] = arith.select %c, %extent,
// CHECK-NEXT: %stack = memref.alloca(%[[EXTENT]])
func.func @risky_sizes(%c: i1, %axis: index, %like: memref<?xi8>) {
  %negative = arith.constant -1 : index
  %extent = memref.dim %like, %axis : memref<?xi8>
  cf.br ^head
^head:
  cf.cond_br %c, ^body, ^done
^body:
  %heap = memref.alloc(%negative) : memref<?xi8>
  %stack = memref.alloca(%extent) : memref<?xi8>
  cf.br ^head
^done:
  return
}

// WHY: %buf in @carried_round_a_ring_of_aliases stays: it is carried to the next iteration
func.func @carried_round_a_ring_of_aliases(%c: i1, %n: index, %first: memref<i8>) {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> memref<i8> {
    %buf = memref.alloc() : memref<i8>
    %one = arith.select %c, %old, %buf : memref<i8>
    %two = arith.select %c, %one, %first : memref<i8>
    %three = arith.select %c, %two, %first : memref<i8>
    scf.yield %three : memref<i8>
  }
  return
}

// WHY: %buf in @carried_by_the_next_cycle moves before a loop of branches
func.func @carried_by_the_next_cycle(%c: i1) {
  cf.br ^first
^first:
  %buf = memref.alloc() : memref<i8>
  cf.cond_br %c, ^first, ^second(%buf : memref<i8>)
^second(%kept: memref<i8>):
  cf.cond_br %c, ^second(%kept : memref<i8>), ^done
^done:
  return
}

// WHY: %before in @carried_across_both_regions stays: it is carried to the next iteration
// WHY: %after in @carried_across_both_regions stays: it is carried to the next iteration
func.func @carried_across_both_regions(%c: i1, %first: memref<i8>) {
  %last = scf.while (%a = %first, %b = %first) : (memref<i8>, memref<i8>) -> memref<i8> {
    %before = memref.alloc() : memref<i8>
    scf.condition(%c) %before : memref<i8>
  } do {
  ^body(%passed: memref<i8>):
    %after = memref.alloc() : memref<i8>
    scf.yield %passed, %after : memref<i8>, memref<i8>
  }
  return
}

// WHY: %buf in @size_is_an_affine_symbol stays: its size is an affine symbol
func.func @size_is_an_affine_symbol(%c: i1, %n: index, %x: i8) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.if %c {
    scf.for %j = %c0 to %n step %c1 {
      %buf = memref.alloc(%n) : memref<?xi8>
      %size = memref.dim %buf, %c0 : memref<?xi8>
      affine.for %i = 0 to %size {
        affine.store %x, %buf[%i] : memref<?xi8>
      }
    }
  }
  return
}

// The region of an unknown op may run after its iteration has ended.
// CHECK-LABEL: @captured_by_an_unknown_region
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.alloc
// WHY: %note in @captured_by_an_unknown_region stays: it escapes through queue.later
func.func @captured_by_an_unknown_region(%from: index, %to: index, %log: memref<?xindex>) {
  scf.for %i = %from to %to step %from {
    %note = memref.alloc() : memref<1xindex>
    memref.store %i, %note[%from] : memref<1xindex>
    "queue.later"() ({
      %noted = memref.load %note[%from] : memref<1xindex>
      memref.store %noted, %log[%i] : memref<?xindex>
      "queue.end"() : () -> ()
    }) : () -> ()
  }
  return
}
