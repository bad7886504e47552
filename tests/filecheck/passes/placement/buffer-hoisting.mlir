// RUN: xdsl-opt %s -p 'buffer-hoisting,verify-dominance' > %t
// RUN: filecheck %s < %t
// RUN: xdsl-opt -p buffer-hoisting < %t | diff %t -
// RUN: xdsl-opt %s -p 'buffer-hoisting{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

// CHECK-LABEL: @across_blocks
// CHECK-NEXT: %joined = memref.alloc
// CHECK-NEXT: cf.cond_br
// WHY: %joined in @across_blocks moves before cf.cond_br: it dominates all of its aliases
// WHY: %local in @across_blocks stays: it dominates all of its aliases
func.func @across_blocks(%c: i1, %other: memref<i8>) {
  cf.cond_br %c, ^make, ^join(%other : memref<i8>)
^make:
  %joined = memref.alloc() : memref<i8>
  %local = memref.alloc() : memref<i8>
  cf.br ^join(%joined : memref<i8>)
^join(%either: memref<i8>):
  return
}

// CHECK-LABEL: @deepest_size_is_the_limit
// CHECK-NEXT: scf.if %c
// CHECK-NEXT: %cols = arith.addi
// CHECK-DAG: [[ROWS:%.*]] = arith.select %d, %rows
// CHECK-DAG: [[COLS:%.*]] = arith.select %d, %cols
// CHECK: memref.alloc([[ROWS]], [[COLS]])
// CHECK-NEXT: scf.if %d
// WHY: %buf in @deepest_size_is_the_limit moves before scf.if: it needs %cols
func.func @deepest_size_is_the_limit(%c: i1, %d: i1, %rows: index, %other: memref<?x?xi8>) {
  %outer = scf.if %c -> (memref<?x?xi8>) {
    %cols = arith.addi %rows, %rows : index
    %inner = scf.if %d -> (memref<?x?xi8>) {
      %buf = memref.alloc(%rows, %cols) : memref<?x?xi8>
      scf.yield %buf : memref<?x?xi8>
    } else {
      scf.yield %other : memref<?x?xi8>
    }
    scf.yield %inner : memref<?x?xi8>
  } else {
    scf.yield %other : memref<?x?xi8>
  }
  return
}

// CHECK-LABEL: @within_its_loop
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: scf.if
// WHY: %buf in @within_its_loop moves before scf.if: it may not cross scf.for
func.func @within_its_loop(%c: i1, %n: index, %first: memref<i8>) {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> (memref<i8>) {
    %new = scf.if %c -> (memref<i8>) {
      %buf = memref.alloc() : memref<i8>
      scf.yield %buf : memref<i8>
    } else {
      scf.yield %old : memref<i8>
    }
    scf.yield %new : memref<i8>
  }
  return
}

// WHY: %left in @freed stays: it is freed by memref.dealloc, and other paths would leak it
// WHY: %right in @freed stays: it is freed
// WHY: %always in @freed moves before scf.execute_region
func.func @freed(%c: i1) {
  %either = scf.if %c -> (memref<i8>) {
    %left = memref.alloc() : memref<i8>
    scf.yield %left : memref<i8>
  } else {
    %right = memref.alloc() : memref<i8>
    scf.yield %right : memref<i8>
  }
  memref.dealloc %either : memref<i8>
  %once = scf.execute_region -> memref<i8> no_inline {
    %always = memref.alloc() : memref<i8>
    scf.yield %always : memref<i8>
  }
  memref.dealloc %once : memref<i8>
  return
}

// WHY: %buf in @returned stays: it may be freed after func.return
func.func @returned(%c: i1, %other: memref<i8>) -> memref<i8> {
  cf.cond_br %c, ^make, ^join(%other : memref<i8>)
^make:
  %buf = memref.alloc() : memref<i8>
  cf.br ^join(%buf : memref<i8>)
^join(%either: memref<i8>):
  return %either : memref<i8>
}
