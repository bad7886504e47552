// RUN: xdsl-opt %s -p buffer-deallocation-pipeline,verify-dominance | filecheck %s
// RUN: xdsl-opt %s -p buffer-deallocation-pipeline,ownership-based-buffer-deallocation,verify-dominance | filecheck %s

// CHECK-LABEL: @after_last_use
// CHECK:      "memref.copy"(%a, %b)
// CHECK-NEXT: memref.dealloc %a
// CHECK-NEXT: "memref.copy"(%b, %io)
// CHECK-NEXT: memref.dealloc %b
// CHECK-NEXT: func.return
func.func @after_last_use(%io: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %io, %a : memref<4xf32> to memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  memref.copy %b, %io : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @owned_on_both_paths
// CHECK:      %r = scf.if %c -> (memref<4xf32>) {
// CHECK-NEXT:   scf.yield %a :
// CHECK-NEXT: } else {
// CHECK-NEXT:   memref.dealloc %a
// CHECK:      "memref.copy"(%io, %r)
// CHECK-NEXT: memref.dealloc %r
func.func @owned_on_both_paths(%c: i1, %io: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %r = scf.if %c -> memref<4xf32> {
    scf.yield %a : memref<4xf32>
  } else {
    %b = memref.alloc() : memref<4xf32>
    scf.yield %b : memref<4xf32>
  }
  memref.copy %io, %r : memref<4xf32> to memref<4xf32>
  return
}

// The inner condition tells who owns %inner. The outer one does not tell who owns %r.
// CHECK-LABEL: @owned_on_part_of_one_path
// CHECK:      %r, %owned = scf.if %c -> (memref<4xf32>, i1) {
// CHECK-NEXT:   %inner = scf.if %d -> (memref<4xf32>) {
// CHECK:        scf.yield %inner, %d :
// CHECK:      scf.if %owned {
// CHECK-NEXT:   memref.dealloc %r
func.func @owned_on_part_of_one_path(%c: i1, %d: i1, %io: memref<4xf32>, %in: memref<4xf32>) {
  %r = scf.if %c -> memref<4xf32> {
    %inner = scf.if %d -> memref<4xf32> {
      %b = memref.alloc() : memref<4xf32>
      scf.yield %b : memref<4xf32>
    } else {
      scf.yield %io : memref<4xf32>
    }
    scf.yield %inner : memref<4xf32>
  } else {
    scf.yield %io : memref<4xf32>
  }
  memref.copy %in, %r : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @owned_on_one_path
// CHECK:      %[[NOT_C:.*]] = arith.xori %c,
// CHECK-NEXT: %r = scf.if %c -> (memref<4xf32>) {
// CHECK:      "memref.copy"(%r, %out)
// CHECK-NEXT: scf.if %[[NOT_C]] {
// CHECK-NEXT:   memref.dealloc %r
func.func @owned_on_one_path(%c: i1, %in: memref<4xf32>, %out: memref<4xf32>) {
  %r = scf.if %c -> memref<4xf32> {
    scf.yield %in : memref<4xf32>
  } else {
    %b = memref.alloc() : memref<4xf32>
    memref.copy %out, %b : memref<4xf32> to memref<4xf32>
    scf.yield %b : memref<4xf32>
  }
  memref.copy %r, %out : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @select_borrows
// CHECK:      "memref.copy"(%io, %r)
// CHECK-NEXT: memref.dealloc %a
// CHECK-NEXT: memref.dealloc %b
func.func @select_borrows(%c: i1, %io: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  %r = arith.select %c, %a, %b : memref<4xf32>
  memref.copy %io, %r : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @conditions_tell_the_owner
// CHECK-NOT:  {{extract_aligned_pointer|clone}}
// CHECK:      scf.if %d {
// CHECK-NEXT:   memref.dealloc %z
// CHECK-NEXT: }
// CHECK-NEXT: func.return %r
func.func @conditions_tell_the_owner(%c: i1, %d: i1, %in: memref<4xf32>) -> memref<4xf32> {
  %x = memref.alloc() : memref<4xf32>
  %y = memref.alloc() : memref<4xf32>
  %z = memref.alloc() : memref<4xf32>
  %inner = arith.select %c, %x, %y : memref<4xf32>
  %r = arith.select %d, %inner, %z : memref<4xf32>
  memref.copy %in, %r : memref<4xf32> to memref<4xf32>
  return %r : memref<4xf32>
}

// CHECK-LABEL: @replaced_each_iteration
// CHECK:      iter_args(%old = %first) -> (memref<4xf32>) {
// CHECK:        "memref.copy"(%old, %new)
// CHECK-NEXT:   memref.dealloc %old
// CHECK-NEXT:   scf.yield %new :
// CHECK-NEXT: }
// CHECK-NEXT: func.return %last
func.func @replaced_each_iteration(%n: index, %in: memref<4xf32>) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloc() : memref<4xf32>
  memref.copy %in, %first : memref<4xf32> to memref<4xf32>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  return %last : memref<4xf32>
}

// CHECK-LABEL: @loop_of_branches
// CHECK:      (%i: index, %old: memref<4xf32>, %owned: i1):
// CHECK:      "memref.copy"(%old, %new)
// CHECK-NEXT: scf.if %owned {
// CHECK-NEXT:   memref.dealloc %old
// CHECK:      "memref.copy"(%new, %io)
// CHECK-NEXT: memref.dealloc %new
func.func @loop_of_branches(%n: index, %io: memref<4xf32>) {
  %c1 = arith.constant 1 : index
  cf.br ^loop(%c1, %io : index, memref<4xf32>)
^loop(%i: index, %old: memref<4xf32>):
  %new = memref.alloc() : memref<4xf32>
  memref.copy %old, %new : memref<4xf32> to memref<4xf32>
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^loop(%next, %new : index, memref<4xf32>), ^done
^done:
  memref.copy %new, %io : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @switch
// CHECK:      cf.switch
// CHECK:      memref.dealloc %a
// CHECK-NEXT: func.return
// CHECK:      "memref.copy"(%io, %r)
// CHECK-NEXT: memref.dealloc %a
// CHECK-NEXT: func.return
func.func @switch(%k: i32, %io: memref<4xf32>, %other: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  cf.switch %k : i32, [
    default: ^use(%a : memref<4xf32>),
    0: ^use(%other : memref<4xf32>),
    1: ^skip
  ]
^skip:
  return
^use(%r: memref<4xf32>):
  memref.copy %io, %r : memref<4xf32> to memref<4xf32>
  return
}

// CHECK-LABEL: @freed_on_one_path
// CHECK:      "memref.copy"(%io, %a)
// CHECK-NEXT: memref.dealloc %a
// CHECK-NEXT: func.return
func.func @freed_on_one_path(%c: i1, %io: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  memref.copy %io, %a : memref<4xf32> to memref<4xf32>
  scf.if %c {
    memref.dealloc %a : memref<4xf32>
  }
  return
}

// CHECK-LABEL: @unreachable
// CHECK:      "memref.copy"(%io, %r)
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: func.return
// CHECK-NEXT: }
func.func @unreachable(%io: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  cf.br ^use(%a : memref<4xf32>)
^use(%r: memref<4xf32>):
  memref.copy %io, %r : memref<4xf32> to memref<4xf32>
  return
^never:
  cf.br ^use(%io : memref<4xf32>)
}

// CHECK-LABEL: @realloc
// CHECK:      memref.alloc() : memref<8xf32>
// CHECK:      "memref.copy"
// CHECK-NEXT: memref.dealloc %a
// CHECK-NEXT: memref.load
// CHECK-NEXT: memref.dealloc
func.func @realloc(%in: memref<4xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  %grown = memref.realloc %a : memref<4xf32> to memref<8xf32>
  %v = memref.load %grown[%c1] : memref<8xf32>
  return %v : f32
}
