// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-hoisting,verify-dominance' | filecheck %s
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'buffer-hoisting{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

// CHECK-LABEL: @stack
// CHECK-NEXT: scf.if
// CHECK-NEXT: memref.alloca
func.func @stack(%c: i1, %other: memref<i8>) {
  %either = scf.if %c -> memref<i8> {
    %buf = memref.alloca() : memref<i8>
    scf.yield %buf : memref<i8>
  } else {
    scf.yield %other : memref<i8>
  }
  return
}

// The size is clamped by %inner, so the allocation cannot pass its definition.
// CHECK-LABEL: @guard_is_the_limit
// CHECK: %inner = arith.cmpi
// CHECK: %[[SIZE:.*]] = arith.select %inner, %n,
// CHECK-NEXT: %buf = memref.alloc(%[[SIZE]])
// CHECK-NEXT: scf.if %inner
func.func @guard_is_the_limit(%c: i1, %n: index, %m: index, %other: memref<?xi8>) {
  %outer_result = scf.if %c -> memref<?xi8> {
    %inner = arith.cmpi sgt, %n, %m : index
    %inner_result = scf.if %inner -> memref<?xi8> {
      %buf = memref.alloc(%n) : memref<?xi8>
      scf.yield %buf : memref<?xi8>
    } else {
      scf.yield %other : memref<?xi8>
    }
    scf.yield %inner_result : memref<?xi8>
  } else {
    scf.yield %other : memref<?xi8>
  }
  return
}

// WHY: %buf in @huge stays: it could fail on a path that does not need it
func.func @huge(%c: i1, %other: memref<2000000000xi8>) {
  %either = scf.if %c -> memref<2000000000xi8> {
    %buf = memref.alloc() : memref<2000000000xi8>
    scf.yield %buf : memref<2000000000xi8>
  } else {
    scf.yield %other : memref<2000000000xi8>
  }
  return
}

func.func @free_the_stored(%box: memref<memref<i8>>) {
  %stored = memref.load %box[] : memref<memref<i8>>
  memref.dealloc %stored : memref<i8>
  return
}

// WHY: %buf in @stored stays: it may be freed after memref.store
func.func @stored(%c: i1, %other: memref<i8>, %box: memref<memref<i8>>) {
  %either = scf.if %c -> memref<i8> {
    %buf = memref.alloc() : memref<i8>
    memref.store %buf, %box[] : memref<memref<i8>>
    scf.yield %buf : memref<i8>
  } else {
    scf.yield %other : memref<i8>
  }
  return
}

// ^make and ^join can repeat without ^left, which dominates both.
// WHY: %buf in @tangled stays: it may not cross a loop of branches with several entries
func.func @tangled(%c: i1, %other: memref<i8>) {
  cf.cond_br %c, ^left, ^right
^left:
  cf.cond_br %c, ^make, ^join(%other : memref<i8>)
^make:
  %buf = memref.alloc() : memref<i8>
  cf.br ^join(%buf : memref<i8>)
^join(%either: memref<i8>):
  cf.cond_br %c, ^make, ^right
^right:
  cf.cond_br %c, ^left, ^done
^done:
  return
}

// WHY: %buf in @size_is_an_affine_symbol stays: its size is an affine symbol
func.func @size_is_an_affine_symbol(%c: i1, %d: i1, %n: index, %x: i8, %other: memref<?xi8>) {
  %c0 = arith.constant 0 : index
  scf.if %c {
    %either = scf.if %d -> memref<?xi8> {
      %buf = memref.alloc(%n) : memref<?xi8>
      %size = memref.dim %buf, %c0 : memref<?xi8>
      affine.for %i = 0 to %size {
        affine.store %x, %buf[%i] : memref<?xi8>
      }
      scf.yield %buf : memref<?xi8>
    } else {
      scf.yield %other : memref<?xi8>
    }
  }
  return
}
