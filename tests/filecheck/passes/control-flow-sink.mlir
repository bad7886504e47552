// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'control-flow-sink,verify-dominance' > %t
// RUN: filecheck %s < %t
// RUN: xdsl-opt --allow-unregistered-dialect -p control-flow-sink < %t | diff %t -
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'control-flow-sink{explain}' -o %t.out 2>&1 | filecheck %s --check-prefix WHY

// CHECK-LABEL: @chain
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: %shared = arith.addi
// CHECK-NEXT: cf.br
// CHECK: scf.if
// CHECK-NEXT: %square = arith.muli
// CHECK-NEXT: %cube = arith.muli
// CHECK-NEXT: memref.store %cube
// WHY: %cube in @chain sinks into scf.if
// WHY: %square in @chain sinks into scf.if
// WHY: %shared in @chain sinks into scf.execute_region
func.func @chain(%c: i1, %x: i8, %out: memref<i8>) {
  %shared = arith.addi %x, %x : i8
  %square = arith.muli %shared, %shared : i8
  %cube = arith.muli %square, %shared : i8
  scf.execute_region no_inline {
    cf.br ^later
  ^later:
    scf.if %c {
      memref.store %cube, %out[] : memref<i8>
    } else {
      memref.store %shared, %out[] : memref<i8>
    }
    scf.yield
  }
  return
}

// WHY: %sum in @into_a_loop stays: it would be repeated by scf.for
func.func @into_a_loop(%c: i1, %n: index, %x: i8, %out: memref<i8>) {
  %sum = arith.addi %x, %x : i8
  scf.for %i = %n to %n step %n {
    scf.if %c {
      memref.store %sum, %out[] : memref<i8>
    }
  }
  return
}

// WHY: %inside in @into_a_cycle sinks into scf.if
// WHY: %sum in @into_a_cycle stays: it would be repeated by a loop of branches
func.func @into_a_cycle(%c: i1, %x: i8, %out: memref<i8>) {
  %sum = arith.addi %x, %x : i8
  cf.br ^again
^again:
  %inside = arith.muli %sum, %x : i8
  scf.if %c {
    memref.store %inside, %out[] : memref<i8>
  }
  cf.br ^again
}

// WHY: %sum in @unknown stays: it is not known how other.region runs
func.func @unknown(%x: i8) {
  %sum = arith.addi %x, %x : i8
  "other.region"() ({
    "other.end"(%sum) : (i8) -> ()
  }) : () -> ()
  return
}

// WHY: %seen in @reads stays: tensor.extract may touch memory
// WHY: %old in @reads stays: memref.load may touch memory
func.func @reads(%c: i1, %x: i8, %cell: memref<i8>) {
  %old = scf.execute_region -> i8 {
    %loaded = memref.load %cell[] : memref<i8>
    scf.yield %loaded : i8
  }
  %view = bufferization.to_tensor %cell restrict : memref<i8> to tensor<i8>
  %seen = tensor.extract %view[] : tensor<i8>
  memref.store %x, %cell[] : memref<i8>
  scf.if %c {
    memref.store %old, %cell[] : memref<i8>
    memref.store %seen, %cell[] : memref<i8>
  }
  return
}

// WHY: %at in @affine_symbol stays: it is an affine symbol only at the top of the function
func.func @affine_symbol(%c: i1, %x: i8, %out: memref<9xi8>) {
  %at = arith.index_cast %x : i8 to index
  scf.if %c {
    %twice = arith.addi %at, %at : index
    affine.store %x, %out[symbol(%twice)] : memref<9xi8>
  }
  return
}

// WHY: %i in @tied_to_its_parent stays: it is only valid directly in its parent
func.func @tied_to_its_parent(%c: i1, %out: memref<4xindex>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%out : memref<4xindex>) {
  ^element(%old: index):
    %i = linalg.index 0 : index
    %new = scf.if %c -> (index) {
      scf.yield %i : index
    } else {
      scf.yield %old : index
    }
    linalg.yield %new : index
  }
  return
}
