// RUN: xdsl-opt %s -p bufopt,verify-dominance | filecheck %s

// CHECK-LABEL: @the_slice_moves_out
// CHECK:       %[[WHOLE:.*]] = memref.alloc() {{.*}} : memref<64xi32>
// CHECK:       linalg.fill ins(%x : i32) outs(%[[WHOLE]] :
// CHECK:       memref.alloc() {{.*}} : memref<2xi32>
// CHECK-NOT:   memref.alloc
// CHECK:       func.return
func.func @the_slice_moves_out(%in: tensor<64xi32>, %x: i32, %y: i32, %i: index) -> (i32, i32, i32) {
  %empty = tensor.empty() : tensor<64xi32>
  %sheet = linalg.add ins(%in, %in : tensor<64xi32>, tensor<64xi32>) outs(%empty : tensor<64xi32>) -> tensor<64xi32>
  %a = tensor.extract %sheet[%i] : tensor<64xi32>
  %edge = tensor.extract_slice %sheet[0] [2] [1] : tensor<64xi32> to tensor<2xi32>
  %whole = linalg.fill ins(%x : i32) outs(%sheet : tensor<64xi32>) -> tensor<64xi32>
  %strip = linalg.fill ins(%y : i32) outs(%edge : tensor<2xi32>) -> tensor<2xi32>
  %b = tensor.extract %whole[%i] : tensor<64xi32>
  %c = tensor.extract %strip[%i] : tensor<2xi32>
  return %a, %b, %c : i32, i32, i32
}

// CHECK-LABEL: @read_moves_with_its_index
// CHECK-NEXT:  arith.addi
// CHECK-NEXT:  memref.load %old
// CHECK-NEXT:  memref.store %x, %old
func.func @read_moves_with_its_index(%old: tensor<8xi32>, %x: i32, %i: index) -> (i32, i32) {
  %new = tensor.insert %x into %old[%i] : tensor<8xi32>
  %j = arith.addi %i, %i : index
  %was = tensor.extract %old[%j] : tensor<8xi32>
  %is = tensor.extract %new[%j] : tensor<8xi32>
  return %was, %is : i32, i32
}

// CHECK-LABEL: @read_stays_behind_its_guard
// CHECK:       memref.copy
// CHECK:       cf.assert
// CHECK-NEXT:  memref.load %old
func.func @read_stays_behind_its_guard(%old: tensor<8xi32>, %x: i32, %i: index, %j: index, %ok: i1) -> (i32, i32) {
  %new = tensor.insert %x into %old[%i] : tensor<8xi32>
  cf.assert %ok, "out of bounds"
  %was = tensor.extract %old[%j] : tensor<8xi32>
  %is = tensor.extract %new[%j] : tensor<8xi32>
  return %was, %is : i32, i32
}

// CHECK-LABEL: @spare_of_a_size_that_may_be_negative
// CHECK:       %[[RUNS:.*]] = arith.cmpi slt, %from, %to
// CHECK:       %[[SIZE:.*]] = arith.select %[[RUNS]], %n
// CHECK-NEXT:  memref.alloc(%[[SIZE]])
// CHECK:       scf.for
// CHECK-NOT:   memref.alloc
// CHECK:       scf.yield
func.func private @step(memref<?xi32>, memref<?xi32>)
func.func @spare_of_a_size_that_may_be_negative(%in: memref<?xi32>, %from: index, %to: index, %by: index, %n: index) -> i32 {
  %last = scf.for %t = %from to %to step %by iter_args(%old = %in) -> memref<?xi32> {
    %new = memref.alloc(%n) : memref<?xi32>
    func.call @step(%old, %new) : (memref<?xi32>, memref<?xi32>) -> ()
    scf.yield %new : memref<?xi32>
  }
  %x = memref.load %last[%by] : memref<?xi32>
  return %x : i32
}
