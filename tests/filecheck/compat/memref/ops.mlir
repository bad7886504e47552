// Whichever form we read and print, MLIR sees the program that it sees in this file.
// REQUIRES: mlir
// RUN: mlir-opt-22 %s --mlir-print-op-generic > %t
// RUN: xdsl-opt %s | xdsl-opt | mlir-opt-22 --mlir-print-op-generic | diff %t -
// RUN: xdsl-opt < %t --print-op-generic | mlir-opt-22 --mlir-print-op-generic | diff %t -

memref.global @external : memref<2xf32>
memref.global "private" @scratch : memref<2xf32, "L1"> = uninitialized {alignment = 64, note}
memref.global "public" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
memref.global constant @scalar : memref<f32> = dense<1.5>
memref.global "nested" @flags : memref<2xi1> = dense<[true, false]>
memref.global "private" @few : memref<2x2xf32> = sparse<[[0, 1]], [2.0]> {alignment = 16}
memref.global "private" constant @weights : memref<2xi32> = dense_resource<blob>

func.func @allocations(%n: index) {
  %0 = memref.alloc(%n)[%n] {alignment = 16, a, op} : memref<?xf32, strided<[1], offset: ?>, "L1">
  %1 = memref.alloca(%n)[%n] {alignment = 16, a} : memref<?xf32, affine_map<(i)[s] -> (i + s)>, 3>
  %2 = memref.alloc() : memref<4xvector<2xf32>>
  %3 = memref.realloc %2 {alignment = 8, a} : memref<4xvector<2xf32>> to memref<8xvector<2xf32>>
  %4 = memref.realloc %3(%n) : memref<8xvector<2xf32>> to memref<?xvector<2xf32>>
  memref.dealloc %4 {a} : memref<?xvector<2xf32>>
  %5 = memref.get_global @scratch : memref<2xf32, "L1"> {a}
  memref.alloca_scope {
  }
  %6 = memref.alloca_scope -> (index) {
    memref.alloca_scope.return {a} %n : index
  } {a}
  return
}

func.func @accesses(%m: memref<4xf32>, %d: memref<?xf32, 1>, %u: memref<*xf32>,
                    %table: memref<memref<*xf32>>, %ints: memref<i8>, %b: i8, %i: index) {
  %0 = memref.load %m[%i] {alignment = 4, nontemporal = true, a} : memref<4xf32>
  memref.store %0, %m[%i] {alignment = 4, nontemporal = true, a} : memref<4xf32>
  memref.store %u, %table[] : memref<memref<*xf32>>
  memref.copy %m, %d {a} : memref<4xf32> to memref<?xf32, 1>
  memref.copy %u, %u : memref<*xf32> to memref<*xf32>
  memref.prefetch %m[%i], write, locality<1>, instr : memref<4xf32>
  memref.prefetch %m[%i], read, locality<3>, data : memref<4xf32>
  %1 = memref.atomic_rmw minnumf %0, %m[%i] {a} : (f32, memref<4xf32>) -> f32
  %2 = memref.atomic_rmw "xori" %b, %ints[] : (i8, memref<i8>) -> i8
  %3 = memref.generic_atomic_rmw %m[%i] : memref<4xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old {a} : f32
  } {a}
  memref.dma_start %m[%i], %d[%i], %i, %ints[] : memref<4xf32>, memref<?xf32, 1>, memref<i8>
  memref.dma_start %m[%i], %m[%i], %i, %m[%i], %i, %i : memref<4xf32>, memref<4xf32>, memref<4xf32>
  memref.dma_wait %ints[], %i {a} : memref<i8>
  return
}

func.func @queries(%u: memref<*xf32, 1>, %m: memref<?x4xf32>, %s: memref<f32>, %i: index) {
  %0 = memref.dim {a} %u, %i : memref<*xf32, 1>
  %1 = memref.rank %u {a} : memref<*xf32, 1>
  %2 = memref.extract_aligned_pointer_as_index %u : memref<*xf32, 1> -> index {a}
  %3:6 = memref.extract_strided_metadata %m : memref<?x4xf32> -> memref<f32>, index, index, index, index, index {a}
  %4:2 = memref.extract_strided_metadata %s : memref<f32> -> memref<f32>, index
  return
}

func.func @views(%m: memref<?x4xf32>, %u: memref<*xf32>, %one: memref<1x1xf32>, %i: index,
                 %bytes: memref<64xi8, affine_map<(i) -> (i)>, "L1">, %raw: memref<?xi8, 0>,
                 %shape: memref<1xindex>, %any_shape: memref<?xi32>) {
  %0 = memref.cast %m {a} : memref<?x4xf32> to memref<*xf32>
  %1 = memref.memory_space_cast %u {a} : memref<*xf32> to memref<*xf32, "L1">
  %2 = memref.reinterpret_cast %u to offset: [%i], sizes: [4, %i], strides: [%i, 1] {a}
      : memref<*xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
  %3 = memref.reinterpret_cast %m to offset: [0], sizes: [], strides: [] : memref<?x4xf32> to memref<f32>
  %4 = memref.subview %m[%i, 0] [1, 4] [1, 1] {a} : memref<?x4xf32> to memref<4xf32, strided<[1], offset: ?>>
  %5 = memref.subview %3[] [] [] : memref<f32> to memref<f32, strided<[]>>
  %6 = memref.view %bytes[%i][%i] {a} : memref<64xi8, affine_map<(i) -> (i)>, "L1"> to memref<?xf32, "L1">
  %7 = memref.view %raw[%i][] : memref<?xi8, 0> to memref<2xf32, strided<[1]>>
  %8 = memref.collapse_shape %one [] {a} : memref<1x1xf32> into memref<f32>
  %9 = memref.expand_shape %8 [] output_shape [1, 1] : memref<f32> into memref<1x1xf32>
  %10 = memref.expand_shape %m [[0, 1], [2]] output_shape [%i, 2, 4] {a} : memref<?x4xf32> into memref<?x2x4xf32>
  %11 = memref.reshape %m(%shape) {a} : (memref<?x4xf32>, memref<1xindex>) -> memref<?xf32>
  %12 = memref.reshape %u(%any_shape) : (memref<*xf32>, memref<?xi32>) -> memref<*xf32>
  %13 = memref.transpose %m (i, j) -> (j, i) {a} : memref<?x4xf32> to memref<4x?xf32, strided<[1, 4]>>
  %14 = memref.assume_alignment %m, 16 {a} : memref<?x4xf32>
  %15:2 = memref.distinct_objects %m, %one {a} : memref<?x4xf32>, memref<1x1xf32>
  return
}

{-#
  dialect_resources: {
    builtin: {
      blob: "0x040000000100000002000000"
    }
  }
#-}
